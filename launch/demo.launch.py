"""The whole loop on a built-in robot."""

from launch import LaunchDescription

from sim2real_inverse.ros.launch.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("demo")
