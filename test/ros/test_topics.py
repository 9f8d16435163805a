import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Imu
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.control.plan import Plan
from sim2real_inverse.core import topics
from sim2real_inverse.messages import standard


def test_a_plan_survives_ros_itself(arm):
    parts = np.random.default_rng(0).normal(size=(5, 20, 6))
    desired = topics.DESIRED_STATES.encode(Plan(12.5, 0.01, *parts[:4], 3), arm)
    message = deserialize_message(desired, JointTrajectory)
    assert message.points[2].time_from_start.nanosec == 14_000_000
    assert list(message.points[2].effort) == parts[3, 2].tolist()

    plan = topics.DESIRED_STATES.decode(serialize_message(message), arm)
    efforts = topics.TWIN_EFFORTS.encode((12.5, parts[4]), arm)
    efforts = serialize_message(deserialize_message(efforts, JointTrajectory))
    assert (plan.stamp, plan.version) == (12.5, 3)
    assert np.array_equal(plan.position, parts[0]) and np.array_equal(
        topics.TWIN_EFFORTS.decode(efforts, arm)[1], parts[4]
    )


def test_base_messages_put_each_value_in_its_field():
    wxyz, angular, linear = np.array([0.1, 0.2, 0.3, 0.4]), np.arange(1.0, 4), np.arange(4.0, 7)
    imu = deserialize_message(standard.encode_imu(2.0, wxyz, angular), Imu)
    assert (imu.orientation.w, imu.orientation.x, imu.angular_velocity.z) == (0.1, 0.2, 3.0)
    imu.linear_acceleration.y, imu.linear_acceleration_covariance[0] = 9.0, 0.0
    assert standard.decode_imu(serialize_message(imu))[1].tolist() == [*wxyz, *angular, 0, 9, 0]
    odometry = deserialize_message(standard.encode_odometry(2.0, wxyz, linear, angular), Odometry)
    assert (odometry.twist.twist.linear.y, odometry.twist.twist.angular.x) == (5.0, 1.0)
    assert standard.decode_odometry(serialize_message(odometry))[1].tolist() == [*linear]
