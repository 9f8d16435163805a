"""The same states, as the real camera might show them and as the simulator does."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.policy.goal_errors import pose_within
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import turned
from sim2real_inverse.robot.rotations import quaternion_of, rotated
from sim2real_inverse.robot.scene import ObjectStates
from sim2real_inverse.vision.camera_twin import (
    DELAY,
    DISTORTION,
    SHIFT,
    TURN,
    VIEW_SIZE,
    ZOOM,
    CameraTwin,
    Look,
)
from sim2real_inverse.vision.pictures import as_stored
from sim2real_inverse.vision.stage import Stage
from sim2real_inverse.vision.twin_renderer import TwinRenderer, shaded

_WANDER = 0.2  # rad by which a pose is changed at random, at most
_LEAST_SCATTER = [0.1, 0.1, 0.0, 0.5]
# Under a better picture the robot goes elsewhere, so its simulator says where.
_EPISODES, _EPISODE_SECONDS = 24, 3.0
_SIMULATED, _AS_SIMULATED = 0.7, 0.5  # Shares: of the poses; and of those, that keep their objects.
_NUDGE = 0.03  # m, by which those are moved
_OTHER_SHADOWS = 0.3  # Of the pairs.
_SHAKE = 0.1  # Pixels by which the fitted camera is turned at random.


def some_goal(robot: Robot, random: np.random.Generator) -> Array:
    """One that its policy was trained on, as far as the robot file tells."""
    reach = getattr(robot.config.policy, "reach", None)
    return (
        goal_kind(robot.config).example if reach is None else pose_within(reach, random.random(6))
    )


class Pairs(NamedTuple):
    """Pictures as they are stored."""

    qpos: Array
    real: Array
    simulated: Array
    on_robot: Array
    """Where the simulator's picture shows the robot."""
    on_objects: Array


