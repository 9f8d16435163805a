"""What a robot measured and was told, tick by tick."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot


@dataclass(frozen=True)
class Recording:
    """An unbroken stretch at the control rate. Row k holds a state and the command it drew.

    `qpos` and `qvel` are in the model's layout. A floating base's position is unknown, and zero.
    """

    time: Array
    qpos: Array
    qvel: Array
    command: Array

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Recording":
        return Recording(self.time[rows], self.qpos[rows], self.qvel[rows], self.command[rows])


def model_state(robot: Robot, q: Array, dq: Array, base: Array | None) -> tuple[Array, Array]:
    """Rows of `qpos` and `qvel` from rows of measurements.

    A row of `base` is the wxyz orientation, then angular and linear velocity in the base frame.
    """
    qpos, qvel = np.zeros((len(q), robot.model.nq)), np.zeros((len(q), robot.model.nv))
    qpos[:, robot.qpos_index], qvel[:, robot.dof_index] = q, dq
    if base is not None:
        quaternion = base[:, :4] / np.linalg.norm(base[:, :4], axis=1, keepdims=True)
        axis, linear = quaternion[:, 1:], base[:, 7:10]
        twice = 2 * np.cross(axis, linear)
        qpos[:, 3:7] = quaternion
        qvel[:, :3] = linear + quaternion[:, :1] * twice + np.cross(axis, twice)
        qvel[:, 3:6] = base[:, 4:7]
    return qpos, qvel
