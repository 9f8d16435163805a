"""Exploring beside a scan, with it in the robot file and without. Distances are to its points."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from scipy.spatial import KDTree

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.scan_files import scanned_points
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import NoTraining, StandInSession

_FAR = 0.1  # m, beyond which a distance is not worked out
_INTERVAL = 0.02  # s between looks


class _Gauge:
    def __init__(self, robot: Robot, points: Array) -> None:
        self._model, self._data, self._tree = (
            robot.model,
            mujoco.MjData(robot.model),
            KDTree(points),
        )
        self._links = np.flatnonzero(robot.model.body_weldid[robot.model.geom_bodyid]).tolist()

    def __call__(self, qpos: Array) -> float:
        """From the nearest link, m. It is negative for a point that is inside one."""
        model, data, least = self._model, self._data, _FAR
        data.qpos[:] = qpos
        mujoco.mj_kinematics(model, data)
        for geom in self._links:
            if near := self._tree.query_ball_point(
                data.geom_xpos[geom], model.geom_rbound[geom] + max(least, 0)
            ):
                own = (self._tree.data[near] - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(
                    3, 3
                )
                least = min(least, float(self._distances(geom, own).min()))
        return least

    def _distances(self, geom: int, points: Array) -> Array:
        """Any shape but a capsule or a cylinder counts as its bounding box."""
        kind, (radius, half, _) = self._model.geom_type[geom], self._model.geom_size[geom]
        out, along = np.hypot(points[:, 0], points[:, 1]), np.abs(points[:, 2]) - half
        if kind == int(mujoco.mjtGeom.mjGEOM_CAPSULE):
            return np.subtract(np.hypot(out, np.maximum(along, 0)), radius)
        centre, size = self._model.geom_aabb[geom].reshape(2, 3)
        is_round = kind == int(mujoco.mjtGeom.mjGEOM_CYLINDER)
        beyond = (
            np.column_stack([out - radius, along]) if is_round else np.abs(points - centre) - size
        )
        return np.add(
            np.linalg.norm(np.maximum(beyond, 0), axis=1), np.minimum(beyond.max(axis=1), 0)
        )


def scan_figures(
    robot: Robot, episodes: int, margin: float, seed: int, advance: Callable[[], None]
) -> dict[str, Any]:
    """A policy is never steered, so only episodes count whose own path keeps the `margin`."""
    if not robot.config.scans or robot.base.moves:
        raise InputError("this needs a fixed base, and a robot file with scans")
    unaware = Robot(robot.config.changed(scans=[]))
    gauge = _Gauge(unaware, np.vstack([scanned_points(scan) for scan in robot.config.scans]))

    def played(own: Robot, episode: int, explores: bool) -> tuple[float, float]:
        """The least distance, and the share of the time that it explored for."""
        with (session := StandInSession(own, NoTraining if explores else None, seed + episode)):
            session.learning, offsets = explores, []
            answer = session.answer

            def watched(*given: Any) -> Array:
                command, offset = answer(*given), session.machine.tracker.exploration
                offsets.append(offset is not None and bool(offset.any()))
                return command

            session.answer = watched  # type: ignore[method-assign, assignment]
            (loop := Episodes(unaware, Gap(), session)).play(False, seed, episode)
        steps = loop.steps[:: max(1, round(_INTERVAL / own.dt))]
        return min(gauge(step.measured.qpos) for step in steps), float(np.mean(offsets))

    results: dict[str, list[tuple[float, float]]] = {"not exploring": [], "without": [], "with": []}
    for episode in range(episodes):
        if (plain := played(unaware, episode, False))[0] >= margin:
            results["not exploring"].append(plain)
            results["without"].append(played(unaware, episode, True))
            results["with"].append(played(robot, episode, True))
        advance()
    if not results["with"]:
        raise InputError("the task's own path meets the scan in every episode; move the scan")
    rows = [
        {
            "scan": name,
            "collisions": sum(distance <= 0 for distance, _ in own),
            "least_distance": min(own)[0],
            "exploring": float(np.mean([share for _, share in own])),
        }
        for name, own in results.items()
    ]
    return {
        "episodes": len(results["with"]),
        "boxes": robot.model.ngeom - unaware.model.ngeom,
        "rows": rows,
    }
