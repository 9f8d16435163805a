"""Learn from a bag through the live nodes. Nothing reaches a robot."""

from launch import LaunchDescription

from sim2real_inverse.ros.launch.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("replay")
