import json

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.efforts import as_logged
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.surveying.survey import survey
from support.logs import DT, motion, two_joints, write_lerobot

TIME, Q, SENT = motion()


def assert_whole(logs, episodes=1, q=Q, sent=SENT):
    assert [len(part) for part in logs.recordings] == [len(q)] * episodes
    for part in logs.recordings:
        assert part.qpos == pytest.approx(q, abs=1e-4)
        assert part.command == pytest.approx(sent, abs=1e-4)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "names", [["b.pos", "spare.pos", "a.pos"], {"motors": ["main_b", "x", "main_a"]}]
)
def test_a_lerobot_folder_needs_only_its_units(tmp_path, version, names):
    wide = [np.degrees(np.c_[own[:, 1], 0 * TIME, own[:, 0]]) for own in (Q, SENT)]
    folder = write_lerobot(tmp_path / "set", [wide] * 3, names, 1 / DT, version)
    units = {key: {"scale": np.pi / 180} for key in ("position", "command")}
    assert_whole(load_logs([folder], two_joints(tmp_path, log=units)), 3)
    (topic,) = survey([folder]).topics.values()
    assert (topic["episodes"], topic["messages"], topic["gaps"]) == (3, 600, 0)
    assert topic["rate"] == pytest.approx(100, rel=1e-3)


def test_two_arms_with_the_same_joints_are_not_guessed_between(tmp_path):
    names = ["left_a", "left_b", "right_a", "right_b"]
    folder = write_lerobot(tmp_path / "set", [(np.c_[0 * Q, Q], np.c_[0 * Q, SENT])], names, 100)
    with pytest.raises(InputError, match="log.position.joints"):
        load_logs([folder], two_joints(tmp_path))
    order = {key: {"joints": ["-", "-", "a", "b"]} for key in ("position", "command")}
    assert_whole(load_logs([folder], two_joints(tmp_path, log=order)))


def test_bad_rows_of_a_parquet_file_cost_only_themselves(tmp_path):
    q, times = Q.tolist(), TIME.tolist()
    q[50], q[90], times[130] = None, [1.0], None
    pq.write_table(
        pa.table({"Time": times, "Q": q, "u1": SENT[:, 0], "u2": SENT[:, 1]}),
        tmp_path / "a.parquet",
    )
    robot = two_joints(tmp_path, log={"position": "q", "command": ["u1", "u2"]})
    logs = load_logs([tmp_path / "a.parquet"], robot)
    assert logs.samples["position"] == {"used": 197, "not finite": 2, "rows with no time": 1}
    assert logs.recordings[0].qpos == pytest.approx(Q, abs=2e-3)


def test_a_folder_of_alohas_episodes_is_read_at_its_recorders_rate(tmp_path):
    (tmp_path / "set").mkdir()
    for number in range(2):
        with h5py.File(tmp_path / f"set/episode_{number}.hdf5", "w") as file:
            file["observations/qpos"], file["action"] = Q, SENT
            file["observations/effort"] = 3 * SENT
            file["observations/images/top"] = np.zeros((200, 4, 4, 3), np.uint8)
    logs = load_logs([tmp_path / "set"], two_joints(tmp_path, rate=50))
    assert_whole(logs, 2)
    assert "read at 50 Hz" in logs.notes[0]
    measured = as_logged(two_joints(tmp_path, log={"rate": 100, "effort": {}}), [tmp_path / "set"])
    assert_whole(load_logs([tmp_path / "set"], measured), 2, sent=3 * SENT)


def test_robomimics_actions_count_only_if_they_are_the_joints_targets(tmp_path):
    def write(controller):
        with h5py.File(tmp_path / "demo.hdf5", "w") as file:
            for number in range(3):
                file[f"data/demo_{number}/obs/robot0_joint_pos"] = Q
                file[f"data/demo_{number}/actions"] = SENT
            keys = {"control_freq": 100, "controller_configs": controller}
            file["data"].attrs["env_args"] = json.dumps({"env_kwargs": keys})
        return load_logs([tmp_path / "demo.hdf5"], two_joints(tmp_path))

    assert_whole(write({"type": "JOINT_POSITION", "input_type": "absolute"}), 3)
    with pytest.raises(InputError, match="a controller's inputs"):
        write({"type": "OSC_POSE"})


def test_an_npz_file_may_stack_episodes_and_no_pickle_in_it_is_loaded(tmp_path):
    robot, file = two_joints(tmp_path, log={"position": "q", "command": "u"}), tmp_path / "a.npz"
    np.savez(file, t=TIME, q=[Q] * 2, u=[SENT] * 2, extra=np.array([{}]))
    assert_whole(load_logs([file], robot), 2)
    np.savez(file, t=TIME, q=np.array([{}] * 200), u=SENT)
    with pytest.raises(InputError, match="cannot be read as npz"):
        load_logs([file], robot)


@pytest.mark.parametrize("name", ["a.npz", "a.hdf5", "a.parquet"])
def test_a_damaged_dataset_gets_one_line(tmp_path, name):
    (tmp_path / name).write_bytes(b"PAR1 not what it seems")
    with pytest.raises(InputError, match="cannot be read as"):
        load_logs([tmp_path / name], two_joints(tmp_path))
