"""What a run is asked to do, and whether that can be done."""

import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim2real_inverse.control.plan import METHODS
from sim2real_inverse.drivers.loading import require_gains
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.loading import load_policies
from sim2real_inverse.resources import built_in_robot
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.ros.launch.terminal import has_terminal
from sim2real_inverse.run_folder.translators import open_learned
from sim2real_inverse.simulation.stand_in.engines import SIMULATORS, check_simulator, make_plant
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.simulation.tasks import task_for

ROLES = ("all", "robot", "workstation")
# A stall of the machine would trip a robot that walks in wall time.
_DEMOS: dict[str, dict[str, Any]] = {
    "arm": {"gap": "arm/moderate"},
    "quadruped": {"gap": "demo/quadruped", "sim_time": True, "episodes": 4},
    "lift": {"gap": "demo/lift", "episodes": 20},
    "camera": {"gap": "demo/camera", "episodes": 20, "duration": 70.0},
}
_DEMO_SECONDS = 45.0  # s of learning, which is enough for any but a camera


@dataclass(frozen=True)
class RunSettings:
    robot: Path
    sim: str | None = None
    gap: str | None = None
    method: str = "inverse"
    run_dir: Path | None = None
    model: Path | None = None
    learn: bool = True
    explore: bool | None = None
    """Default: only with a simulator."""
    task: bool = True
    compare: bool = False
    episodes: int = 2
    duration: float = 0.0
    sim_time: bool = False
    viewer: bool = False
    keyboard: bool = False
    shadow: bool = False
    role: str = "all"
    namespace: str = ""
    """Goes before `/sim2real`."""
    demo: bool = False
    """Keep away from any real robot's topics and domain."""


def demo_settings(
    robot: str,
    run_dir: Path | None = None,
    duration: float | None = None,
    viewer: bool = False,
    sim: str = "mujoco",
    sim_time: bool = False,
) -> RunSettings:
    """For a built-in robot, by its name."""
    if robot not in _DEMOS:
        raise unknown("demo", robot, _DEMOS)
    given: dict[str, Any] = {} if duration is None else {"duration": duration}
    return RunSettings(
        robot=built_in_robot(robot),
        sim=sim,
        run_dir=run_dir,
        compare=True,
        viewer=viewer,
        demo=True,
        **{"duration": _DEMO_SECONDS, "sim_time": sim_time, **_DEMOS[robot], **given},
    )


def check_settings(settings: RunSettings, robot: Robot) -> None:
    """Raises for all that would stop a node, before any starts."""
    if settings.method not in METHODS:
        raise unknown("method", settings.method, METHODS)
    if not 0 <= settings.duration < math.inf:
        raise InputError(f"the duration is a number of seconds, not {settings.duration}")
    if settings.episodes < 1:
        raise InputError(f"episodes must be 1 or more, not {settings.episodes}")
    _check_role(settings)
    load_policies(robots_by_policy(robot))
    require_gains(robot)
    robot.base.check_sensors()
    if settings.model is not None:
        open_learned(settings.model, robot)
    if settings.sim is None:
        for option in ("gap", "compare", "duration", "sim_time", "viewer"):
            if getattr(settings, option):
                raise InputError(f"--{option.replace('_', '-')} needs --sim {SIMULATORS[0]}")
        if settings.role != "workstation" and not settings.shadow:
            robot.config.require_stop_service()
        return
    check_simulator(settings.sim, robot)
    make_plant("mujoco", robot, load_gap(settings.gap))
    if settings.task:
        task_for(robot)
    if settings.compare and not (settings.duration and settings.task and settings.learn):
        raise InputError("a comparison needs learning, the built-in task and a --duration")
    if settings.compare and settings.model:
        raise InputError("a comparison starts from no model; leave out --model")
    if settings.viewer:
        require_display()


def _check_role(settings: RunSettings) -> None:
    if settings.role not in ROLES:
        raise unknown("role", settings.role, ROLES)
    if settings.compare and (settings.shadow or settings.role != "all"):
        raise InputError("a comparison needs every node, commanding; leave out --shadow and --role")
    if settings.keyboard and settings.compare:
        raise InputError("a comparison has no operator; leave out --keyboard")
    if settings.keyboard and not has_terminal():
        raise InputError("--keyboard needs a terminal")
    if settings.role == "workstation" and (settings.sim or settings.shadow or settings.duration):
        raise InputError("--sim, --shadow and --duration belong to the role robot")
    if settings.role == "robot" and (settings.model or settings.explore or not settings.learn):
        raise InputError("--model, --explore and --no-learn belong to the role workstation")


def require_display() -> None:
    """Raises where no window can be opened."""
    if sys.platform == "linux" and not (os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
        raise InputError("the viewer needs a display, and DISPLAY is not set")
