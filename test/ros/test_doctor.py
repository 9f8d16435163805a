"""Mistakes are planted in a live robot, and `doctor` or `start` has to name them."""

import re

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_msgs.msg import Float64MultiArray

from support.live import StandIn
from support.robots import COMMAND, arm_file, edited

pytestmark = pytest.mark.slow

SAFETY = {"stop_service": "/driver/stop", "timeout": 3}


@pytest.fixture
def file(lab):
    return arm_file(lab.folder, safety=SAFETY)


def test_a_sound_robot_passes_and_moves_only_when_asked(lab, arm, file):
    driver = StandIn(lab, arm, delay=0.02)
    found = lab.doctor(file, "--live")
    assert "error" not in "".join(found.values()) and {"names", "rate", "pose"} <= set(found)
    assert driver.report["commands"] == 0
    found = lab.doctor(file, "--step")
    assert found["step"].startswith("ok")
    assert 16 <= int(re.search(r"(\d+) ms", found["latency"])[1]) <= 30
    assert driver.report["stops"] and driver.report["furthest"] < 0.1


def test_mistakes_in_the_graph_are_named(lab, arm, file):
    StandIn(lab, arm, rate=30, latched_commands=True, scale=180 / np.pi)
    lab.node.create_publisher(Float64MultiArray, "/forward_effort_controller/commands", 1)
    found = lab.doctor(file, "--live")
    assert "error: /joint_states comes at 30 Hz" in found["rate"]
    assert "looks like degrees; set ros.unit: deg" in found["units"]
    assert "QoS mismatch" in found["qos"]
    assert "/observer also publishes" in found["rivals"]


def test_a_flipped_sign_and_swapped_commands_are_named_with_no_motion(lab, arm, file):
    driver = StandIn(lab, arm, scale=[1, 1, -1, 1, 1, 1], wiring=[0, 1, 2, 4, 3, 5])
    found = lab.doctor(file, "--step")
    assert "the sign of elbow_joint is flipped" in found["sign"]
    assert "wrist_yaw_joint and wrist_pitch_joint are swapped" in found["order"]
    assert "not run" in found["step"] and driver.report["commands"] == 0


def test_start_refuses_a_slow_state_topic(lab, arm, file):
    lab.run(file, "--role", "robot")
    StandIn(lab, arm, rate=30)
    lab.until(lambda: lab.state)
    lab.pause(1.0)
    lab.refuses_start("Hz, too slowly for control")


def test_a_quaternion_in_the_wrong_order_and_missing_odometry_are_named(lab, walker_file):
    wrong = edited(walker_file, lab.folder, ros={"imu": "/imu", "imu_quaternion": "wxyz"})
    lab.spawn(
        COMMAND[0],
        "-m",
        "sim2real_inverse.ros",
        "mujoco_bridge",
        "--ros-args",
        "-p",
        f"robot:={wrong}",
    )
    lab.until(lambda: lab.node.count_publishers("/sim2real_sim/imu"))
    sensors = {key: f"/sim2real_sim/{key}" for key in ("joint_states", "imu", "odometry")}
    found = lab.doctor(edited(walker_file, lab.folder, ros=sensors), "--live")
    assert "set ros.imu_quaternion: wxyz" in found["quaternion"]
    assert "the base velocity is missing" in found["base velocity"]


def test_with_no_robot_only_the_file_is_checked(lab, file):
    assert lab.doctor(file)["topics"].startswith("warning: no robot")
