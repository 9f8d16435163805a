"""Trying a model in simulation, by the task's error, before it touches a robot that walks.

To move as in the simulator is not always best: a load may crouch a robot, and so steady it. So the
policy walks in twins drawn from the fit's uncertainty, under each share of an ideal correction.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.policy.goal_errors import VelocityError
from sim2real_inverse.policy.goals import goal_name
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.dynamics import converged
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_GAINS = (1.0, 0.5, 0.0)
_STARTS, _GOALS = 10, 3  # Recorded states to start from, and goals after each.
_SETTLING, _GOAL_TIME = 0.4, 2.0  # s
_SLOWEST = np.array([0.5, 0.25, 0.5])  # m/s, m/s and rad/s, within any walking policy's range
_MARGIN = 0.99  # Of direct's error, which a correction has to be below.
_WITHHOLDING = 0.04  # Of the error, by which prediction alone has to beat the whole correction.
_KEPT = 0.6  # The weight of earlier rehearsals.
_PLAIN_GAIN = 1.5  # Times the corrected error that direct has, which settles it after two starts.
_FALLEN = math.radians(60)


class Rehearsed(NamedTuple):
    gain: float
    """The share of the correction that did best."""
    helps: bool
    """Whether that did better than the policy's own commands."""
    figures: dict[str, float] = {}
    """For a model's file: the task's mean error under that share, and with no correction."""


class _Scene(NamedTuple):
    recording: Recording
    goals: Array
    twin: Twin


class Rehearsal:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._period = math.ceil(robot.config.rate / robot.config.required_policy.rate - 1e-6)
        self._count, self._errors = 0, np.zeros(len(_GAINS) + 1)

    def __call__(
        self, model: InverseModel, recordings: Sequence[Recording], seed: int
    ) -> Rehearsed:
        """One rehearsal is a few percent off by chance, so the earlier ones count too."""
        self._count += 1
        # Other gains are another policy's, from whose poses this one was never meant to begin.
        recordings = [own for own in recordings if own.gains is None] or recordings
        scenes = self._scenes(model, recordings, np.random.default_rng([seed, self._count]))
        direct, whole = [], []
        for scene in scenes:
            direct.append(self._error(scene, model.sensors, None))
            whole.append(self._error(scene, None, 1.0))
            if len(whole) == 2 and sum(direct) > _PLAIN_GAIN * sum(whole):
                return Rehearsed(1.0, True, _figures(fmean(whole), fmean(direct)))
        partial = [sum(self._error(scene, None, gain) for scene in scenes) for gain in _GAINS[1:]]
        self._errors = _KEPT * self._errors + np.array([sum(whole), *partial, sum(direct)])
        best = int(np.argmin(self._errors[:-1] * (1 + _WITHHOLDING * (1 - np.array(_GAINS)))))
        figures = _figures([sum(whole), *partial][best] / len(scenes), fmean(direct))
        return Rehearsed(
            _GAINS[best], bool(self._errors[best] < _MARGIN * self._errors[-1]), figures
        )

    def _scenes(
        self, model: InverseModel, recordings: Sequence[Recording], random: np.random.Generator
    ) -> list[_Scene]:
        """On the ground, and at up to the speeds, that the robot has met."""
        parameters, frame = TwinParameters.of(self._robot, model.twin), self._robot.base.frame()
        means = [
            np.mean([*map(frame.measure, r.qpos[::10], r.qvel[::10])], axis=0) for r in recordings
        ]
        fastest = np.max([_SLOWEST, *(np.abs([*v[:2], w[2]]) for v, w, _ in means)], axis=0)
        fitted, spread = (
            parameters.pack(twin) for twin in (model.twin, model.uncertainty or model.twin)
        )
        scenes = []
        for index in random.integers(len(recordings), size=_STARTS):
            drawn = np.clip(random.normal(fitted, spread), parameters.lower, parameters.upper)
            goals = np.clip(
                random.uniform(-1, 1, (1 + _GOALS, 3)) * fastest, *command_range(self._robot)
            )
            scenes.append(_Scene(recordings[index], goals, parameters.unpack(drawn)))
        return scenes

    def _error(self, scene: _Scene, sensors: SensorErrors | None, gain: float | None) -> float:
        """RMS. With no `gain` nothing is corrected, and the policy reads wrong `sensors`."""
        robot, twin = self._robot, scene.twin
        late = round((twin.delay + twin.lag) / robot.dt)
        if gain is not None:
            parameters = TwinParameters.of(robot, twin)
            own = parameters.pack(twin)
            twin = parameters.unpack(own + gain * (parameters.prior_mean - own))
        model = twin.build(robot)
        ground, data = robot.base.ground_in(model), mujoco.MjData(model)
        data.qpos[:], data.qvel[:], relief = scene.recording.placed(ground, -1)
        data.ctrl[:] = scene.recording.command[-1]
        plane = relief and relief._replace(heights=0 * relief.heights)
        with ground.laid(plane), converged(model):
            squares = list(self._walk(model, data, scene.goals, late, gain is not None, sensors))
        return math.sqrt(fmean(squares))

    def _walk(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        goals: Array,
        late: int,
        predicts: bool,
        sensors: SensorErrors | None,
    ) -> Iterator[float]:
        """Squared errors. Prediction hides a delay from the policy, but not from a new goal."""
        robot, policy, period = self._robot, self._policy, self._period
        error, (waits, within) = VelocityError(robot), divmod(0 if predicts else late, period)
        sent = deque([data.ctrl.copy()] * (waits + 1), maxlen=waits + 2)
        wrong = sensors and sensors.with_angles(-sensors.angles)
        offset = 0.0 if sensors is None else sensors.zero_offset * robot.drives.servos
        policy.reset(data.qpos)
        for index, goal in enumerate(goals):
            policy.follow(goal, data.time)
            steps = round((_GOAL_TIME if index else _SETTLING) / period / robot.dt)
            if index and predicts:
                yield error(goal, data.qpos, data.qvel) ** 2 * late / period
            for _ in range(steps):
                seen = Recording(np.zeros(1), data.qpos[None], data.qvel[None], data.ctrl[None])
                seen = wrong.mend(robot, seen) if wrong else seen
                command = policy.act(data.time, seen.qpos[0], seen.qvel[0])
                sent.append(robot.limits.clip(np.nan_to_num(command)) - offset)
                for data.ctrl[:], ticks in ((sent[0], within), (sent[1], period - within)):
                    mujoco.mj_step(model, data, ticks * robot.substeps)
                if robot.base.tilt(data.qpos) > _FALLEN:
                    yield from [1.0] * steps
                    return
                if index:
                    yield error(goal, data.qpos, data.qvel) ** 2


def _figures(error: float, direct_error: float) -> dict[str, float]:
    return {"rehearsed_error": error, "rehearsed_direct_error": direct_error}


def rehearsal_for(robot: Robot) -> Rehearsal | None:
    """None where the simulator's own motion is the best that the goal allows, or is the goal."""
    config = robot.config.policy
    if config is None or not robot.base.ground.feet or goal_name(config) != "velocity":
        return None
    if robot.config.cameras:
        # It has no pictures to show the policy. The probation still stands.
        return None
    try:
        return Rehearsal(robot, load_policy(robot))
    except InputError:
        # A trainer on another machine may lack the policy's package. The probation still stands.
        return None
