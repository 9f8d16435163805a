"""The built-in policy for arms."""

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.spline import Setpoint, Spline
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import ComputedTorqueConfig, RemoteConfig


class ComputedTorque(Policy):
    """Tracks a trajectory with the simulator's dynamics, so it is only as good as they are."""

    def __init__(self, robot: Robot, config: ComputedTorqueConfig) -> None:
        if robot.base.moves:
            raise InputError("policy: computed_torque needs a fixed base")
        self._robot, self._law = robot, TorqueLaw(robot, config)
        self._continuous = (
            robot.hinges & np.isinf(robot.limits.lower) & np.isinf(robot.limits.upper)
        )
        self.memory = Spline.holding(robot.home)

    def reset(self, qpos: Array) -> None:
        self.memory = Spline.holding(qpos[self._robot.qpos_index])

    def follow(self, goal: Trajectory, now: float) -> None:
        self.memory = self.memory.replaced_by(goal, self._robot.joints, now, self._continuous)

    def take_goal(self, memory: Spline) -> None:
        self.memory = memory

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float:
        robot = self._robot
        return rms((self.memory.sample(time)[0] - qpos[robot.qpos_index]) * ~robot.grippers)

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        return self._law(self.memory.sample(time), qpos, qvel)


class TorqueLaw:
    """The command that gives each joint the acceleration that its gains ask for."""

    def __init__(self, robot: Robot, config: ComputedTorqueConfig | RemoteConfig) -> None:
        self._robot, self._dynamics = robot, Dynamics(robot)
        self._kp = robot.per_joint(config.kp, "policy.kp")
        self._kd = robot.per_joint(config.kd, "policy.kd")
        self._friction = robot.model.dof_frictionloss[robot.dof_index]
        self._half_period = 0.5 / config.rate

    def __call__(self, setpoint: Setpoint, qpos: Array, qvel: Array) -> Array:
        robot = self._robot
        command = self._command(setpoint, qpos[robot.qpos_index], qvel[robot.dof_index])
        # A finger weighs too little for these gains to grasp with, so its servo gets the target.
        return np.where(robot.grippers & robot.drives.servos, setpoint[0], command)

    def _command(self, setpoint: Setpoint, q: Array, dq: Array) -> Array:
        robot, (position, velocity, acceleration) = self._robot, setpoint
        wanted = acceleration + self._kp * (position - q) + self._kd * (velocity - dq)
        # The command is held for a whole period, so aim at the middle of it.
        middle, speed = q + self._half_period * dq, dq + self._half_period * wanted
        torque = self._dynamics.joint_inverse(middle, speed, wanted)
        torque += self._friction * np.tanh(velocity / 0.01)
        if not robot.drives.servos.all():
            return robot.drives.command_for(torque, middle, speed)
        inertia = self._dynamics.inertia(q)
        pull = self._servo_pull(inertia, dq, wanted)
        return q + (torque - inertia @ wanted + pull) / robot.drives.kp

    def _servo_pull(self, inertia: Array, dq: Array, wanted: Array) -> Array:
        """The servos' first torque, under a target that gives the `wanted` acceleration over the
        period. Their pull fades as the joints move, so speeds ripple, and `dq` is the lowest."""
        drives, size, step = self._robot.drives, len(dq), self._robot.model.opt.timestep
        period, unit = 2 * self._half_period, np.eye(3 * size)
        # One implicit step, as the simulator takes it, of the travel, the speed and the first pull.
        forces = np.hstack([-step * np.diag(drives.kp), inertia, step * np.eye(size)])
        speed = np.linalg.solve(inertia + step * np.diag(drives.kd), forces)
        one = np.vstack([unit[:size] + step * speed, speed, unit[2 * size :]])
        whole = np.linalg.matrix_power(one, max(1, round(period / step)))[: 2 * size, size:]
        (coasted, pulled), (kept, gained) = (np.hsplit(rows, 2) for rows in np.vsplit(whole, 2))
        steady = np.linalg.solve(gained, dq - kept @ dq)
        mean_speed = (coasted @ dq + pulled @ steady) / period
        return steady + np.linalg.solve(gained, period * (wanted + self._kd * (dq - mean_speed)))
