"""Carrying a force on an undriven base through the feet that are down."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

# Feet that carry less than about this share of the weight are given no extra load.
_SLACK = 0.02


def contact_jacobian(model: mujoco.MjModel, data: mujoco.MjData, index: int) -> Array:
    """From `qvel` to the relative velocity at a contact, (3, nv)."""
    contact = data.contact[index]
    sides = np.zeros((2, 3, model.nv))
    for side, geom in zip(sides, contact.geom, strict=True):
        mujoco.mj_jac(model, data, side, None, contact.pos, model.geom_bodyid[geom])
    relative: Array = sides[1] - sides[0]
    return relative


class ContactLoad:
    def __init__(self, robot: Robot) -> None:
        self._joints = robot.dof_index
        self._base = np.setdiff1d(np.arange(robot.model.nv), robot.dof_index)
        self._slack = np.diag(_SLACK * 9.81 * robot.dof_inertia[self._base])
        self._wrench = np.zeros(6)

    def support(self, model: mujoco.MjModel, data: mujoco.MjData) -> Array:
        """The sum of J'J over the contacts, each weighted by the force that it carries."""
        total = np.zeros((model.nv, model.nv))
        for index in range(data.ncon):
            mujoco.mj_contactForce(model, data, index, self._wrench)
            if self._wrench[0] > 0:
                jacobian = contact_jacobian(model, data, index)
                total += self._wrench[0] * (jacobian.T @ jacobian)
        return total

    def joint_torques(self, force: Array, support: Array) -> Array:
        """The torques that supply a generalised force, with the feet supplying the base's part."""
        if len(self._base) == 0:
            return force[self._joints]
        columns = support[:, self._base]
        shares = np.linalg.solve(columns[self._base] + self._slack, force[self._base])
        torques: Array = (force - columns @ shares)[self._joints]
        return torques
