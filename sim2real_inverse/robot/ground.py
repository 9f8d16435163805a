"""The ground under a base. No sensor gives a floating base's height, so its feet do."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError

_FAR = 100.0  # m, beyond any distance from a foot to the floor
_TOUCHING = 0.03  # m above the lowest foot, within which another counts as standing
_EVEN = 0.004  # m by which standing feet differ on a flat floor, through their loads alone
_SOLE_TILT = 0.3  # rad, beyond which one geom of a link is above another, and not beside it
_LANDING_SPEED = 1.0  # m/s, which a soft floor takes its time constant to stop
_ALOFT = 10.0  # m, where a robot is held to measure its feet's distances


class Relief(NamedTuple):
    """The ground near a robot: a plane through the origin, and each foot's height above it."""

    normal: Array
    heights: Array


class PlacedState(NamedTuple):
    """A state that can be simulated, once its `relief` is laid. None is the model's own floor."""

    qpos: Array
    qvel: Array
    relief: Relief | None


class Ground:
    """None, as under a mounted robot."""

    floor = -1
    """The floor's geom, where there is one."""
    feet: Sequence[int] = ()
    """The geoms that stand on it at home."""
    soles: Sequence[Array] = ()
    """For each link that has any, their places among `feet`. It stands on whichever is lowest."""

    def stand(self, qpos: Array, qvel: Array, footing: Array | None) -> PlacedState:
        """A measured state, by its row of a recording's `footing`."""
        return PlacedState(self.place(qpos), qvel, None)

    @contextmanager
    def laid(self, relief: Relief | None) -> Iterator[None]:
        """Meanwhile, the model's floor is this."""
        yield

    def located(self, qpos: Array) -> Array:
        """`qpos`; or if it is as measured, with no position, that placed."""
        return qpos if qpos[:3].any() else self.place(qpos)

    def place(self, qpos: Array) -> Array:
        """A copy of `qpos`, with the base at rest on the model's own floor."""
        return qpos.copy()


