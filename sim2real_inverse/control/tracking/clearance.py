"""Which joints may be explored, given what the robot is close to."""

import itertools

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

_BRAKING_TIME = 0.15  # s, in which a joint that nears a limit could still be stopped


class Clearance:
    def __init__(self, robot: Robot) -> None:
        self._robot, limits = robot, robot.config.limits
        self._model, self._data = robot.model, mujoco.MjData(robot.model)
        self._low, self._high = (
            robot.limits.lower + limits.joint_margin,
            robot.limits.upper - limits.joint_margin,
        )
        self._data.qpos[:] = robot.home_qpos
        mujoco.mj_kinematics(self._model, self._data)

        clearance = robot.base.defaults.clearance if limits.clearance is None else limits.clearance
        geoms = _shapes(self._model)
        moving = self._model.body_weldid[self._model.geom_bodyid] != 0
        self._moving = [geom for geom in geoms if moving[geom]]
        fixed = [] if robot.base.moves else [geom for geom in geoms if not moving[geom]]
        candidates = (
            *itertools.combinations(self._moving, 2),
            *itertools.product(fixed, self._moving),
        )
        pairs = [pair for pair in candidates if not self._are_joined(*pair)]
        # Parts that are close at home by design are only kept from coming much closer.
        apart = np.array([self._distance(a, b, 2 * clearance) for a, b in pairs])
        self._pairs = np.array(pairs, dtype=int).reshape(-1, 2)[apart > 0]
        self._least = apart[apart > 0] / 2
        radius = np.where(self._model.geom_rbound > 0, self._model.geom_rbound, np.inf)
        self._reach = radius[self._pairs].sum(axis=1) + self._least
        self._box = None
        if limits.workspace is not None:
            corners = np.array([limits.workspace.lower, limits.workspace.upper])
            self._box = corners + [[clearance], [-clearance]]

    def allowed(self, q: Array, dq: Array) -> Array:
        """True for each joint that is clear now, and still is if the motion goes on a moment."""
        ahead = q + _BRAKING_TIME * dq
        within = (np.minimum(q, ahead) > self._low) & (np.maximum(q, ahead) < self._high)
        soon = self._robot.base.defaults.look_ahead
        return within & all(self._is_clear(q + time * dq) for time in {0.0, soon})

    def _is_clear(self, q: Array) -> bool:
        self._data.qpos[self._robot.qpos_index] = q
        mujoco.mj_kinematics(self._model, self._data)
        if self._box is not None and not self._is_inside(self._box):
            return False
        # A scan makes thousands of pairs, of which this leaves a few.
        first, second = (self._data.geom_xpos.take(own, axis=0) for own in self._pairs.T)
        first -= second
        near = np.einsum("nx,nx->n", first, first) < self._reach**2
        close = zip(self._pairs[near].tolist(), self._least[near].tolist(), strict=True)
        return all(self._distance(a, b, least) >= least for (a, b), least in close)

    def _is_inside(self, box: Array) -> bool:
        turn = self._data.geom_xmat[self._moving].reshape(-1, 3, 3)
        bounds = self._model.geom_aabb[self._moving][:, :, None]
        centre = self._data.geom_xpos[self._moving] + (turn @ bounds[:, :3])[..., 0]
        extent = (np.abs(turn) @ bounds[:, 3:])[..., 0]
        return bool(((centre - extent > box[0]) & (centre + extent < box[1])).all())

    def _distance(self, first: int, second: int, most: float) -> float:
        return mujoco.mj_geomDistance(self._model, self._data, first, second, most, None)

    def _are_joined(self, first: int, second: int) -> bool:
        model = self._model
        links = model.body_weldid[model.geom_bodyid[[first, second]]]
        parents = model.body_weldid[model.body_parentid[links]]
        return bool(links[0] == links[1] or (links == parents[::-1]).any())


def _shapes(model: mujoco.MjModel) -> list[int]:
    """Meshes that are only for show are slow to measure, so they count only for a bare body."""
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    primitive = model.geom_type != int(mujoco.mjtGeom.mjGEOM_MESH)
    shapes: list[int] = []
    for body in range(model.nbody):
        own = model.geom_bodyid == body
        chosen = own & (collides | primitive)
        shapes += np.flatnonzero(chosen if chosen.any() else own).tolist()
    return shapes
