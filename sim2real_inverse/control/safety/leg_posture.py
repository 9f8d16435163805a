"""Standing a legged robot up, keeping it still and laying it down, with no help from the policy."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rest_pose import rest_pose

STANDING, LYING = 0.0, 1.0
# Feet in mid-stride must come down before the robot tips onto them. Other moves can be slow.
_PLACING_TIME = 0.2
_PLACING_SPEED = 3.0
# Legs under torque control get a servo that saturates this far from its target, rad.
_SERVO_REACH = 0.6
_SERVO_DAMPING_TIME = 0.015


class LegPosture:
    """Poses lie on the line from `home` to the rest pose, where all feet are on the floor. From
    any other pose the feet are placed first, at the nearest height on that line."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._fold = rest_pose(robot) - robot.home
        self._kp = robot.drives.effort / _SERVO_REACH
        self._kd = np.minimum(_SERVO_DAMPING_TIME * self._kp, robot.free_inertia / (4 * robot.dt))
        self._stride = np.zeros(robot.size)
        self._unplaced = self._depth = 0.0
        self._placing_time = _PLACING_TIME

    def begin(self, q: Array, last: Array | None) -> None:
        target = q
        if last is not None:
            target = q + last / self._kp if self._robot.effort_mode else last
        away, fold = target - self._robot.home, self._fold
        self._depth = min(max(float(away @ fold) / max(float(fold @ fold), 1e-9), STANDING), LYING)
        self._stride, self._unplaced = away - self._depth * fold, 1.0
        speed = _PLACING_SPEED if last is not None else _PLACING_SPEED / 3
        self._placing_time = max(_PLACING_TIME, float(np.abs(self._stride).max()) / speed)

    def has_reached(self, depth: float) -> bool:
        return not self._unplaced and self._depth == depth

    def command(self, q: Array, dq: Array, elapsed: float, depth: float | None) -> Array:
        """Moves towards `depth`, or with None keeps the height."""
        if self._unplaced:
            self._unplaced = max(0.0, self._unplaced - elapsed / self._placing_time)
        elif depth is not None:
            step = elapsed / self._robot.config.safety.stand_time
            self._depth = min(max(depth, self._depth - step), self._depth + step)
        target = self._robot.home + self._depth * self._fold + self._unplaced * self._stride
        return self._kp * (target - q) - self._kd * dq if self._robot.effort_mode else target
