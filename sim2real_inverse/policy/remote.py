"""A policy that runs elsewhere, and sends joint targets."""

import math
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.computed_torque import TorqueLaw
from sim2real_inverse.policy.spline import Setpoint
from sim2real_inverse.policy.targets import Stream
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.sensor_checks import joint_scale
from sim2real_inverse.schema.policy import RemoteConfig

_SPAN = 0.06  # s on each side, over which targets are differenced: a policy's are noisy


class Memory(NamedTuple):
    stream: Stream
    next_step: float = -math.inf
    """When the next plan will begin to act. Under a delay, that is in the future."""


class RemotePolicy(Policy):
    def __init__(self, robot: Robot, config: RemoteConfig) -> None:
        if robot.base.moves:
            raise InputError("policy: remote needs a fixed base")
        self._robot, self._dynamics = robot, Dynamics(robot)
        self._law, self._period = TorqueLaw(robot, config), 1 / config.rate
        self._scale = joint_scale(robot.hinges) * ~robot.grippers
        self.acts_each_tick = bool(robot.drives.servos.all())
        self._is_exact = config.follow == "targets" or not self.acts_each_tick
        self.reset(robot.home_qpos)

    def reset(self, qpos: Array) -> None:
        self.memory = Memory(Stream.holding(qpos[self._robot.qpos_index]))

    def follow(self, goal: Trajectory, now: float) -> None:
        robot, memory = self._robot, self.memory
        if not len(goal.times):
            return
        rows = np.full((len(goal.times), robot.size), np.nan)
        rows[:, [robot.joints.index(name) for name in goal.joints or robot.joints]] = goal.positions
        times = (now if goal.stamp is None else goal.stamp) + goal.times
        stream = memory.stream.then(times, rows, max(now, memory.next_step), self._scale)
        self.memory = memory._replace(stream=stream)

    def take_goal(self, memory: Memory) -> None:
        self.memory = memory

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float | None:
        error = (self.memory.stream.joined(time) - qpos[self._robot.qpos_index]) * self._scale
        return rms(error) if self._is_exact else None

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        robot, stream = self._robot, self.memory.stream
        self.memory = Memory(stream, time + self._period * self.acts_each_tick)
        if not self._is_exact:
            return stream.held(time)
        setpoint = self._setpoint(stream, time)
        if not self.acts_each_tick:
            return self._law(setpoint, qpos, qvel)
        command = robot.drives.command_for(self._dynamics.joint_inverse(*setpoint), *setpoint[:2])
        return np.where(robot.grippers, setpoint[0], command)

    def _setpoint(self, stream: Stream, time: float) -> Setpoint:
        """With no look into the future, there is only the target to go by."""
        now = np.where(self._robot.grippers, stream.held(time), stream.joined(time))
        if time + _SPAN > stream.times[-1]:
            return now, 0 * now, 0 * now
        before, after = stream.joined(time - _SPAN), stream.joined(time + _SPAN)
        moves = ~self._robot.grippers
        velocity, acceleration = (
            (after - before) / (2 * _SPAN),
            (after - 2 * now + before) / _SPAN**2,
        )
        return now, velocity * moves, acceleration * moves
