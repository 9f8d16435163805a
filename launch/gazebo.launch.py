"""The suite, against a stand-in robot in Gazebo: robot:=FILE gap:=FILE."""

from launch import LaunchDescription

from sim2real_inverse.ros.launch.launching import describe_launch


def generate_launch_description() -> LaunchDescription:
    return describe_launch("gazebo")
