"""The last step before a command leaves."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.arm_hold import HOLD_DAMPING, HOLD_STIFFNESS
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot


class Limiter:
    """Given a finite state, returns a finite command within the limits, whatever it is asked.

    Where limits conflict, the drive's fixed range wins, and then the rate of change.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = Dynamics(robot)
        self._max_change = robot.max_change
        if not robot.effort_mode:
            self._max_change = np.minimum(robot.max_change, robot.max_target_speed)
        self._limits_change = bool(np.isfinite(self._max_change).any())
        # Servos saturate by themselves, so a target is held back only where the file asks for it.
        self._reach = None
        if not robot.effort_mode and (effort := robot.config.limits.effort) is not None:
            self._reach = robot.per_joint(effort, "limits.effort") / robot.drives.kp
        self._may_overspeed = bool((robot.max_velocity < robot.max_target_speed).any())
        self.last: Array | None = None
        """The command that the robot has now, whoever sent it."""
        self.set_period(robot.dt)

    def set_period(self, period: float) -> None:
        """The time from one command to the next."""
        self._max_step = self._max_change * period

    def __call__(self, command: Array, q: Array, dq: Array) -> Array:
        if not math.isfinite(sum(command.tolist())):
            command = np.where(np.isfinite(command), command, self._neutral(q))
        if self._robot.effort_mode:
            command = self._turn_back(command, q, dq)
        else:
            command = self._hold_back(command, q, dq)
        if self._limits_change:
            last = self._neutral(q) if self.last is None else self.last
            command = np.minimum(np.maximum(command, last - self._max_step), last + self._max_step)
        self.last = self._robot.clip_command(command)
        return self.last

    def _neutral(self, q: Array) -> Array:
        if not self._robot.effort_mode:
            return q
        return np.nan_to_num(self._dynamics.gravity(q) - self._dynamics.compensation(q))

    def _hold_back(self, target: Array, q: Array, dq: Array) -> Array:
        """A servo past its speed limit is not pulled any further that way."""
        if self._may_overspeed:
            target = np.where(dq * np.sign(target - q) > self._robot.max_velocity, q, target)
        if self._reach is not None:
            target = np.minimum(np.maximum(target, q - self._reach), q + self._reach)
        return target

    def _turn_back(self, torque: Array, q: Array, dq: Array) -> Array:
        """A joint past a position or speed limit gets at least the torque that turns it back."""
        robot = self._robot
        speed = robot.max_velocity
        if not ((q > robot.upper) | (q < robot.lower) | (np.abs(dq) > speed)).any():
            return torque
        too_high, too_low = (q > robot.upper) | (dq > speed), (q < robot.lower) | (dq < -speed)
        beyond = q - np.clip(q, robot.lower, robot.upper)
        excess = np.where(beyond == 0, dq - np.clip(dq, -speed, speed), dq)
        with np.errstate(over="ignore", invalid="ignore"):
            back = robot.free_inertia * (HOLD_STIFFNESS * beyond + HOLD_DAMPING * excess)
        bound = np.nan_to_num(self._neutral(q) - back)
        torque = np.where(too_high, np.minimum(torque, bound), torque)
        return np.where(too_low, np.maximum(torque, bound), torque)