class SoftFloor(Ground):
    """Lowers the base until the feet sink into the soft floor as far as its weight sinks them."""

    def __init__(self, model: mujoco.MjModel, base: int, home: Array) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        self.floor, self._geoms = _floor_and_geoms(model, base)
        self._ranks = np.arange(1, len(self._geoms) + 1)
        self._landing = _LANDING_SPEED * max(0.0, model.geom_solref[self.floor, 0])
        self._standing = self._find_feet(home)
        self.feet = [self._geoms[index] for index in self._standing]
        links = model.body_weldid[model.geom_bodyid[self.feet]]
        _, self._sole_of = np.unique(links, return_inverse=True)
        self.soles = [np.flatnonzero(self._sole_of == own) for own in range(len(set(links)))]
        clearances, drop = self._clearances(home), self._drop_at_rest(home)
        self._total_sink, self._soles_sink = (
            float(np.maximum(0.0, drop - own).sum() + min(0.0, drop - own.min()))
            for own in (clearances, self._of_soles(clearances))
        )
        pairs = np.array([model.pair_geom1, model.pair_geom2]).T
        on_floor = (pairs == self.floor).any(axis=1)
        self._pairs, self._paired = np.nonzero(
            on_floor[:, None] & (pairs[..., None] == self.feet).any(axis=1)
        )

    def stand(self, qpos: Array, qvel: Array, footing: Array | None) -> PlacedState:
        if footing is None:
            return super().stand(qpos, qvel, footing)
        normal, stance = np.array([-footing[0], -footing[1], 1.0]), footing[3:]
        normal /= math.hypot(*normal)
        placed = qpos.copy()
        # Turned so that the model's own floor stands for the plane.
        mujoco.mju_quatZ2Vec(turn := np.empty(4), normal)
        mujoco.mju_mulQuat(placed[3:7], turn * [1, -1, -1, -1], qpos[3:7])
        above = self._of_soles(self._clearances(placed)) - _ALOFT + footing[2] * normal[2]
        uneven = above - np.minimum(np.maximum(above, -_EVEN), _EVEN)
        # The ground under a foot that moves is unknown, but cannot be far above it.
        heights = stance * uneven + (1 - stance) * np.minimum(above + self._landing, 0.0)
        sink = self._soles_sink / max(stance.sum(), len(stance) / 2)
        # A margin raises the floor under one geom, and cannot lower it.
        lowest = min(0.0, heights.min())
        placed[:3], placed[3:7] = (footing[2] * normal[2] - sink - lowest) * normal, qpos[3:7]
        return PlacedState(placed, qvel, Relief(normal, heights - lowest))

    @contextmanager
    def laid(self, relief: Relief | None) -> Iterator[None]:
        if relief is None:
            yield
            return
        model, floor = self._model, self.floor
        margins = model.geom_margin, model.body_margin, model.pair_margin
        fields = *margins, model.geom_quat[floor], model.geom_sameframe
        before = [values.copy() for values in fields]
        raised = relief.heights[self._sole_of]
        mujoco.mju_quatZ2Vec(model.geom_quat[floor], relief.normal)
        model.geom_sameframe[floor] = 0
        model.geom_margin[self.feet] += raised
        model.body_margin[model.geom_bodyid[self.feet]] += raised.max()
        model.pair_margin[self._pairs] += raised[self._paired]
        try:
            yield
        finally:
            for values, old in zip(fields, before, strict=True):
                values[:] = old

    def place(self, qpos: Array) -> Array:
        placed, clearances = qpos.copy(), np.sort(self._clearances(qpos))
        # With the lowest k feet down, sharing the total sink, the drop is each of these.
        drops = (np.cumsum(clearances) + self._total_sink) / self._ranks
        placed[:3] = 0.0, 0.0, _ALOFT - drops.min()
        return placed

    def _find_feet(self, home: Array) -> Array:
        """The low geoms, but for a shin or an ankle that ends just above its own foot."""
        clearances, ends = self._clearances(home), np.empty((len(self._geoms), 6))
        for geom, end in zip(self._geoms, ends, strict=True):
            mujoco.mj_geomDistance(self._model, self._data, self.floor, geom, _FAR, end)
        links = self._model.body_weldid[self._model.geom_bodyid[self._geoms]]
        apart = np.linalg.norm(ends[:, None, 3:5] - ends[:, 3:5], axis=2)
        is_over = clearances[:, None] - clearances > np.maximum(_SOLE_TILT * apart, _EVEN)
        is_shin = is_over & (links[:, None] == links)
        carriers, is_higher = links, clearances[:, None] - clearances > _EVEN
        while (carriers := self._model.body_weldid[self._model.body_parentid[carriers]]).any():
            is_shin |= is_higher & (links[:, None] == carriers)
        return np.flatnonzero((clearances < clearances.min() + _TOUCHING) & ~is_shin.any(axis=1))

    def _clearances(self, qpos: Array) -> Array:
        model, data = self._model, self._data
        data.qpos[:] = qpos
        data.qpos[:3] = 0.0, 0.0, _ALOFT
        mujoco.mj_kinematics(model, data)
        return np.array(
            [mujoco.mj_geomDistance(model, data, self.floor, g, _FAR, None) for g in self._geoms]
        )

    def _of_soles(self, clearances: Array) -> Array:
        own = clearances[self._standing]
        return (
            own if len(own) == len(self.soles) else np.array([own[at].min() for at in self.soles])
        )

    def _drop_at_rest(self, home: Array) -> float:
        clearances = self._clearances(home)
        low, high = clearances.min() - 0.01, clearances.min() + 0.05
        for _ in range(20):
            drop = (low + high) / 2
            self._data.qpos[2] = _ALOFT - drop
            mujoco.mj_inverse(self._model, self._data)
            low, high = (drop, high) if self._data.qfrc_inverse[2] > 0 else (low, drop)
        return float(drop)


def _floor_and_geoms(model: mujoco.MjModel, base: int) -> tuple[int, list[int]]:
    planes = np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE))
    floor = int(planes[0])
    touches = (model.geom_contype & model.geom_conaffinity[floor]) | (
        model.geom_conaffinity & model.geom_contype[floor]
    )
    geoms = set(np.flatnonzero(touches))
    geoms |= {*model.pair_geom1[model.pair_geom2 == floor]}
    geoms |= {*model.pair_geom2[model.pair_geom1 == floor]}
    own = sorted(int(geom) for geom in geoms if model.body_rootid[model.geom_bodyid[geom]] == base)
    if not own:
        raise InputError("model: no geom of the robot collides with the floor")
    return floor, own
