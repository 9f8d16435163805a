"""The process graph as a description for `ros2 launch`."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from sim2real_inverse.ros.launch.graph import Graph
from sim2real_inverse.ros.launch.launch_files import ARGUMENTS, LAUNCH_FILES

_RUNNING: list[Graph] = []
"""Their namespaces and folders stay claimed for as long as `ros2 launch` lives."""


def describe_launch(name: str) -> LaunchDescription:
    """For the launch file of this name."""
    file = LAUNCH_FILES[name]

    def start(context: Any) -> list[Any]:
        texts = {own: LaunchConfiguration(own).perform(context) for own in file.arguments}
        graph = file.graph(LaunchConfiguration("robot").perform(context), texts)
        _RUNNING.append(graph)
        nodes = [
            Node(
                package="sim2real_inverse",
                executable=process.executable,
                arguments=process.arguments,
                additional_env=graph.place.environment | {"PYTHONUNBUFFERED": "1"},
                output="screen",
                on_exit=Shutdown() if process.ends_run else None,
            )
            for process in graph.processes
        ]
        return [LogInfo(msg=graph.describe()), *nodes]

    robot = DeclareLaunchArgument(
        "robot", default_value=file.default_robot, description=file.about_robot
    )
    others = (
        DeclareLaunchArgument(own, default_value="", description=ARGUMENTS[own][1])
        for own in file.arguments
    )
    return LaunchDescription([robot, *others, OpaqueFunction(function=start)])
