"""What a stand-in robot is asked to do, and how it is scored."""

import math
from typing import Protocol

import numpy as np
from numpy.random import Generator

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.policy.goal_errors import MotionError, is_among_objects, pose_within
from sim2real_inverse.policy.goals import Goal, goal_name
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.reference import reference_of
from sim2real_inverse.policy.spline import Spline
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.schema.policy import ReachConfig
from sim2real_inverse.simulation.falls import Falls
from sim2real_inverse.simulation.object_task import ObjectDistance, scattered
from sim2real_inverse.simulation.stand_in.sensors import Measurement

EPISODE_SECONDS = 5.0  # s
UNSCORED_SECONDS = 0.3  # s at an episode's start, which show the reset and not the method
_FASTEST_SWING = 3.0  # rad/s
_COMMANDS = np.array([[-0.8, -0.4, -0.8], [1.0, 0.4, 0.8]])
_FIRST_FRAMES = 0.2  # s
_LONGEST_MOTION = 120.0  # s of one, in an episode that plays it from its start
_CHUNK_TIME = 1.0  # s, of which half has passed when the next comes, as ACT is usually served
_LAST_LOOK = 0.1  # s at an episode's end, over which an object's distance is taken
_TOLERANCE = 0.03  # m
_STANDING_OFF = 2.0  # s
_REDRAW = 2.5  # s, so that each episode has a change of goal


def episode_random(scoring: bool, seed: int, episode: int) -> tuple[Generator, Generator]:
    """Generators for an episode's task and its noise. Learning never draws a scoring episode."""
    task, noise = (np.random.default_rng([int(scoring), seed, episode, use]) for use in range(2))
    return task, noise


class Task(Protocol):
    unit: str
    recovery: float
    """Seconds from the end of an episode until the robot is ready for the next, unaided. Infinite
    where it has to be put back."""
    seconds: float = EPISODE_SECONDS
    start: Measurement | None = None
    """The state in which the drawn episode begins. Default: at rest at home."""
    objects: ObjectStates = {}
    """Where it has the objects begin. Default: where they are."""
    scored_from: float = UNSCORED_SECONDS
    tolerance: float | None = None
    """The largest error of a success, for a task that has such a thing."""

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        """Begin an episode: its goals, each with its time from the start."""

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        """Of the true state, at a time from the episode's start."""

    def fallen(self, qpos: Array) -> bool:
        """Whether the episode is lost. Only a robot that walks can fall."""
        return False


class TrackingTask(Task):
    """Each joint follows two slow cosines from home, and then comes back."""

    unit = "rad"
    recovery = 1.5

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        # The two terms reach four times their amplitude.
        room = np.minimum(robot.limits.upper - robot.home, robot.home - robot.limits.lower)
        self._largest = np.minimum(0.3, room / 4.2)
        # And twice their amplitude times their frequency, which the robot would else refuse.
        self._largest = np.minimum(self._largest, robot.limits.velocity / (2 * _FASTEST_SWING))

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        robot = self._robot
        self._amplitude = random.uniform(-1, 1, (2, robot.size)) * self._largest
        self._frequency = random.uniform(0.8, _FASTEST_SWING, (2, robot.size))
        times = np.arange(0, EPISODE_SECONDS + 0.25, 0.1)
        phase = self._frequency * times[:, None, None]
        swing = [
            robot.home + (self._amplitude * (1 - np.cos(phase))).sum(axis=1),
            (self._amplitude * self._frequency * np.sin(phase)).sum(axis=1),
            (self._amplitude * self._frequency**2 * np.cos(phase)).sum(axis=1),
        ]
        rest = [robot.home, np.zeros(robot.size), np.zeros(robot.size)]
        knots = [np.vstack(rows) for rows in zip(swing, rest, strict=True)]
        end = EPISODE_SECONDS + self.recovery
        return [(0.0, Trajectory(np.append(times, end), *knots))]

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        swing = (self._amplitude * (1 - np.cos(self._frequency * time))).sum(axis=0)
        error = qpos[self._robot.qpos_index] - self._robot.home - swing
        return float(error @ error) / len(error)


