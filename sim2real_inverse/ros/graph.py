"""Which processes make up a run. The launch files and the command line both start these."""

import json
import os
import random
from dataclasses import dataclass, field

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.run_folder import RunFolder
from sim2real_inverse.learning.store import ModelStore
from sim2real_inverse.robot.config import RobotConfig
from sim2real_inverse.robot.fields import ros_name
from sim2real_inverse.ros.description import load_live_robot
from sim2real_inverse.ros.run_settings import RunSettings, check_settings
from sim2real_inverse.simulation.gap import find_gap

_DEMO_NAMESPACE = "/sim2real_demo"
_DEMO_TIMEOUT = 5.0
_PRIVATE_DOMAINS = range(60, 100)


@dataclass(frozen=True)
class Process:
    executable: str
    parameters: dict[str, str | bool | float]
    ends_run: bool = False
    """Whether the others stop when it exits."""
    remaps: dict[str, str] = field(default_factory=dict)

    @property
    def arguments(self) -> list[str]:
        # ROS reads each value as YAML, so text is quoted to stay text.
        values = (f"{k}:={json.dumps(v, ensure_ascii=False)}" for k, v in self.parameters.items())
        options = [("-p", value) for value in values]
        options += [("-r", f"{name}:={new}") for name, new in self.remaps.items()]
        return ["--ros-args", *(word for option in options for word in option)]


@dataclass(frozen=True)
class Graph:
    folder: RunFolder
    processes: list[Process]
    """In the order in which to stop them."""
    environment: dict[str, str] = field(default_factory=dict)

    def describe(self) -> str:
        domain = self.environment.get("ROS_DOMAIN_ID") or os.environ.get("ROS_DOMAIN_ID") or "0"
        return f"run folder: {self.folder.path}; ROS domain: {domain}"


def build_graph(settings: RunSettings) -> Graph:
    """Check all that can be checked before a process starts, then prepare the run folder."""
    robot, description = load_live_robot(settings.robot)
    check_settings(settings, robot)
    config = _for_demo(robot.config) if settings.demo else robot.config
    simulated = settings.sim is not None
    if simulated:
        config = config.changed(ros=config.ros.with_standard_types())
    remaps = {"__ns": suite_namespace(settings.namespace)} if settings.namespace else {}
    folder = RunFolder.prepare(settings.run_dir, config, simulated, description)
    if ModelStore(folder.models, robot).accepted and settings.compare:
        raise InputError(f"{folder.path} holds a learned model; a comparison needs a new folder")
    explore = simulated and settings.method != "direct"
    explore = explore if settings.explore is None else settings.explore
    # A comparison first scores the robot, with all of this off.
    live = not settings.compare

    def process(name: str, ends_run: bool = False, **parameters: str | bool | float) -> Process:
        return Process(name, {"robot": str(folder.robot_file), **parameters}, ends_run, remaps)

    run_dir, method = str(folder.path), settings.method
    first_model = str(settings.model.absolute()) if settings.model else ""
    processes = []
    if settings.role != "workstation":
        processes += [
            process(
                "inverse_dynamics", run_dir=run_dir, simulated=simulated, shadow=settings.shadow
            ),
            process("guard", run_dir=run_dir, simulated=simulated),
            process("sim_policy", method=method),
        ]
    if settings.role != "robot":
        learn = settings.learn and live
        processes += [
            process("explorer", run_dir=run_dir, explore=explore and live, record=live),
            process("trainer", run_dir=run_dir, learn=learn, method=method, model=first_model),
        ]
    if not simulated or settings.role == "workstation":
        return Graph(folder, processes)
    gap = str(find_gap(settings.gap)) if settings.gap else ""
    processes += [
        process(
            f"{settings.sim}_bridge",
            True,
            gap=gap,
            sim_time=settings.sim_time,
            viewer=settings.viewer,
        ),
        process(
            "task_runner",
            True,
            run_dir=run_dir,
            task=settings.task,
            compare=settings.compare,
            episodes=settings.episodes,
            duration=round(float(settings.duration), 3),
            explore=explore,
        ),
    ]
    if settings.role == "robot":
        # The workstation has to find it.
        return Graph(folder, processes)
    return Graph(folder, processes, private_environment(own_domain=settings.demo))


def private_environment(own_domain: bool) -> dict[str, str]:
    """Keeps a simulated run's traffic on this machine."""
    environment = {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "GZ_IP": "127.0.0.1",
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"
    if own_domain and not os.environ.get("ROS_DOMAIN_ID"):
        environment["ROS_DOMAIN_ID"] = str(random.choice(_PRIVATE_DOMAINS))
    return environment


def suite_namespace(given: str) -> str:
    try:
        return (given and ros_name(given)) + "/sim2real"
    except ValueError as error:
        raise InputError(f"--namespace: {error}") from None


def kept_apart(config: RobotConfig) -> RobotConfig:
    """The same robot, on topics that no real one uses."""
    return config.changed(ros=config.ros.moved_under(_DEMO_NAMESPACE))


def _for_demo(config: RobotConfig) -> RobotConfig:
    # On a busy laptop, a stall is no reason to end a demo.
    safety = config.safety.model_copy(update={"timeout": _DEMO_TIMEOUT})
    return kept_apart(config.model_copy(update={"safety": safety}))
