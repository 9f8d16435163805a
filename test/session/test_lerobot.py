"""`CorrectedRobot`, around an SO-101 whose bus is simulated."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.session import lerobot
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import ARM, so101_file


class Follower:
    """As LeRobot's `SO101Follower` counts: degrees, and percent for the gripper."""

    name = "so_follower"

    def __init__(self, robot):
        self.plant, self.time, self.is_connected = Plant(robot, Gap()), 100.0, True
        self.action_features = {f"{joint}.pos": float for joint in robot.joints}
        modes = ["degrees"] * 5 + ["range_0_100"]
        motors = (SimpleNamespace(norm_mode=SimpleNamespace(value=mode)) for mode in modes)
        self.bus = SimpleNamespace(motors=dict(zip(robot.joints, motors, strict=True)))
        self._step = np.array([math.pi / 180] * 5 + [np.ptp(robot.model.jnt_range[5]) / 100])
        self._zero = np.array([0] * 5 + [robot.model.jnt_range[5, 0]])

    def get_observation(self):
        counted = (self.plant.measure().qpos - self._zero) / self._step
        return dict(zip(self.action_features, counted, strict=True)) | {"wrist": "a picture"}

    def send_action(self, action):
        self.plant.step(self._zero + self._step * [action[key] for key in self.action_features])
        self.time += 1 / 30

    def disconnect(self):
        self.is_connected = False


@pytest.fixture
def pair(outside_data, tmp_path, monkeypatch):
    follower = Follower(load_robot(file := so101_file(tmp_path, outside_data)))
    monkeypatch.setattr(lerobot, "time", SimpleNamespace(monotonic=lambda: follower.time))
    return follower, s2r.CorrectedRobot(follower, file, method="direct", lockstep=True)


def test_actions_and_chunks_move_the_robot_in_its_own_units(pair):
    follower, robot = pair
    action = dict(zip(robot.action_features, [20, -10, 10, 5, 30, 100], strict=True))
    for _ in range(90):
        assert robot.get_observation()["wrist"] == "a picture"
        assert robot.send_action(action) == action
    assert follower.plant.data.qpos == pytest.approx(
        np.radians([20, -10, 10, 5, 30, 100]), abs=0.05
    )

    robot.send_chunk([action | {"shoulder_pan.pos": 20 - step} for step in range(30)])
    for _ in range(40):
        robot.send_action()
    assert robot.get_observation()["shoulder_pan.pos"] == pytest.approx(-9, abs=0.5)
    robot.disconnect()
    assert robot.name == "so_follower" and not robot.is_connected


def test_a_fault_and_a_bad_action_are_raised(pair, outside_data, tmp_path):
    follower, robot = pair
    action = dict.fromkeys(robot.action_features, 0.0)
    for _ in range(10):
        robot.send_action(action)
    with pytest.raises(s2r.InputError, match="not finite"):
        robot.send_action({"gripper.pos": 50})
    robot.session.estop()
    with pytest.raises(s2r.InputError, match="not following its policy: estop"):
        robot.send_action(action)
    with pytest.raises(s2r.InputError, match="type: remote"):
        s2r.CorrectedRobot(follower, ARM)
    renamed = so101_file(tmp_path, outside_data, ros={"joints": {"gripper": {"name": "jaw"}}})
    with pytest.raises(s2r.InputError, match="jaw.pos; rename joints"):
        s2r.CorrectedRobot(follower, renamed)