class PairMaker:
    def __init__(
        self,
        robot: Robot,
        name: str,
        twin: CameraTwin,
        footage: Footage,
        random: np.random.Generator,
    ) -> None:
        self._robot, self._twin, self._poses = robot, twin, footage.qpos(twin.view[DELAY])
        self._renderer, self.simulator = TwinRenderer(robot, name, 2), Stage(robot, name)
        self._outlines = TwinRenderer(robot, name, 1)
        self._renderer.aim(twin.view)
        self._own = self.simulator.config
        self._holes = footage.pictures[..., 0] == 0 if self._own.depth else None
        rollout = Rollout(robot, load_policy(robot))
        self._states = np.vstack([self._episode(rollout, random) for _ in range(_EPISODES)])

    def __call__(self, count: int, random: np.random.Generator) -> Pairs:
        return Pairs(*map(np.array, zip(*(self._pair(random) for _ in range(count)), strict=True)))

    def sources(self) -> Array:
        """For each of the simulator's pixels: the x and y in the real picture, from -1 to 1, of
        the surface that it usually shows. This takes most of the camera's offset away."""
        outlines, view, look = self._outlines, self._twin.view, self._twin.look
        poses = self._poses[:: 1 + len(self._poses) // 20]
        depth = np.median(
            [outlines.raster(q, outlines.hidden, look.sun, False).depth for q in poses], 0
        )
        # Its edges would tear the picture.
        depth = 1 / ndimage.gaussian_filter(1 / depth, max(outlines.shape) / 12, mode="nearest")
        half, focal = np.array(self._own.size) / 2, self.simulator.focal
        down, across = np.indices(outlines.shape) + 0.5 - half[::-1, None, None]
        points = np.dstack([across / focal, -down / focal, -np.ones_like(down)]) * depth[..., None]
        seen = rotated(quaternion_of(-view[TURN]), points - view[SHIFT])
        bent = ray = seen[..., :2] * [1, -1] / np.maximum(-seen[..., 2:], 1e-3)
        for _ in range(4):
            bent = ray / np.maximum(
                1 + view[DISTORTION] * (bent**2).sum(axis=2, keepdims=True), 0.5
            )
        return np.divide(bent * focal * np.exp(view[ZOOM]), half)

    def _pair(self, random: np.random.Generator) -> tuple[Array, ...]:
        robot, scene = self._robot, self.simulator.scene
        qpos, objects = random.choice(self._poses).copy(), self._scattered(random)
        if random.random() < _SIMULATED:
            qpos, values = np.split(random.choice(self._states).copy(), [robot.model.nq])
            for name, state in (
                scene.named(values).items() if random.random() < _AS_SIMULATED else ()
            ):
                state[:2] += random.normal(0.0, _NUDGE, 2) * scene.objects[name].is_free
                objects[name] = state
        spans = np.where(
            robot.hinges, 1.0, np.minimum(robot.limits.upper - robot.limits.lower, 0.1)
        )
        wander = _WANDER * random.random() ** 2 * spans * random.standard_normal(robot.size)
        qpos[robot.qpos_index] = np.clip(
            qpos[robot.qpos_index] + wander, robot.limits.lower, robot.limits.upper
        )
        self.simulator.pose(qpos, objects)
        real = self._real(qpos, objects, random)
        return qpos, real, self.simulator.picture(), *self._outline(qpos, objects)

    def _outline(self, qpos: Array, objects: ObjectStates) -> tuple[Array, Array]:
        stage = self.simulator
        geoms = self._outlines.geoms(qpos, objects)
        on_objects = np.any([np.zeros_like(stage.on_robot), *stage.on_objects.values()], axis=0)
        return np.append(stage.on_robot, False)[geoms], np.append(on_objects, False)[geoms]

    def _episode(self, rollout: Rollout, random: np.random.Generator) -> Array:
        """Rows of the robot's `qpos`, and then the objects' values."""
        rollout.reset()
        rollout.arrange(self._scattered(random))
        return rollout.run([(0.0, some_goal(self._robot, random))], _EPISODE_SECONDS).qpos[::10]

    def _scattered(self, random: np.random.Generator) -> dict[str, Array]:
        """The objects, anywhere that they may be. Where they really were is never known."""
        stage, scene, objects = self.simulator, self.simulator.scene, {}
        for name, own in scene.objects.items():
            if not own.is_free:
                joint = stage.model.dof_jntid[own.dofs.start]
                objects[name] = np.array([random.uniform(*stage.model.jnt_range[joint]), 0.0])
                continue
            room = 1.2 * np.maximum(self._robot.config.objects[name].scatter, _LEAST_SCATTER)
            *shift, yaw = random.uniform(-1, 1, 4) * room
            objects[name] = turned(scene.resting[name], np.array([0.0, 0.0, yaw]))
            objects[name][:3] += shift
        return objects

    def _real(self, qpos: Array, objects: ObjectStates, random: np.random.Generator) -> Array:
        renderer, look = self._renderer, self._twin.look
        if random.random() < 0.1:
            shake = np.zeros(VIEW_SIZE)
            shake[TURN] = random.normal(0.0, _SHAKE / renderer.stage.focal, 3)
            renderer.aim(self._twin.view + shake)
        look = look if self._own.depth else self._varied(look, random)
        raster = renderer.raster(qpos, objects, look.sun, look.shadows)
        if self._holes is not None:
            is_drawn = raster.materials < len(renderer.nominal)
            # A depth picture takes one sample for each pixel.
            samples = slice(random.integers(2), None, 2), slice(random.integers(2), None, 2)
            depths = np.where(is_drawn[samples], raster.depth[samples], look.backdrop[..., 0])
            depths += (ndimage.gaussian_filter(depths, 0.6) - depths) * random.random() ** 2
            depths += 1.5 * random.random() * look.noise * random.standard_normal(depths.shape)
            return as_stored((depths * ~random.choice(self._holes))[..., None], self._own)
        front, shade = shaded(renderer.layers(raster)[1], look)
        front, shade = (
            ndimage.gaussian_filter(own, look.blur, axes=(0, 1)) for own in (front, shade)
        )
        return as_stored(front + shade * look.backdrop, self._own)

    def _varied(self, look: Look, random: np.random.Generator) -> Look:
        """Most of all the objects' colours and the shadows, of which the fit is least sure."""
        amount, albedo, objects = (
            random.random(),
            look.albedo.copy(),
            slice(self._renderer.first_object, None),
        )
        # A small object's pixels are mixed with its surroundings, so it may be nearer the model's.
        albedo[objects] += random.uniform(-0.2, 0.7) * (self._renderer.nominal - albedo)[objects]
        spread = np.where(np.arange(len(albedo)) < self._renderer.first_object, 0.08, 0.12)[:, None]
        albedo = albedo * np.exp(1.5 * amount * spread * random.standard_normal((len(albedo), 1)))
        light = look.light * np.exp(0.25 * amount * random.standard_normal(3))
        # A shadow that the twin lacks must not pass for an object.
        is_other = random.random() < _OTHER_SHADOWS
        return look._replace(
            sun=look.sun
            + (0.5 if is_other else 0.2 * amount) * random.standard_normal(3) * [1, 1, 0],
            shadows=look.shadows or is_other,
            light=light * look.light.sum() / light.sum(),
            albedo=np.maximum(albedo + amount * spread * random.standard_normal(albedo.shape), 0.0),
            blur=look.blur + random.uniform(0.0, 0.25),
        )
