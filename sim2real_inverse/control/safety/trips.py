"""Motion that no policy or model should be allowed to go on with."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.robot.ground import tilt
from sim2real_inverse.robot.model import Robot

_STRAY_READINGS = 3
_SHAKING_TIME = 1.0


class Trips:
    """Each check returns what is wrong, or nothing."""

    def __init__(self, robot: Robot) -> None:
        self._robot, safety, legs = robot, robot.config.safety, robot.base_moves
        self._max_stray = safety.max_stray or (1.0 if legs else 0.3)
        self._max_speed = safety.max_oscillation or (4.0 if legs else 0.5)
        # A stride reverses a knee four times, so legs get a higher bar.
        self._most_reversals = round(2 * _SHAKING_TIME * (10 if legs else 6))
        self.reset()

    def reset(self) -> None:
        self._strays = 0
        self._direction = np.zeros(self._robot.size)
        self._reversals = np.full((self._robot.size, self._most_reversals), -np.inf)

    def tilted(self, qpos: Array) -> str:
        limit = self._robot.config.safety.max_tilt
        if not self._robot.floating or tilt(qpos) <= limit:
            return ""
        return (
            f"the base is tilted by {math.degrees(tilt(qpos)):.0f} degrees, and safety.max_tilt"
            f" is {math.degrees(limit):.0f}"
        )

    def shaking(self, times: Array, dq: Array) -> str:
        """Counts each joint's swings from one side of the speed limit to the other."""
        for row, joint in zip(*np.nonzero(np.abs(dq) > self._max_speed), strict=True):
            if self._direction[joint] * dq[row, joint] < 0:
                self._reversals[joint] = np.append(self._reversals[joint, 1:], times[row])
            self._direction[joint] = dq[row, joint]
        shaking = self._reversals[:, 0] > times[-1] - _SHAKING_TIME
        if not shaking.any():
            return ""
        joint = self._robot.joints[int(shaking.argmax())]
        return f"{joint} oscillates faster than safety.max_oscillation, {self._max_speed:g} rad/s"

    def strayed(self, reading: Reading) -> str:
        self._strays = 0 if reading.largest_deviation <= self._max_stray else self._strays + 1
        if self._strays < _STRAY_READINGS:
            return ""
        return (
            f"a joint strayed {reading.largest_deviation:.2f} rad from the plan, and"
            f" safety.max_stray is {self._max_stray:g}"
        )
