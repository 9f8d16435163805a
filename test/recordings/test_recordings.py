import tracemalloc

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.surveying.survey import survey
from support.logs import command, motion, plain_entries, state, two_joints, write_mcap
from support.robots import changed_arm, read_recordings, write_bag

TIME, Q, SENT = motion()


def load(folder, entries, **changes):
    return load_logs([write_mcap(folder / "bag", entries)], two_joints(folder, **changes))


def test_a_recording_comes_back_as_it_went_in(arm, severe_recordings, tmp_path):
    original = severe_recordings[0]
    (copy,) = read_recordings(write_bag(tmp_path / "bag", arm, [original]), arm)
    assert np.allclose(copy.qpos, original.qpos) and np.allclose(copy.qvel, original.qvel)
    assert np.array_equal(copy.command, original.command)


def test_a_silence_splits_it_and_velocity_is_estimated(arm, severe_recordings, tmp_path):
    whole = severe_recordings[0]
    bag = write_bag(tmp_path / "bag", arm, [whole[:400], whole[500:900]], velocities=False)
    first, second = read_recordings(bag, arm)
    assert (len(first), len(second)) == (400, 400)
    assert np.abs(second.qvel - whole.qvel[500:900]).mean() < 0.03


def test_what_a_bag_lacks_is_named_beside_what_it_holds(arm, severe_recordings, tmp_path):
    bag = write_bag(tmp_path / "bag", arm, [severe_recordings[0][:50]])
    elsewhere = changed_arm(tmp_path, ros={"joint_states": "/other"})
    with pytest.raises(InputError, match=r"on /other.*holds: /joint_states"):
        read_recordings(bag, elsewhere)
    with pytest.raises(InputError, match=r"50 for other joints.*its joints are: wrist_roll_joint"):
        read_recordings(bag, two_joints(tmp_path))
    (bag / "bag_0.mcap").write_bytes(b"not a bag")
    with pytest.raises(InputError, match="not a readable"):
        read_recordings(bag, arm)


def test_signals_that_never_overlap_are_an_error_that_shows_when_each_ran(tmp_path):
    entries = [(t + 50 * (e[0] == "/joint_commands"), e) for t, e in plain_entries()]
    with pytest.raises(InputError, match="never overlap.*command 50.00 to 51.99 s.*holds"):
        load(tmp_path, entries)


@pytest.mark.parametrize(
    "stamp_at",
    [lambda time: 5 + time, lambda time: 0.0, lambda time: 7.0],
    ids=["simulated", "zero", "stuck"],
)
def test_unstamped_commands_meet_their_states_whatever_the_stamps(tmp_path, stamp_at):
    pace = 3 if stamp_at(1) == 6 else 1
    entries = []
    for time, q, sent in zip(TIME, Q, SENT, strict=True):
        logged = 1.7e9 + pace * time
        entries += [(logged, state(stamp_at(time), q)), (logged + 0.001, command(sent))]
    (recording,) = load(tmp_path, entries).recordings
    assert np.allclose(recording.qpos, Q, atol=1e-3) and np.array_equal(recording.command, SENT)


@pytest.mark.parametrize("logged_restart", [100.0, 102.0], ids=["both clocks", "stamps alone"])
def test_a_clock_that_is_reset_begins_another_recording(tmp_path, logged_restart):
    again = [(time - 100 + logged_restart, entry) for time, entry in plain_entries()]
    first, second = load(tmp_path, [*plain_entries(), *again]).recordings
    assert np.allclose(first.qpos, second.qpos) and np.array_equal(second.command, SENT)


def test_joints_from_two_publishers_are_merged_and_resampled(tmp_path):
    entries = [(time, e) for time, e in plain_entries() if e[0] == "/joint_commands"]
    for tick, (time, q) in enumerate(zip(100 + TIME, Q, strict=True)):
        entries.append((time, state(time, [0.0, q[0]], ["gripper", "a"])))
        if tick % 2 == 0:
            entries.append((time, state(time, q[1:], ["b"])))
    (recording,) = load(tmp_path, sorted(entries), rate=500).recordings
    assert len(recording) == 990 and np.allclose(recording.qpos[4::5], Q[1:199], atol=1e-3)


def test_wrapped_angles_are_unwrapped_and_a_jump_splits(tmp_path):
    entries = []
    for time in TIME:
        q = [(5 * time + np.pi) % (2 * np.pi) - np.pi, float(time >= 1.5)]
        entries += [(100 + time, state(100 + time, q)), (100 + time, command(q))]
    first, second = load(tmp_path, entries).recordings
    assert (len(first), len(second)) == (150, 50) and np.allclose(first.qvel, [5, 0])
    assert np.allclose(first.command, first.qpos)


def test_every_sample_is_used_or_has_a_reason(tmp_path):
    entries = [
        *plain_entries(),
        (101.0, state(101.0, Q[100])),
        (101.001, state(101.001, [np.nan, np.inf])),
        (101.002, state(101.002, [0.0], ["gripper"])),
        (101.003, ("/joint_states", standard.JOINT_STATE, b"\0\1\0\0junk")),
        (101.004, command([1.0, 2.0, 3.0])),
        (109.0, state(109.0, Q[0])),
    ]
    samples = load(tmp_path, sorted(entries)).samples
    reasons = ["repeated in time", "not finite", "for other joints", "malformed"]
    assert samples["position"] == {"used": 200, "outside any unbroken stretch": 1} | dict.fromkeys(
        reasons, 1
    )
    assert samples["command"] == {"used": 200, "with 3 values for 2 joints": 1}


def test_a_rare_command_stands_as_long_as_the_robot_file_says(tmp_path):
    entries = [(t, e) for t, e in plain_entries() if e[0] == "/joint_states" or t < 100.5]
    (recording,) = load(tmp_path, entries, log={"command_hold": 10}).recordings
    assert len(recording) == 200 and (recording.command[50:] == SENT[49]).all()


def test_camera_topics_cost_no_memory(tmp_path):
    image = ("/camera", "sensor_msgs/msg/Image", np.random.default_rng(0).bytes(1 << 19))
    entries = sorted([*plain_entries(), *((100 + time, image) for time in TIME)])
    bag, robot = write_mcap(tmp_path / "bag", entries), two_joints(tmp_path)
    tracemalloc.start()
    try:
        assert len(load_logs([bag], robot).recordings[0]) == 200
        assert survey([bag]).topics["/camera"]["messages"] == 200
        assert tracemalloc.get_traced_memory()[1] < 25e6
    finally:
        tracemalloc.stop()
