"""The suite, against whatever robot is on the topics: robot:=FILE."""

from launch import LaunchDescription

from sim2real_inverse.ros.launch.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("robot")
