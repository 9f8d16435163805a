"""The last step before a command leaves."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.hold import HOLD_DAMPING, HOLD_STIFFNESS
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot


class Limiter:
    """Given a finite state, returns a finite command within the limits, whatever it is asked."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = Dynamics(robot)
        self._max_step = robot.max_velocity * robot.dt
        self._limits_step = bool(np.isfinite(self._max_step).any())
        # Servos saturate by themselves, so a target is held back only where the file asks for it.
        self._reach = None
        if not robot.effort_mode and robot.config.limits.effort is not None:
            self._reach = robot.drives.effort / robot.drives.kp
        self._last: Array | None = None

    def reset(self) -> None:
        self._last = None

    def __call__(self, command: Array, q: Array, dq: Array) -> Array:
        if not np.isfinite(command).all():
            command = np.where(np.isfinite(command), command, self._neutral(q))
        if self._robot.effort_mode:
            command = self._limit_torque(command, q, dq)
        else:
            command = self._limit_target(command, q)
        self._last = self._robot.clip_command(command)
        return self._last

    def _neutral(self, q: Array) -> Array:
        if not self._robot.effort_mode:
            return q
        return np.nan_to_num(self._dynamics.gravity(q) - self._dynamics.compensation(q))

    def _limit_torque(self, torque: Array, q: Array, dq: Array) -> Array:
        """A joint past a position or speed limit gets at least the torque that turns it back."""
        robot = self._robot
        speed = robot.max_velocity
        too_high, too_low = (q > robot.upper) | (dq > speed), (q < robot.lower) | (dq < -speed)
        if not (too_high | too_low).any():
            return torque
        beyond = q - np.clip(q, robot.lower, robot.upper)
        excess = np.where(beyond == 0, dq - np.clip(dq, -speed, speed), dq)
        with np.errstate(over="ignore", invalid="ignore"):
            back = robot.free_inertia * (HOLD_STIFFNESS * beyond + HOLD_DAMPING * excess)
        bound = np.nan_to_num(self._neutral(q) - back)
        torque = np.where(too_high, np.minimum(torque, bound), torque)
        return np.where(too_low, np.maximum(torque, bound), torque)

    def _limit_target(self, target: Array, q: Array) -> Array:
        if self._reach is not None:
            target = np.clip(target, q - self._reach, q + self._reach)
        if self._limits_step:
            last = q if self._last is None else self._last
            target = np.clip(target, last - self._max_step, last + self._max_step)
        return target
