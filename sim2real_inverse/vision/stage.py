"""The scene with all its meshes and textures, seen through one of the robot file's cameras."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.mjcf import Scenery, compile_model
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import composed
from sim2real_inverse.robot.rotations import quaternion_of
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.vision.canvas import Canvas
from sim2real_inverse.vision.pictures import as_stored, focal_length

SUN = "sim2real_sun"
_SHADOW_PIXELS = 8  # For each of the picture's. MuJoCo's 4096 would take twenty times as long.


class Stage:
    def __init__(self, robot: Robot, name: str, scenery: Scenery | None = None) -> None:
        self.config, self.scene = robot.config.cameras[name], scene_of(robot)
        if self.config.camera is None:
            raise InputError(f"cameras.{name}.camera has to name one of the model's, to render it")
        self.model = model = compile_model(robot.config, (), scenery, True, is_shown=True).model
        self.data, self.camera = mujoco.MjData(model), model.camera(self.config.camera).id
        self.mounting = np.append(model.cam_pos[self.camera], model.cam_quat[self.camera])
        """The camera's pose on its body, as the model has it."""
        self.fovy = float(model.cam_fovy[self.camera])
        self.focal = focal_length(self.fovy, self.config.size[1])
        self.is_fixed = not model.body_weldid[model.cam_bodyid[self.camera]]
        roots = model.body_rootid
        self.on_robot: Array = np.isin(roots, roots[robot.last_links])[model.geom_bodyid]
        """For each geom."""
        self.on_objects = {
            name: roots[model.geom_bodyid] == roots[own.body]
            for name, own in self.scene.objects.items()
        }
        self._canvas: Canvas | None = None
        self.pose(robot.home_qpos, self.scene.resting)

    def pose(self, qpos: Array, objects: ObjectStates) -> None:
        """`qpos` is the robot's own."""
        self.data.qpos[:] = self.scene.whole_qpos(qpos, objects)
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)

    def mount(self, shift: Array, turn: Array, focal: float, height: int) -> None:
        """Moves the camera in its own frame, in m and rad, from the next `pose` on. Its focal
        length is for a canvas of this height."""
        model, pose = self.model, composed(self.mounting, np.append(shift, quaternion_of(turn)))
        model.cam_pos[self.camera], model.cam_quat[self.camera] = pose[:3], pose[3:]
        model.cam_fovy[self.camera] = np.degrees(2 * np.arctan(height / 2 / focal))
        model.cam_sensorsize[self.camera] = 0.0

    def aim_sun(self, direction: Array) -> int:
        """The light that `add_sun` added, in place of the model's own. Returns its number."""
        model, sun = self.model, self.model.light(SUN).id
        model.light_active[:] = np.arange(model.nlight) == sun
        model.light_dir[sun] = direction / np.linalg.norm(direction)
        # Shadows are only worked out ahead of it, and around its axis.
        model.light_pos[sun] = model.stat.center - 2 * model.stat.extent * model.light_dir[sun]
        return int(sun)

    def picture(self) -> Array:
        """The simulator's own, as the policy takes it."""
        own, quality = self.config, self.model.vis.quality
        if self._canvas is None:
            shadows = min(quality.shadowsize, _SHADOW_PIXELS * max(own.size))
            samples = 0 if own.depth else quality.offsamples
            self._canvas = Canvas(self.model, own.size[0], own.size[1], samples, shadows)
        self._canvas.show(self.data, self.camera)
        if own.depth:
            return as_stored(self._canvas.surfaces()[1][..., None], own)
        return self._canvas.colours().copy()


def add_sun(spec: mujoco.MjSpec) -> None:
    """A directional light, which is off."""
    kind = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    spec.worldbody.add_light(name=SUN, type=kind, active=False, castshadow=True, ambient=[0] * 3)


def own_colours(model: mujoco.MjModel) -> Array:
    """Each geom's red, green, blue and alpha, which are its material's unless it has its own."""
    is_plain = (model.geom_rgba == [0.5, 0.5, 0.5, 1]).all(axis=1) & (model.geom_matid >= 0)
    colours: Array = model.geom_rgba.copy()
    colours[is_plain] = model.mat_rgba[model.geom_matid[is_plain]]
    return colours
