import numpy as np
import pytest
import yaml

import sim2real_inverse
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.learner import Learner
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.offline_training import STEPS, train_from_bags
from support.robots import ARM, arm_file, changed_arm, record, write_bag


def robot_from(folder, **content):
    (folder / "robot.yaml").write_text(yaml.safe_dump(content))
    return load_robot(folder / "robot.yaml", needs_model=False)


def beats_both_baselines(result):
    errors = result["command"]
    return errors["model_rms"] < min(errors["baseline_rms"], errors["linear_rms"])


@pytest.mark.slow
def test_the_physical_go2(examples, outside_data, tmp_path):
    logs, robot = outside_data / "logs/go2_suspended", load_robot(examples / "go2_suspended.yaml")
    result = train_from_bags(robot, [logs / "train"], [logs / "test"], tmp_path)
    assert result["replay"]["twin_rms"] < 0.010 < result["replay"]["source_rms"]
    assert result["has_network"] and beats_both_baselines(result)
    assert result["command"]["model_rms"] < result["command"]["baseline_rms"] / 10


@pytest.mark.slow
def test_the_physical_pendulum_from_csv_files_and_its_published_urdf(outside_data, tmp_path):
    logs = outside_data / "logs/double_pendulum"
    robot = robot_from(
        tmp_path,
        name="pendulum",
        model=str(logs / "pendubot.urdf"),
        joints=["Joint1", "Joint2"],
        actuation={"mode": "effort"},
        limits={"effort": 6},
        log={
            "position": ["pos_meas1", "pos_meas2"],
            "velocity": ["vel_meas1", "vel_meas2"],
            "command": ["tau_con1", "tau_con2"],
        },
    )
    *training, test = sorted(logs.glob("*.csv"))
    result = train_from_bags(robot, training, [test], tmp_path / "out")
    assert result["replay"]["twin_rms"] < 0.8 * result["replay"]["source_rms"]
    assert beats_both_baselines(result)
    assert open_model(tmp_path / "out", robot).twin.strength == pytest.approx([1, 1], abs=0.2)


@pytest.mark.slow
def test_the_physical_wx200_through_a_field_mapping_and_with_no_model(outside_data, tmp_path):
    robot = robot_from(
        tmp_path,
        name="wx200",
        joints=["waist"],
        rate=100,
        actuation={"mode": "position"},
        ros={"joint_states": "/wx200/joint_states"},
        log={"command": {"topic": "/wx200/commands/joint_single", "field": "cmd", "names": "name"}},
    )
    result = train_from_bags(robot, [outside_data / "bags/ros1_wx200"], [], tmp_path / "out")
    assert "replay" not in result and beats_both_baselines(result)


@pytest.mark.slow
def test_interrupted_training_resumes_to_the_same_model(arm, severe_recordings, tmp_path):
    bag, steps = write_bag(tmp_path / "bag", arm, severe_recordings[:3]), []

    def interrupt():
        steps.append(None)
        if len(steps) == STEPS - 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_from_bags(arm, [bag], [], tmp_path / "a", on_step=interrupt)
    first = min((tmp_path / "a/models").iterdir())
    written, unchanged = first.stat().st_mtime_ns, []

    def watch():
        unchanged.append(not first.exists() or first.stat().st_mtime_ns == written)

    train_from_bags(arm, [bag], [], tmp_path / "a", on_step=watch)
    sim2real_inverse.train(ARM, str(bag), tmp_path / "b")
    (resumed,), (whole,) = ((tmp_path / name / "models").iterdir() for name in "ab")
    assert all(unchanged) and resumed.read_bytes() == whole.read_bytes()


def test_of_a_model_of_the_actuators_alone_a_whole_robot_takes_only_the_timing(
    arm, severe_recordings, tmp_path
):
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:2])
    loose = load_robot(arm_file(tmp_path, model=None, limits=None), needs_model=False)
    train_from_bags(loose, [bag], [], tmp_path / "out")
    own, adopted = (open_model(tmp_path / "out", robot).twin for robot in (loose, arm))
    assert (adopted.delay, adopted.lag) == (own.delay, own.lag)
    assert own.friction.any() and not adopted.friction.any()


def test_online_learning_carries_on_from_a_model_with_other_links(arm, severe_recordings, tmp_path):
    parts = {"payload_bodies": [arm.body_name(3), arm.body_name(4)], "network": False}
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:2])
    train_from_bags(changed_arm(tmp_path, inverse_model=parts), [bag], [], tmp_path / "out")
    learner = Learner(arm)
    for recording in severe_recordings[2:]:
        learner.add(recording)
    better = learner.propose(open_model(tmp_path / "out", arm))
    assert better.twin.bodies.tolist() == [3, 4, *arm.payload_bodies]
    assert better.training["unexplained"] < 0.05


def test_a_floating_base_is_trained_and_scored(walker, tmp_path):
    bag = write_bag(tmp_path / "bag", walker, record(walker, Gap(delay=0.02), 5))
    result = train_from_bags(walker, [bag], [], tmp_path / "out")
    assert result["replay"]["twin_rms"] < result["replay"]["source_rms"]
    assert np.isfinite(list(result["command"].values())).all()


def test_inputs_are_never_written_into_or_tested_on(arm, severe_recordings, tmp_path):
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:1])
    with pytest.raises(InputError, match="into the input"):
        train_from_bags(arm, [bag], [], bag / "out")
    with pytest.raises(InputError, match="both to train on and to test on"):
        train_from_bags(arm, [bag], [bag], tmp_path / "out")
