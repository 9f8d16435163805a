"""The ground under a base. No sensor gives a floating base's height, so its feet do."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError

_FAR = 100.0  # m, beyond any distance from a foot to the floor
_TOUCHING = 0.03  # m above the lowest foot, within which another counts as standing


class Ground:
    """None, as under a mounted robot."""

    floor = -1
    """The floor's geom, where there is one."""

    def place(self, qpos: Array) -> Array:
        """A copy of `qpos`, with the base where the ground puts it."""
        return qpos.copy()

    def standing_on(self, qpos: Array) -> list[int]:
        """The geoms that are on the ground in this pose."""
        return []


class LevelFloor(Ground):
    """Lowers the base until the feet sink into the soft floor as far as its weight sinks them."""

    def __init__(self, model: mujoco.MjModel, base: int, home: Array) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self.floor, self._feet = _floor_and_feet(model, base)
        self._ranks = np.arange(1, len(self._feet) + 1)
        self._total_sink = self._sink_at_rest(home)

    def place(self, qpos: Array) -> Array:
        placed, clearances = qpos.copy(), np.sort(self._clearances(qpos))
        # With the lowest k feet down, sharing the total sink, the drop is each of these.
        drops = (np.cumsum(clearances) + self._total_sink) / self._ranks
        placed[:3] = self._data.qpos[:3]
        placed[2] -= drops.min()
        return placed

    def standing_on(self, qpos: Array) -> list[int]:
        clearances = self._clearances(qpos)
        return [self._feet[i] for i in np.flatnonzero(clearances < clearances.min() + _TOUCHING)]

    def _clearances(self, qpos: Array) -> Array:
        model, data = self._model, self._data
        data.qpos[:] = qpos
        data.qpos[:3] = 0.0, 0.0, 10.0
        mujoco.mj_kinematics(model, data)
        return np.array(
            [mujoco.mj_geomDistance(model, data, self.floor, g, _FAR, None) for g in self._feet]
        )

    def _sink_at_rest(self, home: Array) -> float:
        clearances = self._clearances(home)
        low, high = clearances.min() - 0.01, clearances.min() + 0.05
        raised = self._data.qpos[2]
        for _ in range(20):
            drop = (low + high) / 2
            self._data.qpos[2] = raised - drop
            mujoco.mj_inverse(self._model, self._data)
            low, high = (drop, high) if self._data.qfrc_inverse[2] > 0 else (low, drop)
        return float(np.maximum(0.0, drop - clearances).sum() + min(0.0, drop - clearances.min()))


def _floor_and_feet(model: mujoco.MjModel, base: int) -> tuple[int, list[int]]:
    planes = np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE))
    floor = int(planes[0])
    touches = (model.geom_contype & model.geom_conaffinity[floor]) | (
        model.geom_conaffinity & model.geom_contype[floor]
    )
    feet = set(np.flatnonzero(touches))
    feet |= {*model.pair_geom1[model.pair_geom2 == floor]}
    feet |= {*model.pair_geom2[model.pair_geom1 == floor]}
    own = sorted(int(geom) for geom in feet if model.body_rootid[model.geom_bodyid[geom]] == base)
    if not own:
        raise InputError("model: no geom of the robot collides with the floor")
    return floor, own
