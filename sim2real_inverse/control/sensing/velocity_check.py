"""Finding, as the robot runs, the joints whose reported velocity is false."""

import math
from collections import deque
from itertools import islice

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.sensor_checks import false_velocities, joint_scale, velocities_agree

_WINDOW = 0.3  # s
_LEAST_ROWS = 20  # In a window, which a slow robot takes longer to fill.
# Seconds between looks. A velocity of the wrong sign makes an arm's speed double in about 0.04 s.
_PERIOD = 0.02
_LONG_LOOK = 7  # Every so many looks, one covers them all, which shows a slow drift.


class VelocityCheck:
    """A joint that is found false stays so. `is_false` may be shared with another process."""

    def __init__(self, robot: Robot, is_false: Array) -> None:
        self._scale = joint_scale(robot.hinges)
        self.is_false, self.has_found = is_false, bool(is_false.any())
        self._window = max(_WINDOW, _LEAST_ROWS * robot.dt)
        length = round(self._window / robot.dt) + 1
        self._times: deque[float] = deque(maxlen=length)
        self._states: deque[Array] = deque(maxlen=length)
        self._period_rows = max(1, round(_PERIOD / robot.dt))
        self._looks, self._looked = 0, -math.inf
        self._suspects: Array | None = None

    def add(self, time: float, state: Array) -> None:
        """`state` has a row each for position, velocity and effort, and is not to change."""
        self._times.append(time)
        self._states.append(state)

    def review(self, is_stamped: bool) -> None:
        """Call between ticks. The full check costs several ticks' time, so a look comes first."""
        if not self._times or self._times[-1] - self._looked < _PERIOD:
            return
        self._looks, self._looked = self._looks + 1, self._times[-1]
        periods = 1 if self._looks % _LONG_LOOK else _LONG_LOOK
        if self._suspects is not None or not self._agree(periods * self._period_rows):
            times, states = np.array(self._times), np.array(self._states)
            kept = times >= self._looked - self._window
            q, dq = states[kept, 0], states[kept, 1]
            found = false_velocities(times[kept], q, dq, self._scale, is_stamped)
            # A velocity that only comes late has begun to move by the second look.
            if self._suspects is not None:
                self.is_false[found & self._suspects] = True
            self._suspects = found if found.any() else None
        self.has_found = any(self.is_false.tolist())

    def _agree(self, steps: int) -> bool:
        first = max(0, len(self._times) - 1 - steps)
        states = np.array(list(islice(self._states, first, None)))
        seconds = self._looked - self._times[first]
        return velocities_agree(seconds, states[:, 0], states[:, 1], self._scale)
