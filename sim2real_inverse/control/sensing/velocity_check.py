"""Finding, as the robot runs, the joints whose reported velocity is false."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.sensor_checks import false_velocities, joint_scale, velocities_agree

_WINDOW = 0.3  # s
# Seconds between looks. A velocity of the wrong sign makes an arm's speed double in about 0.04 s.
_PERIOD = 0.02
# A full check costs several ticks' time, so it is made this often unless a look raises doubt.
_CHECK_PERIOD = 0.14  # s


class VelocityCheck:
    """A joint that is found false stays so. `is_false` may be shared with another process."""

    def __init__(self, robot: Robot, is_false: Array) -> None:
        self._scale = joint_scale(robot.hinges)
        self.is_false, self.has_found = is_false, bool(is_false.any())
        self._length = max(4, round(_WINDOW / robot.dt))
        self._times = np.zeros(2 * self._length)
        self._states = np.zeros((2 * self._length, 3, len(is_false)))
        self._rows, self._looked, self._checked = 0, -np.inf, -np.inf
        self._was_false = np.zeros(len(is_false), dtype=bool)

    def add(self, time: float, state: Array) -> None:
        """`state` has a row each for position, velocity and effort."""
        if self._rows == len(self._times):
            self._rows = kept = self._length
            self._times[:kept], self._states[:kept] = self._times[kept:], self._states[kept:]
        self._times[self._rows], self._states[self._rows] = time, state
        self._rows += 1

    def review(self, is_stamped: bool) -> None:
        """Call between ticks."""
        end = self._rows
        if not end or (now := self._times[end - 1]) - self._looked < _PERIOD:
            return
        self._look(now, end, is_stamped)
        self.has_found = bool(self.is_false.any())

    def _look(self, now: float, end: int, is_stamped: bool) -> None:
        first = self._times[:end].searchsorted(self._looked)
        self._looked, step = now, slice(min(first, end - 1), end)
        is_due = now - self._checked >= _CHECK_PERIOD or self._was_false.any()
        q, dq = self._states[step, 0], self._states[step, 1]
        if not is_due and velocities_agree(now - self._times[step.start], q, dq, self._scale):
            return
        self._checked = now
        window = slice(self._times[:end].searchsorted(now - _WINDOW), end)
        q, dq = self._states[window, 0], self._states[window, 1]
        found = false_velocities(self._times[window], q, dq, self._scale, is_stamped)
        # A velocity that only comes late has begun to move by the second look.
        self.is_false[found & self._was_false] = True
        self._was_false = found
