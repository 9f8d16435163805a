"""A policy by itself on a stand-in, which is quicker than a session."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.recordings.footage import Footage, footage_beside
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.episodes import Episode, Episodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.sensors import Measurement
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS
from sim2real_inverse.vision.pictures import Resampler, as_floats

Show = Callable[[Array], Array]
"""From a stored picture to what the policy gets."""


class Alone:
    """An `Agent`, for a robot with one camera."""

    has_failed = False

    def __init__(self, robot: Robot, show: Show = as_floats) -> None:
        (self._name,) = robot.config.cameras
        self._robot, self._policy, self._show = robot, load_policy(robot), show
        self._resample = Resampler(robot, self._name)
        self.stride = robot.config.rate / robot.config.required_policy.rate
        self.reset()

    def reset(self) -> None:
        """An episode begins."""
        self._policy.reset(self._robot.home_qpos)
        self._objects: dict[str, Array] = {}
        self.pictures: list[tuple[float, Array]] = []

    def follow(self, goal: Any) -> None:
        """At once."""
        self._policy.follow(goal, 0.0)

    def observe(self, name: str, value: Array, time: float) -> None:
        """A picture, or for a teacher a sighting."""
        if name != self._name:
            self._objects = self._objects | {name: value}
            self._policy.see(lambda time, qpos: self._objects)
            return
        self.pictures.append((time, self._resample(value)))
        self._policy.observe({self._name: self._show(self.pictures[-1][1])})

    def answer(self, time: float, measured: Measurement) -> Array:
        """The policy's own command."""
        return self._robot.limits.clip(self._policy.act(time, *measured[:2]))


def film(robot: Robot, gap: Gap, seconds: float, seed: int) -> Footage:
    """Of the uncorrected policy, in episodes that are never scored."""
    episodes, parts = Episodes(robot, gap, agent := Alone(robot)), []

    def keep(_: Episode) -> None:
        motion = Recording.of(
            (step.began, *step.measured[:2], step.command) for step in episodes.steps
        )
        times, pictures = map(np.array, zip(*agent.pictures, strict=True))
        parts.extend(footage_beside(motion, times, pictures))

    episodes.on_episode = keep
    episodes.practise(round(seconds / EPISODE_SECONDS), seed)
    return Footage.join(parts)
