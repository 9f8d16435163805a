"""Offsets added to commands, so that the data shows what commands do."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.robot.model import Robot

_HOLD_SECONDS = (0.01, 0.04)  # s for each offset: short enough to show a delay
_SHARE_OF_TIME = 0.7  # Of the offsets that are not zero; the rest show the plain task.
_SMALLEST_SCALE = 0.3  # Of `limits.exploration`, so that a change still shows.
_SCHEDULE_SECONDS = 0.5  # s, after which exploration ends if its sender has died
_REST_SECONDS = 2.0  # s without exploring, for a robot that strayed to recover


@dataclass(frozen=True)
class Schedule:
    """Row i holds from `times[i]` until the next. The last row is zero, so it runs out safely."""

    times: Array
    offsets: Array

    def at(self, time: float) -> Array | None:
        """The offsets in force, or None outside the schedule."""
        row = int(self.times.searchsorted(time, side="right")) - 1
        return self.offsets[row] if 0 <= row < len(self.times) - 1 else None


class Exploration:
    def __init__(self, robot: Robot, seed: int | None = None) -> None:
        self._robot = robot
        self._random = np.random.default_rng(seed)
        self._strayed_at = -np.inf
        self.current: Schedule | None = None

    def ends_episode(self, now: float, deviation: float) -> bool:
        """True if the robot has strayed too far from the simulator. Exploration then rests."""
        if deviation <= self._robot.config.learning.stray_limit:
            return False
        self._strayed_at = now
        return True

    def update(self, now: float, allowed: bool, model: InverseModel | None) -> Schedule | None:
        """The schedule that should be in force, renewed well before it runs out."""
        if not allowed or 0 <= now - self._strayed_at < _REST_SECONDS:
            self.current = None
        elif self.current is None or not 0 <= now - self.current.times[0] < _SCHEDULE_SECONDS / 2:
            # It shrinks with the share of the robot's motion that the model still cannot explain.
            unexplained = 1.0 if model is None else model.training.get("unexplained", 1.0)
            self.current = self._draw(now, min(max(unexplained, _SMALLEST_SCALE**2), 1.0) ** 0.5)
        return self.current

    def _draw(self, start: float, scale: float) -> Schedule:
        robot, random = self._robot, self._random
        spans = random.uniform(*_HOLD_SECONDS, int(_SCHEDULE_SECONDS / _HOLD_SECONDS[0]))
        times = np.append(0.0, np.cumsum(np.maximum(spans, robot.dt)))
        times = start + np.append(times[times < _SCHEDULE_SECONDS], _SCHEDULE_SECONDS)
        offsets = random.uniform(-scale, scale, (len(times), robot.size)) * robot.limits.exploration
        offsets[random.random(len(times)) > _SHARE_OF_TIME] = 0.0
        offsets[-1] = 0.0
        return Schedule(times, offsets)