class ChunkedTask(TrackingTask):
    """The same swings, as a policy elsewhere would send them. The error is the distance from the
    simulator's motion under those chunks."""

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._simulator = Rollout(robot, load_policy(robot))

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        ((_, swings),), robot = super().draw(random), self._robot
        assert isinstance(swings, Trajectory)
        path = Spline.holding(robot.home).replaced_by(swings, robot.joints, 0.0)
        times = np.arange(0, _CHUNK_TIME, 1 / robot.config.required_policy.rate)
        goals: list[tuple[float, Goal]] = [
            (start, Trajectory(times, np.array([path.sample(start + time)[0] for time in times])))
            for start in np.arange(0, swings.times[-1] - _CHUNK_TIME / 2, _CHUNK_TIME / 2).tolist()
        ]
        self._simulator.reset()
        self._simulated = self._simulator.run(goals, EPISODE_SECONDS).qpos
        return goals

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        return _from_simulated(self._robot, self._simulated, time, qpos)


class VelocityTask(Task):
    """Walk at a velocity that is redrawn every 2.5 s."""

    unit = "m/s"
    recovery = 0.0

    def __init__(self, robot: Robot, site: str | None) -> None:
        self._frame = robot.base.frame(site)
        self._falls = Falls(robot)
        self._least, self._most = np.clip(_COMMANDS, *command_range(robot))

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        count = math.ceil(EPISODE_SECONDS / _REDRAW)
        self._commands = random.uniform(self._least, self._most, (count, 3))
        return [(index * _REDRAW, command) for index, command in enumerate(self._commands)]

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        x, y, turn = self._commands[min(int(time / _REDRAW), len(self._commands) - 1)]
        linear, angular, _ = self._frame.measure(qpos, qvel)
        return float((linear[0] - x) ** 2 + (linear[1] - y) ** 2 + 0.25 * (angular[2] - turn) ** 2)

    def fallen(self, qpos: Array) -> bool:
        return self._falls(qpos)


class MotionTask(Task):
    """A stretch of the reference motion, from its own state. A robot that cannot be put into that
    plays it from the start."""

    unit = "rad"
    recovery = math.inf

    def __init__(self, robot: Robot, from_start: bool) -> None:
        self._reference = reference = reference_of(robot, robot.config.required_policy)
        self._error, self._falls = MotionError(robot, reference), Falls(robot, reference.qpos)
        self._ground, self._from_start = robot.base.ground, from_start
        self.seconds = min(reference.duration, _LONGEST_MOTION) if from_start else EPISODE_SECONDS

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        latest = 0.0 if self._from_start else max(0.0, self._reference.duration - self.seconds)
        self._begins = random.uniform(0.0, latest, 1)
        qpos, qvel = self._reference.at(self._begins[0])
        # A motion's first frames often jump, and a robot is started at rest.
        self.start = Measurement(self._ground.place(qpos), qvel * (self._begins[0] > _FIRST_FRAMES))
        return [(0.0, self._begins)]

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        return self._error(self._begins + time, qpos, qvel) ** 2

    def fallen(self, qpos: Array) -> bool:
        return self._falls(qpos)


class SimulatedTask(Task):
    """The error is the distance from the simulated motion. A pose goal is redrawn every 2.5 s, and
    a policy with no `reach` gets no goal."""

    unit = "rad"
    recovery = 0.0

    def __init__(self, robot: Robot, reach: ReachConfig | None, continuous: bool) -> None:
        self._robot, self._reach, self._continuous = robot, reach, continuous
        self._simulator, self._falls = Rollout(robot, load_policy(robot)), Falls(robot)

    def fallen(self, qpos: Array) -> bool:
        return self._falls(qpos)

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        goals: list[tuple[float, Goal]] = []
        if self._reach is not None:
            starts = np.arange(0, EPISODE_SECONDS, _REDRAW).tolist()
            goals = [(start, pose_within(self._reach, random.random(6))) for start in starts]
        if not self._continuous:
            self._simulator.reset()
        self._simulated = self._simulator.run(goals, EPISODE_SECONDS).qpos
        return goals

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        return _from_simulated(self._robot, self._simulated, time, qpos)


