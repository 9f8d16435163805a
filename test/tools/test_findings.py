from pathlib import Path

import numpy as np
import pytest

from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.tools.doctor.mix_ups import MixUp
from sim2real_inverse.tools.doctor.pose import check_pose
from sim2real_inverse.tools.doctor.ranges import check_ranges
from sim2real_inverse.tools.doctor.robot_file import check_robot_file
from sim2real_inverse.tools.doctor.sensors import Samples, check_orientation, check_timing
from sim2real_inverse.tools.doctor.step_test import StepTest
from support.robots import changed_arm, cli, edited


def text(findings):
    return "\n".join(f"{f.level}: {f.check}: {f.message}" for f in findings)


def stepped(robot, gap, wiring=None):
    plant, test = Plant(robot, gap), StepTest(robot)
    for tick in range(50_000):
        qpos, qvel, _ = plant.measure()
        command = test.command(tick * robot.dt, qpos[robot.qpos_index], qvel[robot.dof_index])
        if command is None:
            return text(test.findings())
        plant.step(command if wiring is None else wiring.applied(command))
    raise AssertionError("the test never ended")


@pytest.fixture(scope="module")
def servo_arm(tmp_path_factory):
    actuation = {"mode": "position", "kp": 2000, "kd": 60}
    return changed_arm(tmp_path_factory.mktemp("servo"), actuation=actuation, limits=None)


@pytest.mark.parametrize("name", ["arm", "servo_arm", "walker"])
def test_the_step_test_measures_the_delay(request, name):
    gap = load_gap("arm/moderate") if name == "arm" else Gap()
    found = stepped(request.getfixturevalue(name), gap.model_copy(update={"delay": 0.014}))
    assert "error" not in found and "after about 14 ms" in found


@pytest.mark.parametrize("name", ["arm", "servo_arm"])
@pytest.mark.parametrize("wiring", [MixUp(0, 0), MixUp(2, 2), MixUp(1, 2), MixUp(0, 5)])
def test_the_step_test_names_miswired_commands(request, name, wiring):
    robot = request.getfixturevalue(name)
    assert wiring.describe(robot.joints) in stepped(robot, Gap(delay=0.006), wiring)


@pytest.mark.parametrize("mix_up", [MixUp(3, 3), MixUp(2, 4), MixUp(1, 1)])
def test_a_pose_near_home_gives_a_mix_up_away(arm, mix_up):
    state = np.array([arm.home + 0.02, np.zeros(6), np.full(6, np.nan)])
    assert text(check_pose(arm, state)).startswith("ok")
    assert mix_up.describe(arm.joints) in text(check_pose(arm, mix_up.applied(state)))


def test_away_from_home_the_efforts_give_a_swap_away(arm):
    q = np.array([1.0, 0.9, 0.3, -0.5, 0.4, 1.0])
    state = np.array([q, np.zeros(6), Dynamics(arm).gravity(q)])
    assert text(check_pose(arm, state)).startswith("ok")
    assert "would be if shoulder_lift_joint and elbow_joint are swapped" in text(
        check_pose(arm, MixUp(1, 2).applied(state))
    )


def test_an_upright_looking_quaternion_in_the_wrong_order_contradicts_the_accelerometer(walker):
    cos, sin = np.cos(0.6), np.sin(0.6)
    up = 9.81 * np.array([-np.sin(1.2), 0, np.cos(1.2)])
    robot = walker.with_config(safety=walker.config.safety.model_copy(update={"max_tilt": 1.3}))
    for wxyz, level in (([cos, 0, sin, 0], "ok"), ([0, cos, 0, sin], "error: quaternion")):
        imu = Samples("/imu", np.zeros(1), np.zeros(1), np.array([[*wxyz, 0, 0, 0, *up]]))
        assert text([check_orientation(robot, imu)]).startswith(level)


def test_stamps_on_another_clock_are_named(arm):
    times = np.arange(50) / 500
    states = Samples("/joint_states", times + 1, times + 1000, np.zeros((50, 3, 6)))
    assert "-999.0 s from this machine's clock" in text(check_timing(arm, states, None))
    assert "warning" not in text(check_timing(arm, states, 1.1))


def test_an_observation_that_simulation_never_sees_is_named(walker):
    qpos, still = walker.home_qpos.copy(), np.zeros(14)
    assert text(check_ranges(walker, qpos, still)).startswith("ok")
    qpos[3:7] = np.cos(0.4), np.sin(0.4), 0, 0
    assert "projected_gravity of y" in text(check_ranges(walker, qpos, still))


def test_a_wrong_observation_size_is_named(walker, walker_file, tmp_path):
    policy = walker.config.policy.model_dump(mode="json") | {"observations": ["last_action"]}
    result = cli("doctor", edited(walker_file, tmp_path, policy=policy), "--offline")
    assert result.returncode == 1 and "give 8 values, and walker.onnx takes 14" in result.stdout


def test_two_joints_swapped_in_the_file_are_named(examples, tmp_path):
    joints = load_robot(examples / "go1.yaml").joints
    joints[1], joints[4] = joints[4], joints[1]
    robot = load_robot(edited(examples / "go1.yaml", tmp_path, joints=joints))
    assert "policy, FL_thigh_joint and FR_thigh_joint are swapped" in text(check_robot_file(robot))


def test_a_history_in_the_wrong_layout_is_named(imported):
    robot = load_robot(Path(imported("go2")["robot"]))
    policy = robot.config.policy
    history = policy.history.model_copy(update={"layout": "by_term"})
    found = check_robot_file(
        robot.with_config(policy=policy.model_copy(update={"history": history}))
    )
    assert found[-1].mend == "set policy.history.layout: by_frame"


def test_two_joints_swapped_in_the_commands_are_suspect(arm, tmp_path):
    order = MixUp(1, 2).applied(np.arange(6))
    robot = changed_arm(tmp_path, ros={"command": {"joints": [arm.joints[i] for i in order]}})
    assert "shoulder_lift_joint and elbow_joint are swapped" in text(check_robot_file(robot))
    assert "swapped" not in text(check_robot_file(arm))


@pytest.mark.parametrize("name", ["arm", "servo_arm"])
def test_a_joint_with_a_gearboxs_friction_is_not_called_dead(request, name):
    robot = request.getfixturevalue(name)
    gap = Gap(friction=(0.15 * np.minimum(robot.drives.effort, 150)).tolist())
    assert "did not move" not in stepped(robot, gap)
