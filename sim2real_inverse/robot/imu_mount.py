"""An IMU on another link than the base, as in a humanoid's torso.

A row holds a wxyz orientation; an angular velocity; the base's own linear velocity, which is left
as it is; and an accelerometer's reading.
"""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.frames import Placement
from sim2real_inverse.robot.model import Robot

_INVERSE = np.array([1, -1, -1, -1])


class ImuMount:
    """In the base's own frame."""

    def to_base(self, q: Array, dq: Array, rows: Array) -> Array:
        """As an IMU on the base would have measured them, given rows of the joints' states."""
        return rows

    def reading(self, qpos: Array, qvel: Array, felt: Array | None) -> tuple[Array, Array, Array]:
        """For a stand-in: the orientation, angular velocity and acceleration that it reports."""
        return qpos[3:7], qvel[3:6], np.zeros(3) if felt is None else felt


class _OnLink(ImuMount):
    def __init__(self, robot: Robot, place: str) -> None:
        self._robot = robot
        self._place = Placement(robot.model, robot.base.body, place, "ros.imu_site")
        self._qpos, self._qvel = robot.home_qpos.copy(), np.zeros(robot.model.nv)
        self._qpos[3:7] = 1, 0, 0, 0

    def to_base(self, q: Array, dq: Array, rows: Array) -> Array:
        moved = rows.copy()
        for angles, speeds, own, row in zip(q, dq, rows, moved, strict=True):
            wxyz, axes, turning = self._against_base(angles, speeds)
            mujoco.mju_mulQuat(row[:4], own[:4].copy(), wxyz * _INVERSE)
            row[4:7], row[10:] = axes @ own[4:7] - turning, axes @ own[10:]
        return moved

    def reading(self, qpos: Array, qvel: Array, felt: Array | None) -> tuple[Array, Array, Array]:
        robot, (orientation, angular, felt) = self._robot, super().reading(qpos, qvel, felt)
        wxyz, axes, turning = self._against_base(qpos[robot.qpos_index], qvel[robot.dof_index])
        mujoco.mju_mulQuat(own := np.empty(4), orientation, wxyz)
        return own, (angular + turning) @ axes, felt @ axes

    def _against_base(self, q: Array, dq: Array) -> tuple[Array, Array, Array]:
        self._qpos[self._robot.qpos_index], self._qvel[self._robot.dof_index] = q, dq
        _, axes, _, turning = self._place(self._qpos, self._qvel)
        mujoco.mju_mat2Quat(wxyz := np.empty(4), axes.ravel())
        return wxyz, axes, turning


def imu_mount(robot: Robot) -> ImuMount:
    """Where the robot file says that it is."""
    place = robot.config.ros.imu_site
    return _OnLink(robot, place) if place and robot.base.floats else ImuMount()
