"""Inverse dynamics of a MuJoCo model, without contacts or dry friction."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

# Critically damped at 10 rad/s, which stays stable under 20 ms of delay.
HOLD_STIFFNESS, HOLD_DAMPING = 100.0, 20.0  # 1/s^2, 1/s
_ITERATIONS = 6  # Of Newton's method, after which a stride's contacts change no more.


class Dynamics:
    """Evaluates `model`, by default the robot's source simulator, on data of its own."""

    def __init__(self, robot: Robot, model: mujoco.MjModel | None = None) -> None:
        self._robot = robot
        self.model = robot.model if model is None else model
        self.data = mujoco.MjData(self.model)
        self._armature = self.model.dof_armature
        self._qpos, self._qvel, self._qacc = self.data.qpos, self.data.qvel, self.data.qacc
        self._passive = self.data.qfrc_passive
        # MuJoCo gives these joints' `gravcomp` through their actuators, and not as a passive force.
        self._driven_gravcomp = np.flatnonzero(self.model.jnt_actgravcomp[self.model.dof_jntid])
        self._pose = robot.home_qpos.copy()
        self._still = np.zeros(self.model.nv)
        self._nothing = np.zeros(robot.size)

    def inverse(self, qpos: Array, qvel: Array, qacc: Array) -> Array:
        """The generalised force that gives this acceleration."""
        model, data = self.model, self.data
        self._qpos[:], self._qvel[:], self._qacc[:] = qpos, qvel, qacc
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_passive(model, data)
        force = np.empty(len(qvel))
        mujoco.mj_rne(model, data, 1, force)
        force += self._armature * qacc - self._passive
        if len(dofs := self._driven_gravcomp):
            force[dofs] -= data.qfrc_gravcomp[dofs]
        return force

    def joint_inverse(self, q: Array, dq: Array, ddq: Array) -> Array:
        """`inverse` in the order of the robot's joints, with the base held still."""
        dofs = self._robot.dof_index
        qvel, qacc = self._still.copy(), self._still.copy()
        self._pose[self._robot.qpos_index], qvel[dofs], qacc[dofs] = q, dq, ddq
        return self.inverse(self._pose, qvel, qacc)[dofs]

    def inertia(self, q: Array) -> Array:
        """The joints' mass matrix, with the base held still."""
        self.gravity(q)
        mujoco.mj_makeM(self.model, self.data)
        matrix = np.zeros((self.model.nv, self.model.nv))
        for row, unit in zip(matrix, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, self.data, row, unit)
        return matrix[np.ix_(self._robot.dof_index, self._robot.dof_index)]

    def gravity(self, q: Array) -> Array:
        """The joint torques that hold a pose."""
        return self.joint_inverse(q, self._nothing, self._nothing)

    def weight(self, q: Array) -> Array:
        """The torque command that holds a pose: `gravity`, less what the robot adds itself."""
        return self.gravity(q) - self.compensation(q)

    def holding(self, pose: Array, q: Array, dq: Array, more: Array | float = 0.0) -> Array:
        """The torques that bring a state to rest at `pose`, with `more` acceleration beside."""
        return self.joint_inverse(q, dq, HOLD_STIFFNESS * (pose - q) - HOLD_DAMPING * dq + more)

    def compensation(self, q: Array) -> Array:
        """The torque that the robot adds to each command by itself."""
        if self._robot.config.actuation.gravity_compensated:
            return self.gravity(q)
        return self._nothing


@contextmanager
def converged(model: mujoco.MjModel) -> Iterator[None]:
    """Meanwhile, contacts are solved in full. A model made for training may stop after one
    iteration, which only does where each step starts from the last one's answer."""
    own = model.opt.iterations
    model.opt.iterations = max(own, _ITERATIONS)
    try:
        yield
    finally:
        model.opt.iterations = own
