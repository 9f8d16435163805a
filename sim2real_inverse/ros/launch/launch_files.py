"""What each launch file takes, and the graph that it makes of that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.ros.launch.graph import Graph, build_graph
from sim2real_inverse.ros.launch.replay_graph import replay_graph
from sim2real_inverse.ros.launch.run_settings import RunSettings, demo_settings


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise unknown("value", text, ("true", "false"))
    return text.lower() == "true"


# Each argument's reader and description. One left empty takes its default.
ARGUMENTS: dict[str, tuple[Callable[[str], Any], str]] = {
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
    "sim_time": (_flag, "Run the robot on a clock of its own. Default: false."),
    "viewer": (_flag, "Show the robot. Default: false."),
    "bag": (Path, "A bag, CSV file or run folder. With none, it says how to play one."),
    "speed": (float, "Seconds of the bag in a second. Default: 1."),
}
_FOR_A_STAND_IN = ("gap", "task", "compare", "episodes", "duration", "sim_time", "viewer")
_FOR_ANY_ROBOT = ("run_dir", "method", "model", "learn", "explore", "shadow", "role", "namespace")


@dataclass(frozen=True)
class LaunchFile:
    arguments: tuple[str, ...]
    """Those beside `robot`."""
    make_graph: Callable[..., Graph]
    about_robot: str = "The robot file."
    default_robot: str | None = None

    def graph(self, robot: str, texts: Mapping[str, str]) -> Graph:
        """From the arguments as they were typed."""
        given = {}
        for name in filter(texts.get, self.arguments):
            try:
                given[name] = ARGUMENTS[name][0](texts[name])
            except (InputError, ValueError) as error:
                raise InputError(f"{name}: {error}") from None
        return self.make_graph(robot, **given)


def _run(sim: str | None, robot: str, **given: Any) -> Graph:
    return build_graph(RunSettings(Path(robot), sim, **given))


def _replay(robot: str, bag: Path | None = None, **given: Any) -> Graph:
    return replay_graph(Path(robot), [bag] if bag else [], **given)


def _demo(robot: str, **given: Any) -> Graph:
    return build_graph(demo_settings(robot, **given))


LAUNCH_FILES = {
    "robot": LaunchFile(_FOR_ANY_ROBOT, partial(_run, None)),
    "mujoco": LaunchFile(_FOR_ANY_ROBOT + _FOR_A_STAND_IN, partial(_run, "mujoco")),
    "gazebo": LaunchFile(_FOR_ANY_ROBOT + _FOR_A_STAND_IN, partial(_run, "gazebo")),
    "replay": LaunchFile(("bag", "run_dir", "model", "speed"), _replay),
    "demo": LaunchFile(
        ("run_dir", "duration", "viewer"),
        _demo,
        "arm, quadruped, lift or camera.",
        "arm",
    ),
}