class ObjectTask(Task):
    """Bring an object to a pose goal. The error is its distance from there at the end."""

    unit = "m"
    recovery = 0.0
    scored_from = EPISODE_SECONDS - _LAST_LOOK

    def __init__(self, robot: Robot, reach: ReachConfig) -> None:
        self._robot, self._reach, self._distance = robot, reach, ObjectDistance(robot, reach)
        self.tolerance = reach.tolerance or _TOLERANCE

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        self._goal = pose_within(self._reach, random.random(6))
        self.objects = scattered(self._robot, random)
        return [(0.0, self._goal)]

    def squared_error(self, time: float, qpos: Array, qvel: Array) -> float:
        return self._distance(self._goal, qpos) ** 2


class ApproachTask(ObjectTask):
    """Goals are in an object's frame. Stand off at `reach.upper`, then come to `reach.lower`."""

    def draw(self, random: Generator) -> list[tuple[float, Goal]]:
        self._goal = pose_within(self._reach, np.zeros(6))
        self.objects = scattered(self._robot, random)
        return [(0.0, pose_within(self._reach, np.ones(6))), (_STANDING_OFF, self._goal)]


def _from_simulated(robot: Robot, simulated: Array, time: float, qpos: Array) -> float:
    row = min(round(time / robot.dt), len(simulated)) - 1
    joints = robot.qpos_index[~robot.wheels]
    return float(np.mean((qpos[joints] - simulated[row, joints]) ** 2))


def walks(robot: Robot) -> bool:
    """Whether it is a floating base whose policy follows a velocity command."""
    return robot.base.floats and goal_name(robot.config.required_policy) == "velocity"


def task_for(robot: Robot, continuous: bool = False) -> Task:
    """`continuous` episodes follow each other with no reset."""
    policy = robot.config.required_policy
    if policy.type == "computed_torque":
        return TrackingTask(robot)
    if policy.type == "remote":
        return ChunkedTask(robot)
    if walks(robot):
        return VelocityTask(robot, policy.base_site)
    if goal_name(policy) == "pose" and policy.reach is not None:
        if is_among_objects(robot, policy.reach):
            is_approach = scene_of(robot).object_at(policy.reach.frame, "policy.reach.frame")
            return (ApproachTask if is_approach else ObjectTask)(robot, policy.reach)
        return SimulatedTask(robot, policy.reach, continuous)
    if goal_name(policy) == "motion":
        return MotionTask(robot, continuous)
    if goal_name(policy) == "none" and not continuous:
        return SimulatedTask(robot, None, False)
    raise InputError(
        "there is no built-in task for this robot: it needs the policy computed_torque or remote, a"
        " floating base under velocity commands, a reference motion, or pose goals and policy.reach"
    )


class Score:
    """One episode's error and chatter, tick by tick."""

    def __init__(self, robot: Robot, task: Task) -> None:
        self._task = task
        self._squares = 0.0
        self._change = np.zeros(robot.size)
        self._ticks = self._scored = 0
        self._last: Array | None = None
        self.fell = False

    def add(
        self, time: float, qpos: Array, qvel: Array, command: Array, has_failed: bool = False
    ) -> None:
        """The plant's true state after a command. A fault counts as a fall."""
        self.fell = has_failed or self._task.fallen(qpos)
        last, self._last = self._last, command
        # An early fall still has to count for something.
        if time >= self._task.scored_from or self.fell:
            self._squares += self._task.squared_error(time, qpos, qvel)
            self._scored += 1
        if time >= UNSCORED_SECONDS or self.fell:
            self._change += 0.0 if last is None else np.abs(command - last)
            self._ticks += 1

    @property
    def error(self) -> float:
        """RMS, in the task's unit."""
        return math.sqrt(self._squares / max(1, self._scored))

    @property
    def succeeded(self) -> bool | None:
        """None for a task that only has an error."""
        if (tolerance := self._task.tolerance) is None:
            return None
        return self._scored > 0 and not self.fell and self.error <= tolerance

    @property
    def command_change(self) -> Array:
        """Each joint's mean change of command from tick to tick."""
        return self._change / max(1, self._ticks)
