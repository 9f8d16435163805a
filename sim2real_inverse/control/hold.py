"""Braking and holding a pose, with no help from the planner."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

HOLD_STIFFNESS = 100.0  # 1/s^2
HOLD_DAMPING = 20.0  # 1/s


class Hold:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = Dynamics(robot)
        self._pose: Array | None = None

    def release(self) -> None:
        self._pose = None

    def command(self, q: Array, dq: Array, correction: Array) -> Array:
        """Holds the first pose given since `release`. In effort mode the last learned
        `correction` stays on, since it is what carries a payload."""
        if self._pose is None:
            self._pose = q.copy()
        if not self._robot.effort_mode:
            return self._pose
        with np.errstate(over="ignore", invalid="ignore"):
            wanted = HOLD_STIFFNESS * (self._pose - q) - HOLD_DAMPING * dq
            torque = self._dynamics.joint_inverse(q, dq, wanted)
            return torque - self._dynamics.compensation(q) + correction
