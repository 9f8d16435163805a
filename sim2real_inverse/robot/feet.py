"""Where a floating base's feet are and how they move, by its joints and its IMU."""

from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.ground import Ground
from sim2real_inverse.robot.rotations import cross, rotated

_LEVEL = 0.98  # The cosine of a sole's tilt at home.


class FootMotion(NamedTuple):
    """Each is shaped (rows, feet, 3), in the world's axes, for each foot's lowest point."""

    position: Array
    """From the base's origin."""
    velocity: Array
    """As if that origin stood still."""
    turning: Array
    normal: Array
    """Of its sole, which means something only where feet are flat."""


class Feet:
    def __init__(self, model: mujoco.MjModel, base: int, ground: Ground, home: Array) -> None:
        self._model, self._data, self._base = model, mujoco.MjData(model), base
        self._floor, self._geoms = ground.floor, list(ground.feet)
        self._soles = ground.soles
        self._bodies = model.geom_bodyid[self._geoms]
        self._links = model.body_weldid[[self._bodies[at[0]] for at in ground.soles]]
        self._data.qpos[:] = home
        mujoco.mj_kinematics(model, self._data)
        # A sole is square to its link, even where `home` tilts it a little.
        ups = self._data.xmat[self._links, 6:]
        self._normals = np.sign(ups) * (np.abs(ups) == np.abs(ups).max(axis=1, keepdims=True))
        rounded = [int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CYLINDER)]
        is_point = (
            len(self._geoms) == len(self._links) and model.geom_type[self._geoms[0]] in rounded
        )
        self.can_lie_flat = bool(not is_point and np.abs(ups).max(axis=1).min() > _LEVEL)

    def __call__(self, qpos: Array, qvel: Array) -> FootMotion:
        """For rows of each. The base's position and linear velocity are not read."""
        model, data, aloft = self._model, self._data, (0.0, 0.0, 10.0)
        ends, twists = np.empty((2, len(qpos), len(self._geoms), 6))
        turns = np.empty((len(qpos), len(self._links), 4))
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
            turns[row] = data.xquat[self._links]
        lowest = [at[ends[:, at, 5].argmin(axis=1)] for at in self._soles]
        rows, columns = np.arange(len(qpos))[:, None], np.transpose(lowest)
        points, twists = ends[rows, columns, 3:], twists[rows, columns]
        velocity = twists[..., 3:] + cross(twists[..., :3], points - centres)
        return FootMotion(points - aloft, velocity, twists[..., :3], rotated(turns, self._normals))
