"""A differentiable renderer, in the manner of OpenDR (Loper and Black 2014).

MuJoCo draws which geom each pixel shows, how far away it is, and how each light falls on it. A
picture is linear in the colours and in the lights. Its derivatives by the camera's values are its
own gradients, times the way that the depths say each pixel moves.
"""

from typing import NamedTuple

import mujoco
import numpy as np
from scipy import ndimage

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates
from sim2real_inverse.vision.camera_twin import (
    DELAY,
    DISTORTION,
    SHIFT,
    TURN,
    VIEW_SIZE,
    ZOOM,
    Look,
)
from sim2real_inverse.vision.canvas import Canvas
from sim2real_inverse.vision.stage import Stage, add_sun, own_colours

_MARGIN = 0.1  # Of a picture, on each side, for a lens that sees past its corners.
_MOST_MATERIALS = 6  # Beside the objects' own. Rarer colours go with the nearest of these.
_AWAY = np.array([0.0, 0.0, -1000.0, 1.0, 0.0, 0.0, 0.0])


class Raster(NamedTuple):
    """Several samples for each pixel."""

    geoms: Array
    materials: Array
    """The last of them is the backdrop."""
    depth: Array
    lights: list[Array]
    """How much of each falls there. For a depth camera there is one, which is the depth."""


