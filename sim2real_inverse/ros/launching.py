"""The process graph as a description for `ros2 launch`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.ros.graph import Graph, build_graph
from sim2real_inverse.ros.replay_graph import replay_graph
from sim2real_inverse.ros.run_settings import DEMO_SECONDS, RunSettings, demo_settings


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise unknown("value", text, ("true", "false"))
    return text.lower() == "true"


# Each argument's reader and description. One left empty takes its default.
_ARGUMENTS: dict[str, tuple[Callable[[str], Any], str]] = {
    "run_dir": (Path, "Keeps bags and models; an earlier one resumes. Default: new, in runs/."),
    "method": (str, "inverse (the default), or direct for no correction."),
    "model": (Path, "A model file or folder to try first."),
    "learn": (_flag, "Learn from the start. Default: true."),
    "explore": (_flag, "Explore from the start. Default: only in simulation."),
    "shadow": (_flag, "Compute and record, and command nothing until start. Default: false."),
    "role": (str, "all (the default); robot, to control; or workstation, to record and train."),
    "namespace": (str, "Goes before /sim2real, for a second robot on one domain."),
    "gap": (str, "A gap file, or a shipped one such as arm/moderate."),
    "task": (_flag, "Send the built-in task's goals. Default: true."),
    "compare": (_flag, "Score before and after learning. Default: false."),
    "episodes": (int, "Episodes in each scoring. Default: 2."),
    "duration": (float, "Seconds to learn for."),
    "sim_time": (_flag, "Run the robot on /clock. Default: false."),
    "viewer": (_flag, "Show the robot. Default: false."),
    "bag": (Path, "A bag, CSV file or run folder. With none, use `ros2 bag play --clock`."),
    "speed": (float, "Seconds of the bag in a second. Default: 1."),
}
_FOR_A_STAND_IN = ("gap", "task", "compare", "episodes", "duration", "sim_time", "viewer")
_FOR_ANY_ROBOT = ("run_dir", "method", "model", "learn", "explore", "shadow", "role", "namespace")


def robot_launch() -> LaunchDescription:
    return _describe(
        _FOR_ANY_ROBOT, lambda robot, **given: build_graph(RunSettings(Path(robot), **given))
    )


def simulator_launch(sim: str) -> LaunchDescription:
    return _describe(
        _FOR_ANY_ROBOT + _FOR_A_STAND_IN,
        lambda robot, **given: build_graph(RunSettings(Path(robot), sim, **given)),
    )


def replay_launch() -> LaunchDescription:
    return _describe(
        ("bag", "run_dir", "model", "speed"),
        lambda robot, bag=None, **given: replay_graph(Path(robot), [bag] if bag else [], **given),
    )


def demo_launch() -> LaunchDescription:
    robot = DeclareLaunchArgument(
        "robot",
        default_value="arm",
        description=f"arm or quadruped. It learns for {DEMO_SECONDS:g} s.",
    )
    return _describe(
        ("run_dir", "duration", "viewer"),
        lambda name, **given: build_graph(demo_settings(name, **given)),
        robot,
    )


def _describe(
    names: tuple[str, ...], make_graph: Callable[..., Graph], robot: Any = None
) -> LaunchDescription:
    def start(context: Any) -> list[Any]:
        given = {}
        for name in names:
            if text := LaunchConfiguration(name).perform(context):
                try:
                    given[name] = _ARGUMENTS[name][0](text)
                except (InputError, ValueError) as error:
                    raise InputError(f"{name}: {error}") from None
        graph = make_graph(LaunchConfiguration("robot").perform(context), **given)
        nodes = [
            Node(
                package="sim2real_inverse",
                executable=process.executable,
                arguments=process.arguments,
                additional_env=graph.environment | {"PYTHONUNBUFFERED": "1"},
                output="screen",
                on_exit=Shutdown() if process.ends_run else None,
            )
            for process in graph.processes
        ]
        return [LogInfo(msg=graph.describe()), *nodes]

    return LaunchDescription(
        [
            robot or DeclareLaunchArgument("robot", description="The robot file."),
            *(
                DeclareLaunchArgument(n, default_value="", description=_ARGUMENTS[n][1])
                for n in names
            ),
            OpaqueFunction(function=start),
        ]
    )
