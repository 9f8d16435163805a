"""A second of motion from each of many random robots, with each one's true twin."""

from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Exploration
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.prior_network import MOST_WINDOWS, STRIDE, WindowReader
from sim2real_inverse.inverse_model.terms import COMMAND_MEMORY
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.episodes import Step, play, recording_of
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import task_for

# Some robots are just as their simulator says, and most are so in some respect.
_NO_GAP, _AS_USUAL = 0.08, 0.25
# The share of examples that begin in mid-motion, and up to how many s in.
_LATE_SHARE, _LATEST_START = 0.35, 3.0
# The shares with no goal, with exploration, and with no correction.
_IDLE_SHARE, _EXPLORING_SHARE, _DIRECT_SHARE = 0.1, 0.3, 0.45

Example = tuple[Array, Array, int, Array]


def random_gap(randomiser: Randomiser, random: np.random.Generator) -> Gap:
    """One in which some of the parameters, or all, are as usual."""
    values = randomiser.draw(random)
    usual_share = 1.0 if random.random() < _NO_GAP else _AS_USUAL
    for name, (least, most) in randomiser.spans.items():
        if random.random() < usual_share:
            values[name] = np.clip(randomiser.usual[name], least, most)
    return randomiser.gap(values, random)


class Examples(NamedTuple):
    """A row for each robot, and in it one for each window. A fall leaves fewer windows."""

    own: Array
    shared: Array
    windows: Array
    values: Array


class _Unwatched(Planner):
    """A prior has to have seen the robots that would trip, and watching is costly."""

    def watch(self, ticks: Ticks, qpos: Array) -> str:
        return ""


class ExampleMaker:
    """Most robots run under a twin that is partly right, as they will under the prior. If it were
    wholly right, the network would read its answer from the commands, and confirm its mistakes."""

    def __init__(self, robot: Robot, ranges: Ranges) -> None:
        self._robot, self._randomiser = robot, Randomiser(robot, ranges)
        self._session = StandInSession(robot.with_parts(observer=False), planner=_Unwatched)
        self._task = task_for(robot)
        self._read, self._parameters = WindowReader(robot), TwinParameters(robot)
        self._stride = max(1, round(STRIDE / robot.dt))
        self._version = 0

    def __call__(self, random: np.random.Generator, count: int) -> list[Example]:
        examples, length = [], self._read.ticks
        for _ in range(count):
            gap = random_gap(self._randomiser, random)
            plant = make_plant("mujoco", self._robot, gap)
            plant.reset(random)
            values = self._values(gap, plant.model)
            ticks = self._move(plant, self._guess(values, random), random)
            if len(ticks) >= length:
                motion = recording_of(self._robot, ticks)
                starts = range(0, len(motion) - length + 1, self._stride)
                windows = [self._read(motion[at : at + length]) for at in starts]
                padded = windows + windows[-1:] * (MOST_WINDOWS - len(windows))
                own, shared = (np.array(part, np.float32) for part in zip(*padded, strict=True))
                if np.isfinite(own).all() and np.isfinite(shared).all():
                    examples.append((own, shared, len(windows), values))
        return examples

    def _move(
        self, plant: Plant, twin: InverseModel | None, random: np.random.Generator
    ) -> list[Step]:
        """The ticks that the windows cover, up to a fall."""
        robot, session, dt, ticks = self._robot, self._session, self._robot.dt, []
        goals = self._task.draw(random) if random.random() > _IDLE_SHARE else []
        first = round(random.uniform(0, _LATEST_START) / dt) * (random.random() < _LATE_SHARE)
        explores, exploration = (
            random.random() < _EXPLORING_SHARE,
            Exploration(robot, int(random.integers(2**31))),
        )
        session.planner.gate.accepted.clear()
        seconds = dt * (first + self._read.ticks + (MOST_WINDOWS - 1) * self._stride)
        for tick, step in enumerate(play(robot, plant, session, goals, seconds), start=1):
            if tick > first:
                ticks.append(step)
            if twin is not None and tick == max(first - self._read.ticks, self._read.ticks):
                session.use(twin)
            if tick % self._stride == 0:
                if self._task.fallen(plant.data.qpos):
                    break
                session.machine.exploration = exploration.update(
                    session.planner.history.recent.time[-1], explores, None
                )
        return ticks

    def _guess(self, values: Array, random: np.random.Generator) -> InverseModel | None:
        if random.random() < _DIRECT_SHARE:
            return None
        parameters, robot = self._parameters, self._robot
        other = random_gap(self._randomiser, random)
        wrong = self._values(other, other.build(robot, robot))
        guess = values + random.uniform(-0.2, 0.8) * (wrong - values)
        twin = parameters.unpack(np.clip(guess, parameters.lower, parameters.upper))
        self._version += 1
        # A prior's twin does not overdrive a lag.
        twin = twin.changed(delay=min(twin.delay + twin.lag, COMMAND_MEMORY / 2), lag=0.0)
        return InverseModel(self._version, twin, trusted=True)

    def _values(self, gap: Gap, model: mujoco.MjModel) -> Array:
        source, bodies = self._robot.model, self._robot.payload_bodies
        mass = model.body_mass[bodies]
        twin = (
            gap.twin(self._robot)
            .for_bodies(bodies)
            .changed(
                added_mass=mass - source.body_mass[bodies],
                added_moment=mass[:, None] * (model.body_ipos[bodies] - source.body_ipos[bodies]),
            )
        )
        return self._parameters.pack(twin)


def make_examples(robot: Robot, ranges: Ranges, seed: list[int], count: int) -> list[Example]:
    """One job's share. A robot that falls at once gives none."""
    return ExampleMaker(robot, ranges)(np.random.default_rng(seed), count)
