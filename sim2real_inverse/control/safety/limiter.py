"""The last step before a command leaves."""

import math
from dataclasses import replace

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.dynamics import HOLD_DAMPING, HOLD_STIFFNESS, Dynamics
from sim2real_inverse.robot.model import Robot

_OFTEN = 0.03  # Of the ticks: more than a gait's impacts take.
_APPROACH = 10.0  # 1/s: the speed for each rad that is left to a limit
AT_LIMIT = 0.999  # Of a limit, with room for rounding.


class Limiter:
    """Given a finite state, returns a finite command within the limits, whatever it is asked.

    Where limits conflict, the drive's fixed range wins, and then the rate of change.
    """

    def __init__(self, robot: Robot, *others: Robot) -> None:
        """`others` are the same robot under other policies, whose targets may go further."""
        least, most = np.swapaxes([own.limits.command_range for own in (robot, *others)], 0, 1)
        limits = replace(robot.limits, command_range=(least.min(axis=0), most.max(axis=0)))
        self._drives, self._limits, self._inertia = robot.drives, limits, robot.free_inertia
        self._dynamics = Dynamics(robot)
        self.gains = robot.drives.gains
        """Those that go with the commands."""
        self._servo_speed = robot.drives.choose(limits.velocity, np.inf, np.inf)
        stages = (
            (self._turn_back, robot.drives.take_torques),
            (self._slow_down, robot.drives.speed_loops & ~robot.wheels),
            (self._stop_pulling, self._servo_speed < limits.command_rate),
            (self._limit_lead, np.isfinite(limits.lead)),
            (self._limit_rate, np.isfinite(limits.command_rate)),
        )
        # Only those that can bind are run, since each costs the tick several microseconds.
        self._stages = [stage for stage, joints in stages if joints.any()]
        self.can_bind = bool(self._stages)
        """Whether it ever does more than keep to the drives' fixed range."""
        self.last: Array | None = None
        """The command that the robot has now, whoever sent it."""
        self.set_period(robot.dt)

    def set_period(self, period: Array | float) -> None:
        """The time from one command to the next."""
        self._max_step = self._limits.command_rate * period

    def __call__(self, command: Array, q: Array, dq: Array) -> Array:
        if not math.isfinite(sum(command.tolist())):
            command = np.where(np.isfinite(command), command, self._neutral(q))
        for stage in self._stages:
            command = stage(command, q, dq)
        self.last = self._limits.clip(command)
        return self.last

    def _neutral(self, q: Array) -> Array:
        return self._drives.choose(q, np.nan_to_num(self._dynamics.weight(q)))

    def _turn_back(self, torque: Array, q: Array, dq: Array) -> Array:
        """A joint past a position or speed limit gets at least the torque that turns it back."""
        limits, speed = self._limits, self._limits.velocity
        if not ((q > limits.upper) | (q < limits.lower) | (np.abs(dq) > speed)).any():
            return torque
        too_high, too_low = (q > limits.upper) | (dq > speed), (q < limits.lower) | (dq < -speed)
        beyond = limits.beyond(q)
        excess = np.where(beyond == 0, dq - np.clip(dq, -speed, speed), dq)
        with np.errstate(over="ignore", invalid="ignore"):
            back = self._inertia * (HOLD_STIFFNESS * beyond + HOLD_DAMPING * excess)
        bound = self._drives.choose(torque, np.nan_to_num(self._neutral(q) - back), torque)
        torque = np.where(too_high, np.minimum(torque, bound), torque)
        return np.where(too_low, np.maximum(torque, bound), torque)

    def _slow_down(self, speed: Array, q: Array, dq: Array) -> Array:
        """A velocity drive comes to rest at a position limit, and is turned back beyond it."""
        least, most = (_APPROACH * (end - q) for end in (self._limits.lower, self._limits.upper))
        return self._drives.choose(speed, speed, np.minimum(np.maximum(speed, least), most))

    def _stop_pulling(self, target: Array, q: Array, dq: Array) -> Array:
        """A servo past its speed limit is not pulled any further that way."""
        return np.where(dq * np.sign(target - q) > self._servo_speed, q, target)

    def _limit_lead(self, target: Array, q: Array, dq: Array) -> Array:
        drives, lead = self._drives, self._limits.lead
        if self.gains is not drives.gains:
            lead = lead * drives.gain / np.maximum(drives.gain_under(self.gains), 1e-9)
        own = drives.fed_back(q, dq)
        return np.minimum(np.maximum(target, own - lead), own + lead)

    def _limit_rate(self, command: Array, q: Array, dq: Array) -> Array:
        last = self._neutral(q) if self.last is None else self.last
        return np.minimum(np.maximum(command, last - self._max_step), last + self._max_step)


def limited_ticks(robot: Robot, command: Array, q: Array, dq: Array, period: float) -> Array:
    """For each tick after the first, and each joint: whether its command was at a limit."""
    limits, (least, most) = robot.limits, robot.limits.command_range
    is_limited = (command <= least) | (command >= most) | (np.abs(dq) > limits.velocity)
    is_limited |= np.abs(command - robot.drives.fed_back(q, dq)) >= AT_LIMIT * limits.lead
    slews = np.abs(np.diff(command, axis=0)) >= AT_LIMIT * limits.command_rate * period
    # A gripper is meant to be sent to its ends.
    either: Array = (is_limited[1:] | slews) & ~robot.grippers
    return either


def describe_shares(robot: Robot, shares: Array) -> str:
    """Names the joints that are often limited, each with its share of ticks."""
    often = np.flatnonzero(shares > _OFTEN)
    return ", ".join(f"{robot.joints[joint]} on {shares[joint]:.0%} of ticks" for joint in often)
