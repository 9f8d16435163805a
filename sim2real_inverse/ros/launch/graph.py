"""Which processes make up a run. The launch files and the command line both start these."""

import json
import os
import random
from contextlib import ExitStack
from dataclasses import dataclass, field

from sim2real_inverse.errors import InputError
from sim2real_inverse.outputs import check_outputs
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import Record
from sim2real_inverse.ros.launch.run_settings import RunSettings, check_settings
from sim2real_inverse.ros.network.confinement import discovers_other_machines, local_environment
from sim2real_inverse.ros.network.description import load_live_robot
from sim2real_inverse.ros.network.lookups import nodes_on_the_network
from sim2real_inverse.ros.network.namespaces import (
    CONTROL,
    LEARNING,
    NAMESPACE,
    Domain,
    stand_in_prefix,
    suite_namespace,
)
from sim2real_inverse.run_folder.earlier import offer_of_model
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import REAL, origin_of, stand_in_origin
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.simulation.stand_in.gap import find_gap, load_gap
from sim2real_inverse.tools.report.run_summary import PLOT_FILE, SUMMARY_FILE

KEYBOARD = "keyboard"
_DEMO_TIMEOUT = 5.0  # s, in place of `safety.timeout`
_PRIVATE_DOMAINS = range(60, 100)
_NODES = {"all": CONTROL + LEARNING, "robot": CONTROL, "workstation": LEARNING}


@dataclass(frozen=True)
class Process:
    executable: str
    parameters: dict[str, str | bool | float]
    ends_run: bool = False
    """Whether the others stop when it exits."""
    remaps: dict[str, str] = field(default_factory=dict)

    @property
    def arguments(self) -> list[str]:
        """Its command line, after the executable."""
        # ROS reads each value as YAML, so text is quoted to stay text.
        values = (f"{k}:={json.dumps(v, ensure_ascii=False)}" for k, v in self.parameters.items())
        options = [("-p", value) for value in values]
        options += [("-r", f"{name}:={new}") for name, new in self.remaps.items()]
        return ["--ros-args", *(word for option in options for word in option)]


@dataclass(frozen=True)
class Place:
    """Where on the ROS graph a run is, which no other can be until `claims` is closed."""

    namespace: str
    prefix: str
    """Of a stand-in's topics."""
    environment: dict[str, str]
    claims: ExitStack
    remaps: dict[str, str]

    @staticmethod
    def named(namespace: str, nodes: tuple[str, ...], network: bool) -> "Place":
        """For a run, which is refused if its namespace is taken."""
        environment = {} if network else local_environment()
        seen = nodes_on_the_network() if network and discovers_other_machines() else ()
        claims = Domain.of().claim_run(namespace, nodes, seen)
        return Place(
            namespace, stand_in_prefix(namespace), environment, claims, {"__ns": namespace}
        )

    @staticmethod
    def apart(kind: str, preferred: str) -> "Place":
        """For a demo, a replay or a benchmark, which makes way for any other suite."""
        number = os.environ.get("ROS_DOMAIN_ID") or str(random.choice(_PRIVATE_DOMAINS))
        environment = local_environment() | {"ROS_DOMAIN_ID": number}
        namespace, prefix, claims = Domain.of(environment).claim_apart(kind, preferred)
        own = {} if namespace == NAMESPACE else {"/diagnostics": f"{prefix}/diagnostics"}
        return Place(namespace, prefix, environment, claims, {"__ns": namespace, **own})

    def open(
        self, folder: RunFolder, config: RobotConfig, origin: Record, urdf: str | None = None
    ) -> None:
        """The folder is then held with the namespace. If it is refused, both are let go."""
        try:
            self.claims.enter_context(folder.open(config, origin, urdf))
        except BaseException:
            self.claims.close()
            raise


@dataclass(frozen=True)
class Graph:
    folder: RunFolder
    processes: list[Process]
    """In the order in which to stop them."""
    place: Place
    notes: list[str] = field(default_factory=list)

    def describe(self) -> str:
        """Where it runs, for the user."""
        domain = Domain.of({**os.environ, **self.place.environment}).number
        within = self.place.namespace
        moved = "" if within == NAMESPACE else f"; namespace: {within}"
        return "\n".join(
            [f"run folder: {self.folder.path}{moved}; ROS domain: {domain}", *self.notes]
        )


