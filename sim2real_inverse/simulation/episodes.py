"""The one episode loop: a plant, and whatever controls it, with no ROS and no clock."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.inference import Belief
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.state_estimator import state_estimator
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in.sensors import Measurement
from sim2real_inverse.simulation.stand_in_session import NoTraining, StandInSession
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS, Score, episode_random, task_for


class Agent(Protocol):
    """A `StandInSession`, or a policy by itself."""

    stride: float
    """Ticks from one command to the next."""

    @property
    def has_failed(self) -> bool:
        """Whether it has given up on the policy, which counts as a fall."""

    def reset(self) -> None:
        """An episode begins."""

    def follow(self, goal: Any) -> None:
        """From the next `answer` on."""

    def observe(self, name: str, value: Array, time: float) -> None:
        """A sighting of an object."""

    def answer(self, time: float, measured: Measurement) -> Array:
        """The command for a state."""


class Step(NamedTuple):
    began: float
    measured: Measurement
    command: Array
    time: float
    """When the command had acted, which is the plant's time now."""


def play(
    robot: Robot, plant: Plant, agent: Agent, goals: Iterable[tuple[float, Any]], seconds: float
) -> Iterator[Step]:
    """From wherever the plant is. Each goal has its time. It ends early if the agent fails."""
    pending, dt, tick = deque(goals), robot.dt, 0
    agent.reset()
    for count in itertools.count(1):
        while pending and pending[0][0] <= (tick + 0.5) * dt:
            agent.follow(pending.popleft()[1])
        began, measured, later = tick * dt, plant.measure(), round(count * agent.stride)
        for sighting in plant.sightings(began):
            agent.observe(*sighting)
        command = agent.answer(began, measured)
        plant.hold(command, later - tick)
        tick = later
        yield Step(began, measured, command, tick * dt)
        if agent.has_failed or tick >= round(seconds / dt):
            return


def recording_of(robot: Robot, steps: Sequence[Step]) -> Recording:
    """What was measured and commanded in them, and what is estimated from that."""
    motion = Recording.of((step.began, *step.measured[:2], step.command) for step in steps)
    if robot.base.floats:
        felt = np.array([step.measured.specific_force for step in steps])
        motion = replace(motion, specific_force=felt)
    return state_estimator(robot).complete(motion)


@dataclass(frozen=True)
class Episode:
    error: float
    fell: bool
    seconds: float
    command_change: Array
    succeeded: bool | None = None
    """None for a task that only has an error."""
    peak_force: float = 0.0


class Episodes:
    """Of the robot's built-in task. Every agent meets the same goals and the same noise."""

    def __init__(self, robot: Robot, gap: Gap, agent: Agent, sim: str = "mujoco") -> None:
        self._robot, self._agent = robot, agent
        self._plant = make_plant(sim, robot, gap)
        self.task = task_for(robot)
        self.steps: list[Step] = []
        """Of the last episode."""
        self.on_episode: Callable[[Episode], None] = lambda episode: None

    def score(self, episodes: int, seed: int = 0) -> list[Episode]:
        """On episodes that nothing ever learns from."""
        return [self.play(True, seed, index) for index in range(episodes)]

    def practise(self, episodes: int, seed: int = 0) -> list[Episode]:
        """Like `score`, on episodes that are never used for scoring."""
        return [self.play(False, seed, index) for index in range(episodes)]

    def play(
        self, scoring: bool, seed: int, index: int, seconds: float = EPISODE_SECONDS
    ) -> Episode:
        """One episode, until its time is up or the robot falls."""
        plant, (goals, noise) = self._plant, episode_random(scoring, seed, index)
        drawn, score = self.task.draw(goals), Score(self._robot, self.task)
        plant.reset(noise, self.task.start)
        plant.arrange(self.task.objects)
        self.steps, force = [], 0.0
        for step in play(self._robot, plant, self._agent, drawn, seconds):
            self.steps.append(step)
            score.add(step.time, *plant.truth, step.command, self._agent.has_failed)
            force = max(force, plant.contact_force)
            if score.fell:
                break
        episode = Episode(
            score.error, score.fell, step.time, score.command_change, score.succeeded, force
        )
        self.on_episode(episode)
        return episode


class LearningEpisodes(Episodes):
    """For a session, which learns only where it is told to."""

    def __init__(
        self, robot: Robot, gap: Gap, session: StandInSession, sim: str = "mujoco"
    ) -> None:
        super().__init__(robot, gap, session, sim)
        self._session, self._belief = session, Belief()
        self.learned: list[Episode] = []

    def learn(self, until: float, seed: int) -> None:
        """Explores and learns until `until` seconds of robot time have been spent on it."""
        session = self._session
        session.learning = True
        while (left := until - sum(e.seconds for e in self.learned)) > self._robot.dt:
            self.learned.append(
                self.play(False, seed, len(self.learned), min(left, EPISODE_SECONDS))
            )
            if session.planner.models.inference is not None:
                self._belief = session.planner.models.inference.belief
        session.reset()
        session.learning = False

    def play(
        self, scoring: bool, seed: int, index: int, seconds: float = EPISODE_SECONDS
    ) -> Episode:
        # What a prior infers in one scoring episode is not to help it in the next.
        self._session.reset()
        if self._session.planner.models.inference is not None:
            self._session.planner.models.inference.believe(self._belief)
        return super().play(scoring, seed, index, seconds)


def record(robot: Robot, gap: Gap, seconds: float, seed: int = 0) -> list[Recording]:
    """A segment each, of the policy exploring with no model."""
    recordings: list[Recording] = []
    with (session := StandInSession(robot, NoTraining, seed)):
        episodes = LearningEpisodes(robot, gap, session)

        def keep(_: Episode) -> None:
            recording = recording_of(robot, episodes.steps)
            start = recordings[-1].time[-1] + 1.0 if recordings else 0.0
            recording = replace(recording, time=start + recording.time)
            ticks = round(robot.config.learning.segment_time / robot.dt)
            recordings.extend(recording[at : at + ticks] for at in range(0, len(recording), ticks))

        episodes.on_episode = keep
        episodes.learn(seconds, seed)
    return recordings
