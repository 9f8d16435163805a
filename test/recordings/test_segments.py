import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.writing.command_count import CommandCount
from sim2real_inverse.recordings.writing.interrupted import finish_interrupted, whole_messages
from sim2real_inverse.recordings.writing.segment_recorder import DiskBudget, SegmentRecorder
from sim2real_inverse.recordings.writing.segments import (
    begin_segment,
    finished_segments,
    segment_origin,
    terms_mark,
)
from sim2real_inverse.run_folder.origin import origin_of
from support.logs import motion, plain_entries, two_joints, write_mcap
from support.robots import read_recordings


def entry(seconds):
    return int(seconds * 1e9), "/x", standard.FLOAT_ARRAY, standard.encode_float_array(np.ones(1))


def test_segments_show_only_when_finished_and_a_restart_overwrites_none(tmp_path):
    recorder = SegmentRecorder(tmp_path, 1.0)
    recorder.write([entry(0), entry(1.5)])
    recorder.write([entry(2)])
    assert list(finished_segments(tmp_path)) == [1]
    SegmentRecorder(tmp_path, 1.0).write([entry(0), entry(1.5)])
    recorder.finish()
    assert list(finished_segments(tmp_path, after=1)) == [2, 3]


def test_an_interrupted_segment_is_finished_with_all_that_was_flushed(tmp_path):
    bag = begin_segment(tmp_path / "segment_000001", {"kp": [40]})
    bag.write(*entry(1))
    bag.flush()
    bag.write(*entry(2))
    (mended,) = finish_interrupted(tmp_path)
    assert finished_segments(tmp_path) == {1: mended} and segment_origin(mended) == {"kp": [40]}
    assert list(whole_messages(next(mended.glob("*.mcap")))) == [entry(1)]


def test_at_its_budget_recording_stops_and_deletes_nothing(tmp_path):
    recorder = SegmentRecorder(tmp_path, 1.0, DiskBudget(tmp_path, 0.005, deletes_oldest=False))
    with pytest.raises(InputError, match="learning.disk_budget"):
        for _ in range(20):
            recorder.write([entry(0), entry(1.5)])
    assert min(finished_segments(tmp_path)) == 1


def test_the_oldest_segments_go_if_the_user_chose_that(tmp_path):
    budget = DiskBudget(tmp_path, 0.005, deletes_oldest=True)
    recorder = SegmentRecorder(tmp_path, 1.0, budget)
    for _ in range(20):
        recorder.write([entry(0), entry(1.5)])
    assert min(finished_segments(tmp_path)) > 10 and max(finished_segments(tmp_path)) == 20


def test_commands_that_never_arrived_count_as_lost_and_repeats_do_not_count(tmp_path):
    tally = CommandCount(tmp_path / "commands.json")
    new = tally.are_new(np.array([7, 7, 7, 7, 9]), np.array([1, 2, 2, 6, 1]))
    assert new.tolist() == [True, True, False, True, True]
    tally.recorded += 4
    tally.save()
    figures = CommandCount(tmp_path / "commands.json").figures
    assert figures == {"sent": 7, "recorded": 4, "skipped": 0, "lost": 3}


def test_a_segment_is_known_by_its_header_and_not_by_its_name(tmp_path):
    robot = two_joints(tmp_path, ros={"joints": {"a": {"sign": -1}}})
    recorder = SegmentRecorder(tmp_path / "run", 60.0)
    recorder.write([(int(1e9 * time), *message) for time, message in plain_entries()])
    recorder.finish()
    own = finished_segments(tmp_path / "run")[1].rename(tmp_path / "monday")
    drivers = write_mcap(tmp_path / "segment_000001", plain_entries())
    positions = motion()[1]
    assert np.allclose(read_recordings(own, robot)[0].qpos, positions)
    assert np.allclose(read_recordings(drivers, robot)[0].qpos, positions * [-1, 1])

    (file,) = own.glob("*.mcap")
    file.write_bytes(file.read_bytes().replace(b"segment format 1", b"segment format 2"))
    with pytest.raises(InputError, match="has format 2"):
        read_recordings(own, robot)


def test_segments_that_lose_their_header_are_still_read_in_the_models_terms(tmp_path):
    robot = two_joints(tmp_path, ros={"joints": {"a": {"sign": -1}}})
    mark = [(100.0, entry[1:]) for entry in terms_mark(origin_of(robot), 0)]
    plain, marked = (
        load_logs([write_mcap(tmp_path / name, [*first, *plain_entries()])], robot).recordings[0]
        for name, first in (("driver", []), ("merged", mark))
    )
    assert marked.qpos == pytest.approx(motion()[1], abs=1e-6)
    assert plain.qpos == pytest.approx(motion()[1] * [-1, 1], abs=1e-6)
