import os
import signal
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from builtin_interfaces.msg import Duration
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from sim2real_inverse.bags.align import read_recordings
from sim2real_inverse.bags.segments import finished_segments
from support.live import descendants
from support.robots import ARM, ROOT, arm_file

COMMANDS = "/forward_effort_controller/commands"


@pytest.fixture
def driver(lab, arm):
    pairs = [f"{name}={home}" for name, home in zip(arm.joints, arm.home, strict=True)]
    script = ROOT / "test/support/outside_robot.py"
    return lab.spawn(sys.executable, script, ARM.with_suffix(".xml"), *pairs)


@pytest.fixture
def suite(lab):
    return lab.run(arm_file(lab.folder, safety={"stop_service": "/driver/stop", "timeout": 3}))


def positions(states, joints):
    by_name = dict(zip(states[-1].name, states[-1].position, strict=True))
    return np.array([by_name[joint] for joint in joints])


def test_it_waits_for_start_follows_a_goal_and_stops_the_driver(lab, arm, driver, suite):
    commands = lab.watch(Float64MultiArray, COMMANDS)
    plans = lab.watch(JointTrajectory, "/sim2real/desired_states")
    states = lab.watch(JointState, "/joint_states")
    lab.more(plans, 20)
    lab.until(lambda: lab.state == "idle")
    assert not commands
    assert plans[-1].joint_names == arm.joints
    assert np.allclose(plans[-1].points[0].positions, arm.home, atol=1e-3)

    lab.start()
    assert [message.data for message in lab.states] == ["idle", "ramp", "running"]
    lab.until(lambda: finished_segments(lab.folder / "run/bags"))
    target = arm.home + [0.3, -0.2, 0.2, 0.1, -0.3, 0.4]
    point = JointTrajectoryPoint(
        positions=target[::-1].tolist(), velocities=[0.0] * 6, time_from_start=Duration(sec=1)
    )
    goal = JointTrajectory(joint_names=arm.joints[::-1], points=[point])
    lab.send("/joint_trajectory", goal)
    lab.until(lambda: np.allclose(positions(states, arm.joints), target, atol=0.005))

    assert lab.call("stop").success
    lab.until(lambda: lab.state == "idle" and "stopped" in lab.output)
    lab.more(states, 100)
    sent = len(commands)
    lab.more(states, 200)
    assert len(commands) == sent
    assert lab.interrupt(suite) == 0
    assert "Traceback" not in lab.output

    segments = finished_segments(lab.folder / "run/bags").values()
    recorded = np.concatenate([r.command for path in segments for r in read_recordings(path, arm)])
    seen = {tuple(message.data) for message in commands}
    assert len(seen & set(map(tuple, recorded))) > 0.9 * len(seen)


def test_estop_latches_and_keeps_holding_until_cleared(lab, driver, suite):
    commands = lab.watch(Float64MultiArray, COMMANDS)
    lab.start()
    assert lab.call("estop").success
    lab.until(lambda: lab.state == "fault" and "stopped" in lab.output)
    lab.more(commands, 100)
    refusal = lab.call("start")
    assert not refusal.success and "clear_fault" in refusal.message
    assert lab.call("clear_fault").success
    lab.until(lambda: lab.state == "idle")
    lab.start()


def test_a_dead_planner_is_a_fault_and_the_other_nodes_stay_up(lab, driver, suite):
    lab.start()
    (planner,) = (pid for pid, words in descendants(suite.pid).items() if "sim_policy" in words)
    os.kill(planner, signal.SIGKILL)
    lab.until(lambda: lab.state == "fault" and "stopped" in lab.output)
    assert suite.poll() is None
    assert lab.call("learn", False).success and lab.call("explore", False).success


def test_start_says_why_it_refuses(lab):
    lab.run(arm_file(lab.folder, safety={"stop_service": "none"}))
    refusal = lab.call("start")
    assert not refusal.success and "no joint states on /joint_states" in refusal.message


def test_a_simulated_run_will_not_command_a_robot_on_its_topics(lab, driver):
    commands = lab.watch(Float64MultiArray, COMMANDS)
    lab.more(lab.watch(JointState, "/joint_states"), 10)
    lab.run(ARM, "--sim", "mujoco")
    lab.until(lambda: "another robot" in lab.call("start").message or lab.pause(0.3))
    lab.pause(3)
    assert not commands
