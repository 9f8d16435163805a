import numpy as np
import pytest

from sim2real_inverse.learning.camera.look_fit import blurred
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap, Light
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.studio import Studio
from sim2real_inverse.simulation.trial import try_policy
from sim2real_inverse.vision.camera_twin import Look
from sim2real_inverse.vision.pictures import Resampler, as_floats
from sim2real_inverse.vision.stage import Stage
from sim2real_inverse.vision.twin_renderer import TwinRenderer, derivatives, shaded
from support.cameras import CAMERA, camera_file, needs_opengl


@pytest.fixture(scope="module")
def robot():
    needs_opengl()
    return load_robot(CAMERA)


def test_the_shipped_student_is_small_and_finds_the_cube_in_its_simulator(robot):
    assert robot.config.policy.file.stat().st_size < 2e6
    assert try_policy(robot, 2.0).figures["goal_distance"] < 0.01


def test_the_renderers_derivatives_are_those_of_its_pictures(robot):
    renderer, speed = TwinRenderer(robot, "front", 4), np.array([1, 0.5, -1, 1, 0, 0, 0])
    backdrop = np.full((64, 64, 3), 0.2)
    look = Look(np.array([0, 0, -1.0]), False, np.eye(3)[0], renderer.nominal, backdrop, 1.0)

    def drawn(view):
        renderer.aim(view)
        qpos = robot.home_qpos - view[-1] * speed
        raster = renderer.raster(qpos, renderer.hidden, look.sun, False)
        (cover, lit), flow = (
            renderer.layers(raster),
            renderer.motion(raster, qpos, qpos - 0.01 * speed, 0.01),
        )
        front, shade = shaded(lit, look)
        slopes = derivatives(front, 1 - cover[..., -1:], backdrop, flow, False)
        return blurred((front + shade * backdrop)[None], 1.5), blurred(slopes[None], 1.5)

    slopes = drawn(np.zeros(9))[1]
    for index, step in enumerate(
        np.diag([0.004, 0.004, 0.01, 0.005, 0.005, 0.015, 0.015, 0.1, 0.01])
    ):
        true = (drawn(step)[0] - drawn(-step)[0])[:, 3:].ravel() / (2 * step[index])
        own = slopes[:, 3:, ..., index].ravel()
        assert np.corrcoef(own, true)[0, 1] > 0.9 and 0.8 < own @ true / (own @ own) < 1.25, index


def test_a_stand_in_with_no_gap_sees_as_the_simulator_and_each_part_of_a_gap_shows(robot):
    studio, stage, resample = (
        Studio(robot, "front"),
        Stage(robot, "front"),
        Resampler(robot, "front"),
    )

    def seen(**gap):
        studio.dress(CameraGap(**gap))
        return as_floats(
            resample(studio.picture(robot.home_qpos, stage.scene.resting, np.random.default_rng(0)))
        )

    plain = seen()
    assert np.abs(plain - as_floats(stage.picture())).mean() < 0.005
    parts = {"shift": [0.03, 0, 0], "turn": [0, 0, 3], "fovy": 4, "light": Light(), "tint": 0.2}
    parts |= {
        "textures": True,
        "clutter": 9,
        "distortion": 0.3,
        "vignette": 0.5,
        "blur": 1,
        "noise": 0.1,
    }
    for key, value in parts.items():
        assert (np.abs(seen(**{key: value}) - plain) > 0.06).mean() > 0.003, key
    assert (seen() == plain).all()
    # A camera that turns left sees the cube further right.
    redness = [own[32:, :, 0] > 3 * own[32:, :, 1] + 0.1 for own in (plain, seen(turn=[0, 3, 0]))]
    assert np.diff([np.nonzero(own)[1].mean() for own in redness]) == pytest.approx(3.7, abs=0.6)


def test_depths_are_metres_with_holes_and_come_late_at_their_own_rate(robot, tmp_path):
    robot = load_robot(camera_file(tmp_path, {"depth": True, "rate": 10}))
    plant = make_plant("mujoco", robot, Gap(cameras={"front": CameraGap(delay=0.14, holes=0.1)}))
    stage, resample, pictures = Stage(robot, "front"), Resampler(robot, "front"), {}
    for tick in range(200):
        plant.data.qpos[0] = 0.5 * (tick >= 100)
        own = (sighting for sighting in plant.sightings(tick / 500) if sighting[0] == "front")
        pictures |= {round(stamp, 3): resample(picture) for _, picture, stamp in own}
    assert list(pictures) == [0.0, 0.1, 0.14, 0.24, 0.34]
    before, after, simulated = pictures[0.24], pictures[0.34], stage.picture()
    assert 0.07 < (before == 0).mean() < 0.2
    assert [(np.abs(own - simulated)[own > 0] > 0.05).mean() > 0.03 for own in (before, after)] == [
        0,
        1,
    ]
    # To the top of the cube, along the optical axis.
    assert simulated[41, 37, 0] == pytest.approx(0.87, abs=0.03)
