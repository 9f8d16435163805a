"""What a stand-in's camera sees: the scene under a camera gap, through a lens and a sensor."""

from functools import lru_cache, partial
from typing import Any

import mujoco
import numpy as np
from scipy import ndimage, sparse

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates
from sim2real_inverse.simulation.stand_in.camera_gap import MOST_CLUTTER, CameraGap
from sim2real_inverse.simulation.stand_in.floor import add_scanned_ground
from sim2real_inverse.vision.canvas import Canvas
from sim2real_inverse.vision.pictures import as_stored, focal_length
from sim2real_inverse.vision.stage import Stage, add_sun, own_colours

_PATTERNS = 6
_MARGIN = 0.125  # Of a picture, on each side, for a lens that sees past its corners.
_CLEAR = 0.12  # m from the clutter to any place that an object may have
_EDGE = 0.1  # m of depth from one pixel to the next
_AWAY = [0.0, 0.0, -1000.0]
_RESTORED = ("geom_rgba", "geom_matid", "light_active")


class Studio:
    """Its pictures are larger than the policy's, as a real camera's are."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._robot, self._stage = robot, Stage(robot, name, partial(_add_props, robot))
        self._own, model = self._stage.config, self._stage.model
        self._scale = 3 if self._own.depth else 2
        self._size = tuple(self._scale * side for side in self._own.shape[:2])
        self._drawn = tuple(side + 2 * round(_MARGIN * side) for side in self._size)
        self._canvas = Canvas(model, self._drawn[1], self._drawn[0], 0, 4 * max(self._size))
        self._clutter = [model.geom(f"sim2real_clutter_{n}").id for n in range(MOST_CLUTTER)]
        self._plain = {key: getattr(model, key).copy() for key in _RESTORED}
        self._headlight = {
            key: getattr(model.vis.headlight, key).copy()
            for key in ("ambient", "diffuse", "specular")
        }
        self._has_shadows = robot.model.vis.quality.shadowsize > 0
        self.dress(CameraGap())

    def dress(self, gap: CameraGap) -> None:
        """For the pictures from now on."""
        stage, model, random = self._stage, self._stage.model, np.random.default_rng(gap.seed)
        self._gap, self._focal = gap, focal_length(max(1.0, stage.fovy + gap.fovy), self._size[0])
        stage.mount(np.array(gap.shift), np.radians(gap.turn), self._focal, self._drawn[0])
        for key, values in self._plain.items():
            getattr(model, key)[:] = values
        if gap.tint:
            colours, which = np.unique(own_colours(model), axis=0, return_inverse=True)
            colours[:, :3] += random.uniform(-gap.tint, gap.tint, (len(colours), 3))
            model.geom_rgba[:] = np.clip(colours, 0.0, 1.0)[which.ravel()]
        if gap.textures:
            fixed = ~np.any([stage.on_robot, *stage.on_objects.values()], axis=0)
            model.geom_rgba[:] = own_colours(model)
            model.geom_matid[fixed] = model.nmat - 1 - random.integers(_PATTERNS, size=fixed.sum())
        self._light(gap)
        self._strew(gap.clutter, random)

    def picture(self, qpos: Array, objects: ObjectStates, random: np.random.Generator) -> Array:
        """`qpos` is the robot's own."""
        gap, stage = self._gap, self._stage
        stage.pose(qpos, objects)
        self._canvas.show(stage.data, stage.camera)
        bend = round(gap.distortion / self._focal**2, 7)
        if self._own.depth:
            depths = self._canvas.surfaces()[1].ravel()[_nearest(self._size, self._drawn, bend)]
            return self._sensed_depths(depths, random)
        colours = self._canvas.colours(gap.light.shadows if gap.light else self._has_shadows)
        flat = _bilinear(self._size, self._drawn, bend) @ colours.reshape(-1, 3).astype(np.float32)
        squares = _offsets(self._size)[2][..., None]
        values = flat.reshape(*self._size, 3) * (1 - gap.vignette * squares / squares.max()) / 255
        values = ndimage.gaussian_filter(values, self._scale * gap.blur, truncate=3, axes=(0, 1))
        values += gap.noise * random.standard_normal(values.shape, np.float32)
        return as_stored(values, self._own)

    def _sensed_depths(self, depths: Array, random: np.random.Generator) -> Array:
        gap, depths = self._gap, np.minimum(depths, self._own.far)
        sensed = ndimage.gaussian_filter(depths, self._scale * gap.blur)
        sensed *= 1 + gap.noise * random.standard_normal(depths.shape, np.float32)
        if gap.holes:
            patches = random.random([side // 6 + 1 for side in depths.shape]) < gap.holes
            sensed[patches.repeat(6, 0).repeat(6, 1)[: len(depths), : depths.shape[1]]] = 0.0
            # What an edge hides from the second lens.
            sensed[:, 1:][np.diff(depths, axis=1) < -_EDGE] = 0.0
        return as_stored(sensed[..., None], self._own)

    def _light(self, gap: CameraGap) -> None:
        model, headlight = self._stage.model, self._stage.model.vis.headlight
        for key, values in self._headlight.items():
            getattr(headlight, key)[:] = values * (gap.light is None)
        if (light := gap.light) is not None:
            sun, colour = self._stage.aim_sun(np.array(light.direction)), np.array(light.colour)
            model.light_diffuse[sun], headlight.ambient[:] = np.outer(
                [light.strength, light.ambient], colour
            )

    def _strew(self, count: int, random: np.random.Generator) -> None:
        """On whatever fixed surface a random pixel shows."""
        stage, model, data, left = (
            self._stage,
            self._stage.model,
            self._stage.data,
            self._clutter[:count],
        )
        model.geom_pos[self._clutter] = _AWAY
        stage.pose(self._robot.home_qpos, stage.scene.resting)
        eye, axes = data.cam_xpos[stage.camera], data.cam_xmat[stage.camera].reshape(3, 3)
        zones = [
            (data.xpos[own.body], np.add(self._robot.config.objects[name].scatter[:3], _CLEAR))
            for name, own in stage.scene.objects.items()
        ]
        for pixel in random.uniform(-0.5, 0.5, (8 * count, 2)) * self._size[::-1]:
            ray, hit = axes @ np.append(pixel / self._focal, -1.0), np.empty(1, np.int32)
            place = eye + ray * (distance := mujoco.mj_ray(model, data, eye, ray, None, 1, -1, hit))
            is_free = all((np.abs(place - centre) > room).any() for centre, room in zones)
            if (
                left
                and distance > 0
                and is_free
                and not model.body_weldid[model.geom_bodyid[hit[0]]]
            ):
                geom, size = left.pop(), random.uniform(0.015, 0.05, 3)
                model.geom_size[geom], model.geom_pos[geom] = size, place + [0, 0, size[2]]
                model.geom_rgba[geom, :3] = random.random(3)


def _add_props(robot: Robot, spec: mujoco.MjSpec) -> None:
    add_sun(spec)
    add_scanned_ground(robot, spec)
    random = np.random.default_rng(0)
    for number in range(_PATTERNS):
        name, grain = f"sim2real_pattern_{number}", random.uniform(0.5, 4, 2)
        pattern = ndimage.gaussian_filter(random.standard_normal((64, 64)), grain, mode="wrap")
        grey = np.clip(205 + 30 * pattern / pattern.std(), 0, 255).astype(np.uint8)
        kind = mujoco.mjtTexture.mjTEXTURE_2D
        texture = spec.add_texture(name=name, type=kind, width=64, height=64, nchannel=3)
        texture.data = grey.repeat(3).tobytes()
        material = spec.add_material(name=name, texuniform=True, texrepeat=[3, 3])
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    # On a body that may move, since MuJoCo places the world's own geoms only once.
    body = spec.worldbody.add_body(name="sim2real_clutter", mocap=True)
    for number in range(MOST_CLUTTER):
        body.add_geom(
            name=f"sim2real_clutter_{number}",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[0.05] * 3,
            pos=[0.1, 0.1, 0.1 * number - 0.05],
            euler=[0, 0, random.uniform(0, 90)],
            contype=0,
            conaffinity=0,
            group=0,
            mass=0,
        )


@lru_cache(maxsize=4)
def _offsets(size: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Of each pixel from the axis: down, across, and the square of the distance."""
    down, across = np.mgrid[: size[0], : size[1]] - (np.reshape(size, (2, 1, 1)) - 1) / 2
    return down, across, (down**2 + across**2).astype(np.float32)


def _sources(size: tuple[int, ...], drawn: tuple[int, ...], bend: float) -> list[Array]:
    *offsets, squares = _offsets(size)
    gain = 1 / np.maximum(1 - bend * squares, 0.1)
    return [
        np.clip(gain * own + (side - 1) / 2, 0, side - 1.001)
        for own, side in zip(offsets, drawn, strict=True)
    ]


@lru_cache(maxsize=128)
def _nearest(size: tuple[int, ...], drawn: tuple[int, ...], bend: float) -> Array:
    rows, columns = np.rint(_sources(size, drawn, bend)).astype(int)
    return np.add(rows * drawn[1], columns)


@lru_cache(maxsize=128)
def _bilinear(size: tuple[int, ...], drawn: tuple[int, ...], bend: float) -> Any:
    """A sparse matrix, which takes a tenth of the time that interpolating does."""
    (down, rows), (across, columns) = (np.modf(own.ravel()) for own in _sources(size, drawn, bend))
    shares = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    places = (rows * drawn[1] + columns).astype(int)[:, None] + [0, 1, drawn[1], drawn[1] + 1]
    parts = np.transpose(shares).ravel(), places.ravel(), np.arange(0, places.size + 1, 4)
    return sparse.csr_array(parts, (len(places), drawn[0] * drawn[1]), np.float32)
