"""What a session tells its parts, where the nodes have services and the robot's own topics."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.base_input import BaseInput, base_input
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus, Topic
from sim2real_inverse.core.explorer import Explorer
from sim2real_inverse.core.inputs import Observed
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.core.recorder import Recorder
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.messages import standard
from sim2real_inverse.policy.goals import Goal, goal_kinds
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import origin_of


@dataclass(frozen=True)
class Switches:
    learning: bool
    tries_models: bool
    exploring: bool
    recording: bool


@dataclass(frozen=True)
class Reset:
    """The robot has been placed at rest."""


@dataclass(frozen=True)
class Selection:
    policy: str


@dataclass(frozen=True)
class Approval:
    version: int
    camera: str = ""
    """For a translator."""


SELECTION = topics.json_topic("selection", Selection)
APPROVAL = topics.json_topic("approval", Approval)
SWITCHES, RESET = topics.json_topic("switches", Switches), topics.json_topic("reset", Reset)
BASE_SAMPLES = topics.rows_topic("base_samples", lambda robot: 15)
"""A row a step: stamp, arrival, wxyz, gyro, accelerometer and linear velocity."""


def _observable(robot: Robot) -> list[str]:
    return [*robot.config.inputs, *robot.config.objects]


def _encode_observed(observed: Observed, robot: Robot) -> bytes:
    number = _observable(robot).index(observed.name)
    return standard.encode_float_array(np.append([number, observed.stamp], observed.values))


def _decode_observed(raw: bytes, robot: Robot) -> Observed:
    values = standard.decode_float_array(raw)
    return Observed(_observable(robot)[int(values[0])], values[2:], float(values[1]))


OBSERVED = Topic("observed", standard.FLOAT_ARRAY, _encode_observed, _decode_observed)


def picture_topics(robot: Robot) -> dict[str, Topic[Observed]]:
    """For each camera, by its name."""
    return {name: topics.pictures(name, "observed/") for name in robot.config.cameras}


def goal_topics(robot: Robot) -> dict[str, Topic[Goal]]:
    """For each kind of goal, by its name. The first policy's is the one that is recorded."""
    return {
        name: replace(topics.goal_topic(kind), name=f"goal/{name}" if number else "goal")
        for number, (name, kind) in enumerate(goal_kinds(robot.config).items())
    }


def connect_planner(planner: Planner, bus: Bus) -> None:
    """Subscribes it to all that a session sends."""

    def on_samples(rows: Array) -> None:
        parts = rows[:, :12], rows[:, [0, 1, 12, 13, 14]]
        for sensor, samples in zip(planner.base.sensors, parts, strict=False):
            sensor.add(samples)

    bus.subscribe(BASE_SAMPLES, on_samples)
    bus.subscribe(OBSERVED, planner.observe)
    for pictures in picture_topics(planner.robot).values():
        bus.subscribe(pictures, planner.observe, newest=1)
    bus.subscribe(topics.TICKS, planner.update, newest=2)
    for kind, topic in goal_topics(planner.robot).items():
        bus.subscribe(topic, partial(planner.repertoire.offer, kind))
    bus.subscribe(
        SELECTION, bus.guarded("policy", lambda own: planner.repertoire.select(own.policy))
    )
    bus.subscribe(
        APPROVAL,
        bus.guarded("approve", lambda own: planner.models.approve(own.version, own.camera)),
    )
    bus.subscribe(RESET, lambda _: planner.reset())
    bus.subscribe(SWITCHES, lambda on: setattr(planner.models, "tries_models", on.tries_models))


def connect_explorer(explorer: Explorer, bus: Bus) -> None:
    """Likewise."""

    def on_switches(on: Switches) -> None:
        explorer.exploring, explorer.recording = on.exploring, on.recording

    bus.subscribe(SWITCHES, on_switches)
    bus.subscribe(RESET, lambda _: explorer.update(end_segment=True))


def connect_trainer(trainer: Trainer, bus: Bus) -> None:
    """Likewise."""
    bus.subscribe(SWITCHES, lambda on: setattr(trainer, "learning", on.learning))


def step_input(robot: Robot) -> BaseInput:
    """The base's sensors, as arguments of `step`."""
    return base_input(robot, "the IMU given to step", "the argument linear_velocity")


def recorder_for(robot: Robot, bus: Bus, folder: RunFolder) -> Recorder:
    """One whose segments say what they were recorded from."""
    recorder = Recorder(robot, bus, folder)
    recorder.describe_source(folder.origin | origin_of(robot))
    return recorder
