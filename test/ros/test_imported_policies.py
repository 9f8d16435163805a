"""Outside policies through the nodes, with no odometry."""

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import mujoco
from geometry_msgs.msg import PoseStamped, TwistStamped
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.robot.model import load_robot
from support.robots import edited

pytestmark = pytest.mark.slow

STAND_IN = ("--sim", "mujoco", "--sim-time", "--no-task", "--role", "robot")


@pytest.mark.parametrize(("name", "distance"), [("go2w", 2.2), ("g1", 2.2)])
def test_a_legged_policy_walks_as_far_as_in_its_simulator(lab, imported, name, distance):
    ros = {"imu": "/imu", "velocity_type": "geometry_msgs/TwistStamped"}
    ros["command"] = {"type": "sensor_msgs/JointState"}
    safety = {"timeout": 5, "velocity_timeout": 60, "ramp_time": 0.05}
    lab.run(edited(imported(name)["robot"], lab.folder, ros=ros, safety=safety), *STAND_IN)
    truths = lab.watch(Float64MultiArray, "/sim2real/bridge/truth")
    lab.until(lambda: lab.state == "running" and truths)
    goal = TwistStamped()
    goal.twist.linear.x = 0.5
    lab.send("/cmd_vel", goal)
    start = np.array(truths[-1].data[:3])
    lab.until(lambda: truths[-1].data[0] >= start[0] + 5)
    assert lab.state == "running"
    assert np.linalg.norm(truths[-1].data[1:3] - start[1:]) == pytest.approx(distance, abs=0.35)


def test_the_ur10_waits_for_a_pose_and_then_reaches_it(lab, imported):
    file = edited(
        imported("ur10")["robot"], lab.folder, limits={"velocity": np.inf}, safety={"timeout": 5}
    )
    robot = load_robot(file)
    lab.run(file, *STAND_IN)
    truths = lab.watch(Float64MultiArray, "/sim2real/bridge/truth")
    lab.until(lambda: lab.state == "running" and truths)
    assert np.allclose(truths[-1].data[1:7], robot.home, atol=0.15)
    goal = PoseStamped()
    goal.pose.position.x, goal.pose.position.z = 0.5, 0.2
    goal.pose.orientation.w = goal.pose.orientation.y = 0.5**0.5
    lab.send("/goal_pose", goal)
    end = truths[-1].data[0] + 3
    lab.until(lambda: truths[-1].data[0] > end)
    data = mujoco.MjData(robot.model)
    data.qpos[:] = truths[-1].data[1:7]
    mujoco.mj_kinematics(robot.model, data)
    assert lab.state == "running"
    assert np.linalg.norm(data.body("ee_link").xpos - [0.5, 0, 0.2]) < 0.01
