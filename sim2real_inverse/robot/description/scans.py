"""Scans as part of a model: boxes around an arm, or a height field under legs."""

from collections.abc import Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.scan_files import scanned_points
from sim2real_inverse.schema.scans import ScanConfig

_LONGEST_BOX = 8  # Cells: MuJoCo and the clearance both sift shapes by their bounding spheres.
_MOST_BOXES = 2000  # Each is checked against the arm's links in the control loop.
_MOST_CELLS = 1000  # Along a side of a height field.
_BEYOND_REACH = 0.15  # m
_ON_THE_ROBOT = 0.01  # m from a link at home, within which a point is the robot's own
_GREY = [0.62, 0.6, 0.56, 1.0]


def add_obstacles(
    spec: mujoco.MjSpec, scans: Sequence[ScanConfig], joints: list[str], home: Array
) -> None:
    """Boxes that hold every point within the arm's reach. They are aligned with the world."""
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[[model.joint(name).qposadr[0] for name in joints]] = home
    mujoco.mj_kinematics(model, data)
    roots = [model.body_rootid[model.joint(name).bodyid[0]] for name in joints]
    links = np.flatnonzero(np.isin(model.body_rootid[model.geom_bodyid], roots))
    for scan in scans:
        points = scanned_points(scan)
        nearest = np.min([_beyond_reach(model, data, points, root) for root in set(roots)], axis=0)
        if nearest.min() > _BEYOND_REACH:
            raise InputError(
                f"scans: {scan.file.name} lies {nearest.min():.2f} m out of reach; check"
                " its position, rpy and scale"
            )
        points = points[nearest <= _BEYOND_REACH]
        for geom in links:
            own = (points - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3)
            centre, half = model.geom_aabb[geom].reshape(2, 3)
            points = points[(np.abs(own - centre) > half + _ON_THE_ROBOT).any(axis=1)]
        for number, (low, high) in enumerate(_boxes(points, scan.resolution)):
            if number == _MOST_BOXES:
                raise InputError(
                    f"scans: {scan.file.name} needs over {_MOST_BOXES} boxes; raise its resolution"
                )
            box = {"pos": (low + high) / 2, "size": (high - low) / 2, "rgba": _GREY}
            spec.worldbody.add_geom(
                type=mujoco.mjtGeom.mjGEOM_BOX, contype=1, conaffinity=1, group=0, **box
            )


def _beyond_reach(model: mujoco.MjModel, data: mujoco.MjData, points: Array, root: int) -> Array:
    lengths, slides = np.zeros(model.nbody), model.jnt_type == int(mujoco.mjtJoint.mjJNT_SLIDE)
    np.add.at(lengths, model.jnt_bodyid[slides], np.abs(model.jnt_range[slides]).max(axis=1))
    for body in np.flatnonzero(model.body_rootid == root)[1:]:
        lengths[body] += lengths[model.body_parentid[body]] + np.linalg.norm(model.body_pos[body])
    ends = lengths[model.geom_bodyid] + np.linalg.norm(model.geom_pos, axis=1) + model.geom_rbound
    reach = ends[model.body_rootid[model.geom_bodyid] == root].max(initial=lengths.max())
    return np.subtract(np.linalg.norm(points - data.xpos[root], axis=1), reach)


def _boxes(points: Array, resolution: float) -> Iterator[tuple[Array, Array]]:
    """Each grows along x, y and then z while its cells are filled, and shrinks to its points."""
    cells, which = np.unique(np.floor(points / resolution).astype(int), axis=0, return_inverse=True)
    low, high = np.full(cells.shape, np.inf), np.full(cells.shape, -np.inf)
    np.minimum.at(low, which.ravel(), points)
    np.maximum.at(high, which.ravel(), points)
    left = {tuple(cell): row for row, cell in enumerate(cells.tolist())}
    for first in list(left):
        if first not in left:
            continue
        members = [first]
        for step in np.eye(3, dtype=int):
            face = members
            for _ in range(_LONGEST_BOX - 1):
                face = [*map(tuple, (face + step).tolist())]
                if not all(cell in left for cell in face):
                    break
                members = members + face
        rows = [left.pop(cell) for cell in members]
        # The surface goes on between the points.
        yield low[rows].min(axis=0) - resolution / 8, high[rows].max(axis=0) + resolution / 8


def ground_shape(spec: mujoco.MjSpec, scan: ScanConfig) -> dict[str, Any]:
    """Adds a height field of each cell's highest point, and gives the keys of a geom for it. A
    cell with no point has the height of the nearest that has. None is below the model's floor."""
    from scipy.ndimage import distance_transform_edt

    points, step = scanned_points(scan), scan.resolution
    corner = points[:, :2].min(axis=0)
    columns, rows = np.rint((points[:, :2] - corner) / step).astype(int).T
    if not 0 < min(rows.max(), columns.max()) <= max(rows.max(), columns.max()) < _MOST_CELLS:
        raise InputError(
            f"scans: a ground is 2 to {_MOST_CELLS} cells wide, and {scan.file.name} is"
            f" {columns.max() + 1} by {rows.max() + 1}; check its scale, rpy and resolution"
        )
    heights = np.full((rows.max() + 1, columns.max() + 1), -np.inf)
    np.maximum.at(heights, (rows, columns), points[:, 2])
    heights = heights[tuple(distance_transform_edt(np.isinf(heights), return_indices=True)[1])]
    if (lowest := heights.min()) < -step:
        raise InputError(
            f"scans: {scan.file.name} dips {-lowest:.2f} m below the floor; raise its position"
        )
    half = step * np.array([columns.max(), rows.max()]) / 2
    field = spec.add_hfield(name="sim2real_ground", nrow=len(heights), ncol=heights.shape[1])
    field.size = [*half, max(np.ptp(heights), 1e-6), 0.1]
    field.userdata = heights.ravel().tolist()
    kind = mujoco.mjtGeom.mjGEOM_HFIELD
    return {"type": kind, "hfieldname": field.name, "pos": [*(corner + half), lowest]}
