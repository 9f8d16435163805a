"""A floating base's velocity from its legs, for robots that report no odometry."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.ground import Ground

# A foot this far above the lowest, m, counts 1/e as much.
_CLEARANCE = 0.008
# A foot that disagrees with the estimate by this much, m/s, is lifting, landing or slipping.
_DISAGREEMENT = 0.15
_SMOOTHING = 0.02  # s, long enough to span a foot's landing
_LONGEST_GAP = 0.1  # s, after which the last estimate says nothing


class Odometry:
    """For a base whose velocity is measured, or that has none."""

    def fill(self, times: Array, qpos: Array, qvel: Array) -> None:
        """Writes the base's linear velocity into each row of `qvel`, where it is not there yet."""


class LegOdometry(Odometry):
    """The feet that are lowest and stillest are taken to be on the floor, and not to move."""

    def __init__(self, model: mujoco.MjModel, base: int, ground: Ground, home: Array) -> None:
        self._model, self._data, self._ground = model, mujoco.MjData(model), ground
        self._feet = ground.standing_on(home)
        if not self._feet:
            raise InputError("ros.odometry is needed: the base floats, and has no feet on a floor")
        self._bodies = self._model.geom_bodyid[self._feet]
        self._root = base
        self._time = -np.inf
        self._velocity = np.zeros(3)
        self.contacts = np.ones(len(self._feet))
        """How far each foot is believed to be down, from 0 to 1."""

    def __call__(self, time: float, qpos: Array, qvel: Array) -> Array:
        """In the world frame, as `qvel[:3]`, which is not read."""
        heights, implied = self._feet_at(qpos, qvel)
        elapsed, self._time = time - self._time, time
        self.contacts = np.exp((heights.min() - heights) / _CLEARANCE)
        if not 0 <= elapsed < _LONGEST_GAP:
            self._velocity = self.contacts @ implied / self.contacts.sum()
            return self._velocity
        change = implied - self._velocity
        self.contacts /= 1 + (change**2).sum(axis=1) / _DISAGREEMENT**2
        step = elapsed / (elapsed + _SMOOTHING) / self.contacts.sum()
        self._velocity = self._velocity + step * (self.contacts @ change)
        return self._velocity

    def fill(self, times: Array, qpos: Array, qvel: Array) -> None:
        for row, time in enumerate(times.tolist()):
            qvel[row, :3] = self(time, qpos[row], qvel[row])

    def _feet_at(self, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        """Each foot's height, and the base's velocity if its lowest point stands still."""
        model, data = self._model, self._data
        data.qpos[:], data.qvel[:] = qpos, qvel
        data.qpos[:3], data.qvel[:3] = (0.0, 0.0, 10.0), 0.0
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        ends = np.empty((len(self._feet), 6))
        for foot, row in zip(self._feet, ends, strict=True):
            mujoco.mj_geomDistance(model, data, self._ground.floor, foot, 100.0, row)
        lever, twist = ends[:, 3:] - data.subtree_com[self._root], data.cvel[self._bodies]
        # np.cross costs more than all the rest.
        turning = (
            twist[:, [1, 2, 0]] * lever[:, [2, 0, 1]] - twist[:, [2, 0, 1]] * lever[:, [1, 2, 0]]
        )
        return ends[:, 5], -(twist[:, 3:] + turning)
