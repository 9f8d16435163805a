"""From joint states as drivers send them to whole, finite states at the control rate."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

# Ticks are paid for by elapsed time. Allowing a debt keeps jittery stamps from losing any.
_LEAST_CREDIT = 0.6
_MOST_CREDIT = 3.0
_IMPOSSIBLE = 1e6


class JointInput:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self.q = np.full(robot.size, np.nan)
        self.dq = np.zeros(robot.size)
        self._measured_at = np.full(robot.size, -np.inf)
        self._time = -np.inf
        self._credit = 0.0
        self.estimates_velocity = False

    @property
    def missing(self) -> list[str]:
        """The joints with no recent position."""
        stale = ~(np.abs(self._time - self._measured_at) <= self._robot.config.safety.timeout)
        return [joint for joint, late in zip(self._robot.joints, stale, strict=True) if late]

    def update(self, time: float, position: Array, velocity: Array) -> bool:
        """Take in a message, with NaN for what it lacks. True if a tick is due."""
        elapsed, self._time = time - self._time, time
        self._credit = min(_MOST_CREDIT, self._credit + abs(elapsed) / self._robot.dt)
        if np.abs(position).max() < _IMPOSSIBLE and np.abs(velocity).max() < _IMPOSSIBLE:
            self.q, self.dq = position, velocity
            self._measured_at[:] = time
        elif not self._merge(time, position, velocity):
            return False
        if self._credit < _LEAST_CREDIT:
            return False
        self._credit -= 1.0
        return True

    def _merge(self, time: float, position: Array, velocity: Array) -> bool:
        given = np.abs(position) < _IMPOSSIBLE
        has_velocity = np.abs(velocity) < _IMPOSSIBLE
        elapsed = time - self._measured_at
        estimable = given & ~has_velocity & (elapsed > 0) & np.isfinite(self.q)
        self.estimates_velocity |= bool(estimable.any())
        slope = (position - self.q) / np.maximum(elapsed, self._robot.dt / 2)
        self.dq = np.where(estimable, slope, np.where(given & has_velocity, velocity, self.dq))
        self.q = np.where(given, position, self.q)
        self._measured_at[given] = time
        return bool(given.any()) and not self.missing
