"""The stop path of ros2_control, through real processes."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("controller_manager_msgs.srv", reason="needs `make interfaces`")

from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from support.managed_arm import HOLDER, OURS, ManagedArm
from support.robots import arm_file

pytestmark = pytest.mark.slow


def test_it_switches_strictly_watches_its_controller_and_catches_an_arm_that_is_let_go(lab, arm):
    robot = ManagedArm(lab.node, arm)
    safety = {"stop_activates": [HOLDER], "timeout": 3}
    lab.run(arm_file(lab.folder, driver="forward_effort", safety=safety), "--role", "robot")
    lab.refuses_start(f"unknown controller '{OURS}'; valid choices: {HOLDER}")
    robot.states |= {OURS: "inactive", HOLDER: "unconfigured"}
    lab.refuses_start("holder is unconfigured")
    robot.states[HOLDER] = "active"
    lab.start()
    assert robot.active == {OURS}

    # The program is paused while a goal is under way, and played again.
    far = JointTrajectoryPoint(positions=[2.0], time_from_start=Duration(seconds=5).to_msg())
    lab.send("/joint_trajectory", JointTrajectory(joint_names=arm.joints[:1], points=[far]))
    lab.until(lambda: robot.data.qpos[0] > 0.05)
    robot.states[OURS] = "inactive"
    lab.until(lambda: "is not active" in lab.status("inverse_dynamics")["message"])
    assert lab.state == "ramp"
    robot.states[OURS], paused_at = "active", robot.data.qpos.copy()
    lab.until(lambda: lab.state == "running")
    assert robot.data.qpos == pytest.approx(paused_at, abs=0.05)

    # A holder that cannot be activated leaves the arm with the suite.
    robot.states[HOLDER] = "unconfigured"
    assert lab.call("stop").success
    lab.until(lambda: "cannot stop the driver" in lab.reason)
    assert robot.active == {OURS}
    robot.states[HOLDER] = "inactive"
    lab.until(lambda: robot.active == {HOLDER})
    assert lab.call("clear_fault").success

    lab.start()
    assert lab.call("stop").success
    lab.until(lambda: lab.state == "idle")
    assert robot.active == {HOLDER} and robot.fastest < 1

    lab.start()
    robot.holder_works = False
    assert lab.call("stop").success
    lab.until(lambda: "ran away once the driver" in lab.reason and robot.active == {OURS})
    caught = robot.data.time
    lab.until(lambda: robot.data.time > caught + 1 and abs(robot.data.qvel).max() < 0.05)
    assert robot.active == {OURS} and "Traceback" not in lab.output