def build_graph(settings: RunSettings) -> Graph:
    """Check all that can be checked before a process starts, then prepare the run folder."""
    robot, description = load_live_robot(settings.robot)
    check_settings(settings, robot)
    simulated = settings.sim is not None
    folder, origin = RunFolder.at(settings.run_dir, robot.config.name), _origin(settings, robot)
    folder.check(origin)
    if simulated:
        check_outputs([folder.report / SUMMARY_FILE, folder.report / PLOT_FILE])
    if ModelStore(folder.models, robot).accepted and settings.compare:
        raise InputError(f"{folder.path} holds a learned model; a comparison needs a new folder")
    network = settings.role != "all" or (robot.config.ros.network and not simulated)
    if settings.demo:
        place = Place.apart("demo", NAMESPACE)
    else:
        place = Place.named(suite_namespace(settings.namespace), _NODES[settings.role], network)
    config = _for_stand_in(robot.config, place, settings.demo) if simulated else robot.config
    config = config.changed(ros=config.ros.model_copy(update={"network": network}))
    if settings.compare:
        # Both scorings need the built-in task's goals.
        config = config.changed(gamepad=None).without_approval()
    is_fresh = not (settings.model or settings.compare or ModelStore(folder.models, robot).newest)
    notes = offer_of_model(robot, origin) if is_fresh and settings.role == "all" else []
    place.open(folder, config, origin, description)
    return Graph(folder, _processes(settings, folder, place, bool(config.cameras)), place, notes)


def _origin(settings: RunSettings, robot: Robot) -> Record:
    if settings.role == "workstation":
        # The robot's side says the rest.
        return origin_of(robot)
    if settings.sim is None:
        return origin_of(robot) | REAL
    return origin_of(robot) | stand_in_origin(robot, settings.sim, load_gap(settings.gap).digest())


def _for_stand_in(config: RobotConfig, place: Place, is_demo: bool) -> RobotConfig:
    if is_demo:
        # On a busy laptop, a stall is no reason to end a demo.
        config = config.changed(safety=config.safety.model_copy(update={"timeout": _DEMO_TIMEOUT}))
    config = config.with_standard_types()
    return config.for_stand_in(place.prefix, f"{place.namespace}/bridge/stop", with_goals=is_demo)


def _processes(
    settings: RunSettings, folder: RunFolder, place: Place, renders: bool
) -> list[Process]:
    """A stand-in that `renders` keeps its own clock, since a picture takes several ticks."""
    simulated, remaps = settings.sim is not None, place.remaps
    explore = simulated and settings.method != "direct"
    explore = explore if settings.explore is None else settings.explore
    # A comparison first scores the robot, with all of this off.
    live = not settings.compare

    def process(name: str, ends_run: bool = False, **parameters: str | bool | float) -> Process:
        shared: dict[str, str | bool | float] = {
            "robot": str(folder.robot_file),
            "simulated": simulated,
        }
        return Process(name, shared | parameters, ends_run, remaps)

    run_dir, method = str(folder.path), settings.method
    first_model = str(settings.model.absolute()) if settings.model else ""
    processes = []
    if settings.role != "workstation":
        processes += [
            process("inverse_dynamics", run_dir=run_dir, shadow=settings.shadow),
            process("guard", run_dir=run_dir),
            process("sim_policy", method=method),
        ]
    if settings.role != "robot":
        learn, remote = settings.learn and live, settings.role == "workstation"
        processes += [
            process(
                "explorer", run_dir=run_dir, explore=explore and live, record=live, remote=remote
            ),
            process("trainer", run_dir=run_dir, learn=learn, method=method, model=first_model),
        ]
    processes += [process(KEYBOARD)] * settings.keyboard
    if not simulated:
        return processes
    gap = str(find_gap(settings.gap)) if settings.gap else ""
    processes += [
        process(
            f"{settings.sim}_bridge",
            True,
            gap=gap,
            sim_time=settings.sim_time or renders,
            viewer=settings.viewer,
        ),
        process(
            "task_runner",
            True,
            run_dir=run_dir,
            task=settings.task,
            start=not settings.keyboard,
            compare=settings.compare,
            episodes=settings.episodes,
            duration=round(float(settings.duration), 3),
            explore=explore,
        ),
    ]
    return processes
