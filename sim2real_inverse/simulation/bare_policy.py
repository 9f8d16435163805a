"""A policy by itself on a stand-in."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.objects.tracking import object_tracking
from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.state_estimator import velocity_estimator
from sim2real_inverse.simulation.stand_in.sensors import Measurement
from sim2real_inverse.vision.pictures import Resampler, as_floats

Show = Callable[[Array], Array]
"""From a stored picture to what the policy gets."""


class BarePolicy:
    """An `Agent` with no planner, which acts at the policy's rate and so is many times quicker."""

    has_failed = False

    def __init__(self, robot: Robot, show: Show = as_floats) -> None:
        self._show, self._resamplers = (
            show,
            {name: Resampler(robot, name) for name in robot.config.cameras},
        )
        self._robot, self._policy, self._source = robot, load_policy(robot), Dynamics(robot)
        self._rate = robot.config.required_policy.rate
        self.stride = self._policy.adjusts_every or robot.config.rate / self._rate

    def reset(self) -> None:
        self._policy.reset(self._robot.home_qpos)
        self._shown: dict[str, Array] = {}
        self.pictures: list[tuple[float, Array]] = []
        """Of this episode, each with its time."""
        self._estimator, self._goal = velocity_estimator(self._robot), None
        self._sent = self._robot.drives.choose(self._robot.home, 0.0)
        self._steps, self._objects = (
            Metronome(self._rate, self.stride * self._robot.dt),
            object_tracking(self._robot),
        )

    def observe(self, name: str, value: Array, time: float) -> None:
        if name in self._resamplers:
            self.pictures.append((time, self._resamplers[name](value)))
            self._shown = self._shown | {name: self._show(self.pictures[-1][1])}
            self._policy.observe(self._shown)
        else:
            self._objects.add(name, value, time)

    def follow(self, goal: Any) -> None:
        self._goal = goal

    def answer(self, time: float, measured: Measurement) -> Array:
        robot, (qpos, qvel, _) = self._robot, measured.estimated(self._estimator, time, self._sent)
        if self._goal is not None:
            self._policy.follow(self._goal, time)
            self._goal = None
        if self._steps.due(time) or not self._policy.adjusts_every:
            self._objects.update(Recording.of([(time, qpos, qvel, self._sent)]), 0.0)
            self._policy.see(self._objects.view(predicts=False))
            own = np.nan_to_num(self._policy.act(time, qpos, qvel))
        else:
            own = self._policy.adjust(qpos, qvel)
        self._sent = robot.limits.clip(own - self._source.compensation(qpos[robot.qpos_index]))
        return self._sent
