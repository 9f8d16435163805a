"""The floor under a stand-in robot: its grip, softness, steps and slope."""

from functools import lru_cache, partial
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.scans import ground_shape
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.scans import ScanConfig
from sim2real_inverse.simulation.stand_in.gap import Floor

# The floor has no end, so a few slabs keep moving to wherever the robot is.
_SLABS = 3
_HALF_LENGTH, _HALF_WIDTH, _HALF_THICKNESS = 5.0, 3.0, 0.1  # m
_PATTERN = 4.0  # m, after which bumps repeat
_HIGHEST = 0.2  # m, the most roughness that a gap can have
_STANCE = 0.5  # m from the base, within which the feet are
_LOWERING = 0.005  # m at a time, until a foot touches
_BUMPS = np.random.default_rng(0).random((20, 20))


def robot_on(robot: Robot, floor: Floor) -> Robot:
    """The robot, with whatever scenery this floor needs in its model."""
    if floor != Floor() and not robot.base.has_floor:
        raise InputError("floor needs a floating base with contacts")
    if _ground_scan(robot) is not None:
        if floor.step or floor.roughness:
            raise InputError("a scanned ground has no step or roughness")
        return _with_scenery(robot, "scan")
    if floor.step or floor.roughness:
        return _with_scenery(robot, "bumps" if floor.roughness else "steps")
    return robot


def add_scanned_ground(robot: Robot, spec: mujoco.MjSpec) -> None:
    """If the robot file has one."""
    if (scan := _ground_scan(robot)) is not None:
        _add_slabs(spec, [ground_shape(spec, scan)], 0.0)


def _ground_scan(robot: Robot) -> ScanConfig | None:
    return next((scan for scan in robot.config.scans if scan.kind == "ground"), None)


@lru_cache(maxsize=4)
def _with_scenery(robot: Robot, kind: str) -> Robot:
    kinds = {"scan": partial(add_scanned_ground, robot), "bumps": _add_bumps, "steps": _add_steps}
    return Robot(robot.config, scenery=kinds[kind])  # type: ignore[arg-type]


def _add_steps(spec: mujoco.MjSpec) -> None:
    size = [_HALF_LENGTH, _HALF_WIDTH, _HALF_THICKNESS]
    _add_slabs(spec, [{"type": mujoco.mjtGeom.mjGEOM_BOX, "size": size}] * _SLABS, -1.0)


def _add_bumps(spec: mujoco.MjSpec) -> None:
    heights = np.pad(np.tile(_BUMPS, (3, 3)), (0, 1), mode="wrap")
    field = spec.add_hfield(name="sim2real_bumps", nrow=len(heights), ncol=len(heights))
    field.size = [1.5 * _PATTERN, 1.5 * _PATTERN, _HIGHEST, _HALF_THICKNESS]
    field.userdata = heights.ravel().tolist()
    _add_slabs(spec, [{"type": mujoco.mjtGeom.mjGEOM_HFIELD, "hfieldname": field.name}], 0.0)


def _add_slabs(spec: mujoco.MjSpec, shapes: list[dict[str, Any]], height: float) -> None:
    """Each touches whatever the model's own floor does."""
    plane = next(geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE)
    names = [(pair.geomname1, pair.geomname2) for pair in spec.pairs]
    paired = [a if b == plane.name else b for a, b in names if plane.name in (a, b)]
    for number, shape in enumerate(shapes):
        name = f"sim2real_slab_{number}"
        spec.worldbody.add_body(name=name, mocap=True, pos=[0, 0, height]).add_geom(
            name=name,
            **shape,
            contype=plane.contype,
            conaffinity=plane.conaffinity,
            rgba=[0.55, 0.45, 0.35, 1],
        )
        for foot in paired:
            spec.add_pair(geomname1=name, geomname2=foot)


