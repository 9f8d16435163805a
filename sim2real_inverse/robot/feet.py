"""Where a floating base's feet are and how they move, by its joints and its IMU."""

from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.ground import Ground
from sim2real_inverse.robot.rotations import cross


class FootMotion(NamedTuple):
    """Each is shaped (rows, feet, 3), in the world's axes, for each foot's lowest point."""

    position: Array
    """From the base's origin."""
    velocity: Array
    """As if that origin stood still."""


class Feet:
    def __init__(self, model: mujoco.MjModel, base: int, ground: Ground) -> None:
        self._model, self._data, self._base = model, mujoco.MjData(model), base
        self._floor, self._geoms = ground.floor, list(ground.feet)
        self._bodies = model.geom_bodyid[self._geoms]

    def __call__(self, qpos: Array, qvel: Array) -> FootMotion:
        """For rows of each. The base's position and linear velocity are not read."""
        model, data, aloft = self._model, self._data, (0.0, 0.0, 10.0)
        ends, twists = np.empty((2, len(qpos), len(self._geoms), 6))
        centres = np.empty((len(qpos), 1, 3))
        data.qpos[:3], data.qvel[:3] = aloft, 0.0
        pose, speeds, cvel, centre = data.qpos[3:], data.qvel[3:], data.cvel, data.subtree_com
        for row, (pose[:], speeds[:]) in enumerate(zip(qpos[:, 3:], qvel[:, 3:], strict=True)):
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            for foot, end in zip(self._geoms, ends[row], strict=True):
                mujoco.mj_geomDistance(model, data, self._floor, foot, 100.0, end)
            twists[row], centres[row] = cvel[self._bodies], centre[self._base]
        points = ends[..., 3:]
        return FootMotion(
            points - aloft, twists[..., 3:] + cross(twists[..., :3], points - centres)
        )
