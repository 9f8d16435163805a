"""The ends of a mounted robot's chains, where it touches things and carries them."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

RIGID = 0.04
"""m/s of `giving_way`, below which a force constrains the motion."""
_SHORTEST_LEVER = 0.25  # Of the longest: a wrist that points at the tip still feels a tool.
_NO_LEVER = 0.1  # m, for a robot whose links have no length


class Tips:
    """The centres of `bodies`, by default the last link of each chain. Call `place` first."""

    def __init__(self, robot: Robot, bodies: Sequence[int] | None = None) -> None:
        self._robot, self._data = robot, mujoco.MjData(robot.model)
        self._bodies = list(robot.last_links if bodies is None else bodies)
        self._whole = np.zeros((len(self._bodies), 3, robot.model.nv))
        self._data.qpos[:] = robot.home_qpos
        self.place(robot.home)

    def place(self, q: Array) -> None:
        """Sets `positions`, m; `jacobians`, shaped (bodies, 3, joints); and `levers`, the torque
        that a newton at a tip can put on each joint."""
        robot, data = self._robot, self._data
        data.qpos[robot.qpos_index] = q
        mujoco.mj_kinematics(robot.model, data)
        mujoco.mj_comPos(robot.model, data)
        for body, jacobian in zip(self._bodies, self._whole, strict=True):
            mujoco.mj_jacBodyCom(robot.model, data, jacobian, None, body)
        self.positions, self.jacobians = data.xipos[self._bodies], self._whole[..., robot.dof_index]
        own = np.sqrt((self.jacobians**2).sum(axis=1).max(axis=0))
        longest = (own * robot.hinges).max()
        self.levers: Array = np.maximum(own, _SHORTEST_LEVER * longest or _NO_LEVER)

    def force(self, torque: Array) -> float:
        """The size of the force behind these joint torques, N, taken to act at a tip."""
        levers = self.levers
        slopes = (self.jacobians / levers).reshape(-1, len(torque)).T
        forces = np.linalg.lstsq(slopes, torque / levers, rcond=0.1)[0].reshape(-1, 3)
        # A force elsewhere on the arm is at least what its most loaded joint shows.
        return float(max(np.linalg.norm(forces, axis=1).max(), np.abs(torque / levers).max()))


def giving_way(torque: Array, dq: Array, levers: Array) -> Array:
    """How fast a robot moves along the force behind these torques, m/s, for a row or for many.
    What is in its way lets it slide at most, where a load or a cable goes with it."""
    speed: Array = np.abs((torque * dq).sum(axis=-1)) / (
        np.abs(torque / levers).max(axis=-1) + 1e-9
    )
    return speed


def contact_torque(robot: Robot) -> Array:
    """What `safety.contact_force` puts on each joint at `home`, Nm."""
    return robot.config.safety.contact_force * Tips(robot).levers
