"""Offsets added to commands, so that the data shows what commands do."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.robot.model import Robot

_HOLD_SECONDS = (0.01, 0.04)
_SHARE_OF_TIME = 0.7
_SMALLEST_SCALE = 0.3


@dataclass(frozen=True)
class Schedule:
    """Row i holds from `times[i]` until the next. The last row is zero, so it runs out safely."""

    times: Array
    offsets: Array

    def at(self, time: float) -> Array | None:
        row = int(self.times.searchsorted(time, side="right")) - 1
        return self.offsets[row] if 0 <= row < len(self.times) - 1 else None


class Exploration:
    def __init__(self, robot: Robot, seed: int | None = None) -> None:
        self._robot = robot
        self._random = np.random.default_rng(seed)
        self.scale = 1.0

    def adapt_to(self, model: InverseModel | None) -> None:
        """Shrink with the share of the robot's motion that the model still cannot explain."""
        unexplained = 1.0 if model is None else model.training.get("unexplained", 1.0)
        self.scale = float(np.clip(np.sqrt(unexplained), _SMALLEST_SCALE, 1.0))

    def schedule(self, start: float, seconds: float) -> Schedule:
        robot, random = self._robot, self._random
        spans = random.uniform(*_HOLD_SECONDS, int(seconds / _HOLD_SECONDS[0]) + 1)
        times = np.append(0.0, np.cumsum(np.maximum(spans, robot.dt)))
        times = start + np.append(times[times < seconds], seconds)
        offsets = random.uniform(-1, 1, (len(times), robot.size)) * robot.max_exploration
        offsets[random.random(len(times)) > _SHARE_OF_TIME] = 0.0
        offsets[-1] = 0.0
        return Schedule(times, self.scale * offsets)
