"""The built-in policy for arms."""

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.spline import Spline
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import ComputedTorqueConfig


class ComputedTorque(Policy):
    """Tracks a trajectory with the simulator's dynamics, so it is only as good as they are."""

    def __init__(self, robot: Robot, config: ComputedTorqueConfig) -> None:
        if robot.base.moves:
            raise InputError("policy: computed_torque needs a fixed base")
        self._robot = robot
        self._dynamics = Dynamics(robot)
        self._kp = robot.per_joint(config.kp, "policy.kp")
        self._kd = robot.per_joint(config.kd, "policy.kd")
        self._friction = robot.model.dof_frictionloss[robot.dof_index]
        self._continuous = (
            robot.hinges & np.isinf(robot.limits.lower) & np.isinf(robot.limits.upper)
        )
        self._half_period = 0.5 / config.rate
        self.memory = Spline.holding(robot.home)

    def reset(self, qpos: Array) -> None:
        self.memory = Spline.holding(qpos[self._robot.qpos_index])

    def follow(self, goal: Trajectory, now: float) -> None:
        self.memory = self.memory.replaced_by(goal, self._robot.joints, now, self._continuous)

    def take_goal(self, memory: Spline) -> None:
        self.memory = memory

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float:
        return rms(self.memory.sample(time)[0] - qpos[self._robot.qpos_index])

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        robot = self._robot
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        position, velocity, acceleration = self.memory.sample(time)
        wanted = acceleration + self._kp * (position - q) + self._kd * (velocity - dq)
        # The command is held for a whole period, so aim at the middle of it.
        middle = q + self._half_period * dq
        torque = self._dynamics.joint_inverse(middle, dq + self._half_period * wanted, wanted)
        return robot.drives.command_for(
            torque + self._friction * np.tanh(velocity / 0.01), middle, dq
        )