class Terrain:
    """Sets a floor into a model from `robot_on`. A slope turns gravity, and not the plane."""

    def __init__(self, robot: Robot, model: mujoco.MjModel, floor: Floor) -> None:
        self._floor, self.step, self.slope = floor, floor.step, np.radians(floor.slope)
        self._slabs = np.arange(robot.model.ngeom, model.ngeom)
        self._turn = np.empty(4)
        mujoco.mju_axisAngle2Quat(self._turn, [0, -1, 0], np.radians(floor.slope))
        if floor.slope:
            level = model.opt.gravity.copy()
            mujoco.mju_rotVecQuat(model.opt.gravity, level, self._turn * [1, -1, -1, -1])
        self._model, self._field = model, None
        self.rise = floor.roughness
        """What a robot has to start above the plane, to be clear of the ground."""
        if len(self._slabs) and not floor.step:
            self._field = model.hfield(model.geom_dataid[self._slabs[0]])
            self._field.size[2] = floor.roughness or self._field.size[2]
            self.rise = floor.roughness or self._top_near(np.zeros(2), mujoco.MjData(model))
        if len(self._slabs) or floor.friction or floor.softness:
            self._set_contacts(robot, model)
        if floor.step:
            model.geom_size[self._slabs, 0] = floor.step_length / 2

    def follow(self, data: mujoco.MjData) -> None:
        """Puts the slabs on the raised strips that are nearest to the robot."""
        floor = self._floor
        if floor.roughness:
            data.mocap_pos[-1] = *(_PATTERN * np.rint(data.qpos[:2] / _PATTERN)), 0.0
        elif floor.step:
            apart, (x, y) = floor.step_length * (1 if floor.stairs else 2), data.qpos[:2].tolist()
            nearest = round((x - floor.step_length) / apart)
            middles = floor.step_length + apart * (nearest + np.arange(-1, 2))
            tops = self.height(middles) - _HALF_THICKNESS
            data.mocap_pos[-_SLABS:] = np.column_stack([middles, [y] * _SLABS, tops])

    def height(self, x: Array) -> Array:
        """Of the strips. The one at the origin is not raised."""
        strip = np.rint(x / self._floor.step_length)
        return self._floor.step * (np.maximum(strip, 0) if self._floor.stairs else strip % 2)

    def heights(self, points: Array, data: mujoco.MjData) -> Array:
        """Of the ground, at rows of x and y."""
        if (field := self._field) is None:
            return self.height(points[:, 0])
        origin, last = (
            data.mocap_pos[-1] + self._model.geom_pos[self._slabs[0]],
            field.data.shape[::-1],
        )
        shares = (points - origin[:2]) / (2 * field.size[:2]) + 0.5
        within, cells = np.modf(np.clip(shares, 0, 1 - 1e-9) * np.subtract(last, 1))
        (across, along), (columns, rows) = within.T, cells.astype(int).T
        near, far = (
            (1 - across) * field.data[own, columns] + across * field.data[own, columns + 1]
            for own in (rows, rows + 1)
        )
        heights = origin[2] + field.size[2] * ((1 - along) * near + along * far)
        return np.where((np.abs(shares - 0.5) <= 0.5).all(axis=1), heights, 0.0)

    def scatter(self, data: mujoco.MjData, random: np.random.Generator) -> None:
        """Sets a robot that is at its start down at a random place on uneven ground."""
        if (field := self._field) is not None:
            centre = self._model.geom_pos[self._slabs[0], :2]
            data.qpos[:2] = centre + random.uniform(-0.5, 0.5, 2) * field.size[:2]
            data.qpos[2] += self._top_near(data.qpos[:2], data) - self.rise
            self._set_down(data)

    def _set_down(self, data: mujoco.MjData) -> None:
        """Else it would drop from the highest bump around, by a third of a small robot's height."""
        self.follow(data)
        for _ in range(round(_STANCE / _LOWERING)):
            data.qpos[2] -= _LOWERING
            mujoco.mj_kinematics(self._model, data)
            mujoco.mj_collision(self._model, data)
            if np.isin(self._model.geom_bodyid[data.contact.geom], self._ground_bodies).any():
                break
        data.qpos[2] += _LOWERING

    @property
    def _ground_bodies(self) -> Array:
        return np.append(self._model.geom_bodyid[self._slabs], 0)

    def _top_near(self, place: Array, data: mujoco.MjData) -> float:
        grid = _STANCE * np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1).T
        return float(self.heights(place + grid, data).max())

    def level(self, qpos: Array, qvel: Array) -> None:
        """Turns a base's state from the plane's frame to gravity's, as an IMU has it."""
        if self._floor.slope:
            mujoco.mju_mulQuat(qpos[3:7], self._turn, qpos[3:7].copy())
            mujoco.mju_rotVecQuat(qvel[:3], qvel[:3].copy(), self._turn)

    def _set_contacts(self, robot: Robot, model: mujoco.MjModel) -> None:
        """MuJoCo mixes the two geoms' values, so the floor takes the mixture and has priority."""
        floor, (plane, dimension, friction, solref, solimp) = self._floor, _foot_contact(robot)
        if floor.softness:
            solref = np.array([floor.softness, 1.0])
        low = floor.friction or friction[0]
        for geoms, grip in (([plane], low), (self._slabs, floor.step_friction or low)):
            model.geom_priority[geoms] = robot.model.geom_priority.max() + 1
            model.geom_condim[geoms], model.geom_friction[geoms] = dimension, [grip, *friction[2:4]]
            model.geom_solref[geoms], model.geom_solimp[geoms] = solref, solimp
            pairs = np.isin(model.pair_geom1, geoms) | np.isin(model.pair_geom2, geoms)
            model.pair_dim[pairs], model.pair_friction[pairs] = (
                dimension,
                [grip, grip, *friction[2:]],
            )
            model.pair_solref[pairs], model.pair_solimp[pairs] = solref, solimp


def usual_friction(robot: Robot) -> float:
    """Between the model's own floor and a foot."""
    return float(_foot_contact(robot)[2][0])


@lru_cache(maxsize=4)
def _foot_contact(robot: Robot) -> tuple[int, int, Array, Array, Array]:
    """The plane's geom, and what the model's own contact between it and a foot is like."""
    ground, data = robot.base.ground, mujoco.MjData(robot.model)
    data.qpos[:] = ground.place(robot.home_qpos)
    data.qpos[2] -= 0.002
    mujoco.mj_forward(robot.model, data)
    foot = next(contact for contact in data.contact if ground.floor in contact.geom)
    return ground.floor, foot.dim, foot.friction.copy(), foot.solref.copy(), foot.solimp.copy()