class TwinRenderer:
    """A fixed camera has the robot and the objects rendered, before a backdrop that may hold
    anything. One that moves has to have the whole scene rendered."""

    def __init__(self, robot: Robot, name: str, samples: int) -> None:
        self.stage = stage = Stage(robot, name, add_sun)
        self.config, self._samples, model = stage.config, samples, stage.model
        self.shape = self.config.shape[:2]
        fine = samples * np.array(self.shape)
        self._drawn = fine + 2 * np.rint(_MARGIN * fine).astype(int)
        self._sort_materials()
        # White and matt, with the headlight in green and the sun in red.
        model.geom_rgba[:] = np.where(own_colours(model)[:, 3:] > 0, 1.0, 0.0)
        model.geom_matid[:] = -1
        sun, headlight = stage.aim_sun(np.array([0.0, 0.0, -1.0])), model.vis.headlight
        model.light_diffuse[sun], model.light_specular[sun] = [1, 0, 0], 0.0
        headlight.active, headlight.diffuse[:], headlight.specular[:] = 1, [0, 1, 0], 0.0
        headlight.ambient[:] = [0, 0, 1]
        self._canvas = Canvas(
            model, int(self._drawn[1]), int(self._drawn[0]), 0, 8 * max(self.shape)
        )
        self._canvas.options.sitegroup[:] = 0
        self._canvas.scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = 0
        self._fine = np.indices(fine) - (fine[:, None, None] - 1) / 2
        self._coarse = np.indices(self.shape) - (np.array(self.shape)[:, None, None] - 1) / 2
        # A pixel's samples round differently, or a lens would bend the picture in steps.
        self._dither = (np.indices(fine)[::-1] % samples + 0.5) / samples - 0.5
        rows, columns = np.indices(fine) // samples
        self._pixel = (rows * self.shape[1] + columns).ravel()
        self.hidden = {
            name: _AWAY if own.is_free else stage.scene.resting[name]
            for name, own in stage.scene.objects.items()
        }
        """The objects, for a picture in which their places are not known."""
        self.aim(np.zeros(VIEW_SIZE))

    def _sort_materials(self) -> None:
        stage, colours = self.stage, own_colours(self.stage.model)[:, :3]
        self.colours = colours
        """Each geom's, in the model."""
        is_object = np.any([np.zeros(len(colours), bool), *stage.on_objects.values()], axis=0)
        is_drawn = (stage.on_robot | (not stage.is_fixed)) & ~is_object
        palette, counts = np.unique(colours[is_drawn], axis=0, return_counts=True)
        palette = palette[np.argsort(-counts, kind="stable")[:_MOST_MATERIALS]]
        self.first_object = len(palette)
        self.nominal = np.vstack(
            [palette, *(colours[own].mean(0) for own in stage.on_objects.values())]
        )
        """Each material's colour in the model. Each object is one material."""
        nearest = np.linalg.norm(colours[:, None] - palette, axis=2).argmin(axis=1)
        self.materials = np.append(
            np.where(is_drawn, nearest, len(self.nominal)), len(self.nominal)
        )
        """For each geom, and lastly for none."""
        for number, own in enumerate(stage.on_objects.values(), len(palette)):
            self.materials[:-1][own] = number

    def aim(self, view: Array) -> None:
        """For the rasters from now on."""
        self._focal = self.stage.focal * float(np.exp(view[ZOOM]))
        fine_focal = self._samples * self._focal
        self.stage.mount(view[SHIFT], view[TURN], fine_focal, int(self._drawn[0]))
        gain = 1 + view[DISTORTION] * (self._fine**2).sum(axis=0) / fine_focal**2
        last = self._drawn[:, None, None] - 1
        places = gain * self._fine + last / 2 + self._dither
        rows, columns = np.rint(np.clip(places, 0, last)).astype(int)
        self._sources = rows * self._drawn[1] + columns

    def geoms(self, qpos: Array, objects: ObjectStates) -> Array:
        """Those of a raster, with no light."""
        self.stage.pose(qpos, objects)
        self._canvas.show(self.stage.data, self.stage.camera)
        return np.take(self._canvas.surfaces()[0], self._sources)

    def raster(self, qpos: Array, objects: ObjectStates, sun: Array, shadows: bool) -> Raster:
        """`qpos` is the robot's own."""
        stage, canvas, sources = self.stage, self._canvas, self._sources
        stage.aim_sun(sun)
        stage.pose(qpos, objects)
        canvas.show(stage.data, stage.camera)
        geoms, depth = (values.take(sources) for values in canvas.surfaces())
        materials = self.materials[geoms]
        if self.config.depth:
            is_backdrop = materials == len(self.nominal)
            return Raster(
                geoms,
                materials,
                depth,
                [np.where(is_backdrop, 1, np.minimum(depth, self.config.far))],
            )
        lit = canvas.colours(shadows)
        sunlight, headlight = (lit[..., own].take(sources) * np.float32(1 / 255) for own in (0, 1))
        return Raster(geoms, materials, depth, [np.ones_like(depth), headlight, sunlight])

    def layers(self, raster: Raster) -> tuple[Array, Array]:
        """For each pixel and material: how much it covers, and how much of each light it gets."""
        count = len(self.nominal) + 1
        places = self._pixel * count + raster.materials.ravel()
        sums = [
            np.bincount(places, own, count * np.prod(self.shape)).astype(np.float32)
            for own in (None, *(light.ravel() for light in raster.lights))
        ]
        stacked = np.stack(sums, axis=-1).reshape(*self.shape, count, -1) / self._samples**2
        return stacked[..., 0], stacked[..., 1:]

    def motion(self, raster: Raster, qpos: Array, earlier: Array, seconds: float) -> Array:
        """How what is rendered moves, right, down and away, by each of the view's values: an array
        of rows, columns, those three, and the values. `earlier` is the `qpos` so many s before."""
        samples, (height, width) = self._samples, self.shape
        depths = np.where(raster.materials < len(self.nominal), raster.depth, np.inf)
        depths, geoms = (
            own.reshape(height, samples, width, samples).swapaxes(1, 2).reshape(height, width, -1)
            for own in (depths, raster.geoms)
        )
        front = depths.argmin(axis=2)[..., None]
        depth, geom = (np.take_along_axis(own, front, 2)[..., 0] for own in (depths, geoms))
        if np.isinf(depth).all():
            return np.zeros((height, width, 3, VIEW_SIZE), np.float32)
        # An edge's gradient reaches a little way into the backdrop.
        nearest = tuple(ndimage.distance_transform_edt(np.isinf(depth), return_indices=True)[1])
        depth, geom, (down, across) = depth[nearest][..., None], geom[nearest], self._coarse
        ray = np.dstack([across, -down, np.full_like(down, -self._focal)]) / self._focal
        point = ray * depth
        now, before = self._seen_poses(qpos), self._seen_poses(earlier)
        step = (before @ np.linalg.inv(now) - np.eye(4))[geom, :3] / seconds
        moved = np.zeros((height, width, 3, VIEW_SIZE))
        moved[..., SHIFT] = -np.eye(3)
        moved[..., TURN] = np.cross(point[:, :, None], np.eye(3)).swapaxes(2, 3)
        moved[..., DELAY] = (step[..., :3] @ point[..., None])[..., 0] + step[..., 3]
        flow = moved.copy()
        flow[:, :, :2] += ray[..., :2, None] * moved[:, :, 2:]
        flow[:, :, :2] *= (self._focal / depth)[..., None]
        flow[:, :, 1:] *= -1
        flow[:, :, :2, ZOOM] = offsets = np.dstack([across, down])
        flow[:, :, :2, DISTORTION] = -offsets * (ray[..., :2] ** 2).sum(axis=2, keepdims=True)
        return flow.astype(np.float32)

    def _seen_poses(self, qpos: Array) -> Array:
        """Each geom's, as a matrix in the camera's frame."""
        self.stage.pose(qpos, self.hidden)
        data, camera = self.stage.data, self.stage.camera
        poses, back = (
            np.tile(np.eye(4), (len(data.geom_xpos), 1, 1)),
            data.cam_xmat[camera].reshape(3, 3).T,
        )
        poses[:, :3, :3] = back @ data.geom_xmat.reshape(-1, 3, 3)
        poses[:, :3, 3] = (data.geom_xpos - data.cam_xpos[camera]) @ back.T
        return poses


def shaded(lit: Array, look: Look) -> tuple[Array, Array]:
    """From the lights of `layers`: the rendered part's picture, and the light on the backdrop."""
    shade = (lit.reshape(-1, lit.shape[-1]) @ look.light.astype(np.float32)).reshape(
        -1, lit.shape[-2]
    )
    front = shade[:, :-1] @ look.albedo.astype(np.float32)
    return look.gain * front.reshape(*lit.shape[:-2], -1), shade[:, -1].reshape(*lit.shape[:-2], 1)


def derivatives(front: Array, cover: Array, behind: Array, flow: Array, is_depth: bool) -> Array:
    """Of pictures by the view's values, on a last axis. `cover` is the share of each pixel that is
    rendered, and `behind` is what it hides."""
    across, down = (
        np.gradient(front, axis=axis) - behind * np.gradient(cover, axis=axis) for axis in (-2, -3)
    )
    slopes = np.stack([-across, -down, np.broadcast_to(cover * is_depth, front.shape)], axis=-1)
    return np.matmul(slopes, flow)
