"""The fitted cameras, light and colours, in the twin's MJCF."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.robot.description.stated_limits import write_numeric
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import composed
from sim2real_inverse.robot.rotations import quaternion_of
from sim2real_inverse.vision.camera_twin import DELAY, DISTORTION, SHIFT, TURN, Look
from sim2real_inverse.vision.stage import own_colours
from sim2real_inverse.vision.twin_renderer import TwinRenderer


def set_cameras(robot: Robot, translators: Sequence[Translator], spec: mujoco.MjSpec) -> None:
    """A camera of MuJoCo's has no delay or distortion, so those become custom numerics."""
    model, coloured = spec.compile(), False
    for translator in translators:
        own, twin = robot.config.cameras[translator.camera], translator.twin
        camera, nominal = spec.camera(own.camera), model.camera(own.camera)
        offset = np.append(twin.view[SHIFT], quaternion_of(twin.view[TURN]))
        pose = composed(np.append(nominal.pos, nominal.quat), offset)
        if camera.frame is not None:
            # What is compiled has its frame's pose in it already.
            camera.set_frame(camera.parent.add_frame())
        camera.pos, camera.quat, camera.alt.type = (
            pose[:3],
            pose[3:],
            mujoco.mjtOrientation.mjORIENTATION_QUAT,
        )
        camera.sensor_size = camera.focal_length = camera.focal_pixel = [0, 0]
        camera.principal_length = camera.principal_pixel = [0, 0]
        camera.fovy = twin.fovy(float(nominal.fovy[0]))
        for key, at in (("delay", DELAY), ("distortion", DISTORTION)):
            write_numeric(spec, f"sim2real_camera_{key}_{own.camera}", [twin.view[at]])
        if not (own.depth or coloured):
            renderer, coloured = TwinRenderer(robot, translator.camera, 1), True
            renderer.aim(twin.view)
            _set_looks(spec, model, twin.look, _fitted_colours(robot, renderer, twin.look))


def _fitted_colours(robot: Robot, renderer: TwinRenderer, look: Look) -> dict[bytes, Array]:
    """By the model's own. A fixed geom takes the colour of the backdrop where it is seen."""
    shown, colours = renderer.geoms(robot.home_qpos, renderer.hidden), {}
    for geom in np.argsort(-renderer.materials[:-1], kind="stable"):
        if (material := renderer.materials[geom]) < len(look.albedo):
            colours[renderer.colours[geom].tobytes()] = look.albedo[material]
        elif (shown == geom).any():
            colours[renderer.colours[geom].tobytes()] = np.median(
                look.backdrop[shown == geom], axis=0
            )
    return colours


def _set_looks(
    spec: mujoco.MjSpec, model: mujoco.MjModel, look: Look, colours: dict[bytes, Array]
) -> None:
    for geom, own in zip(
        spec.geoms, own_colours(model)[[geom.id for geom in spec.geoms]], strict=True
    ):
        if (fitted := colours.get(own[:3].tobytes())) is not None:
            geom.rgba = [*np.clip(fitted, 0, 1), own[3]]
    for light in spec.lights:
        light.active = False
    ambient, ahead, sun = np.outer(look.light, np.ones(3))
    headlight, direction = spec.visual.headlight, look.sun / np.linalg.norm(look.sun)
    headlight.active, headlight.ambient, headlight.diffuse, headlight.specular = (
        1,
        ambient,
        ahead,
        0 * ahead,
    )
    spec.worldbody.add_light(
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        pos=model.stat.center - 2 * model.stat.extent * direction,
        dir=direction,
        diffuse=sun,
        specular=0 * sun,
        castshadow=look.shadows,
    )
    spec.visual.quality.shadowsize = spec.visual.quality.shadowsize or 1024 * look.shadows
