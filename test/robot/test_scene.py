import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.robots import LIFT, edited

# A parallelogram, whose pad stays level as the crank turns. The box comes before the robot.
LINKAGE = """<mujoco><compiler angle="radian"/>
<default><joint axis="0 1 0" armature="0.001" damping="0.01"/><geom size="0.01"/></default>
<worldbody><body name="box" pos="1 0 0"><freejoint/><geom/></body>
<body name="hand" pos="0 0 1"><joint name="wrist" axis="0 0 1"/><geom/>
<body pos="0 0 0.1"><joint name="finger" range="0 0.8"/><geom/></body>
<body name="rocker" pos="0.03 0 0.1"><joint/><geom/><body name="pad" pos="0 0 0.05">
<joint name="pin"/><geom/></body></body></body></worldbody>
<equality><connect body1="pad" body2="crank" anchor="-0.03 0 0"/></equality></mujoco>
""".replace('<body pos="0 0 0.1">', '<body name="crank" pos="0 0 0.1">')


@pytest.fixture
def linkage(tmp_path):
    (tmp_path / "hand.xml").write_text(LINKAGE)
    (tmp_path / "hand.yaml").write_text(
        "{name: hand, model: hand.xml, joints: [wrist, finger], objects: {box: {}},"
        " actuation: {mode: position, kp: 2, kd: 0.1}}"
    )
    return load_robot(tmp_path / "hand.yaml")


def test_a_linkage_follows_its_gripper_and_the_robots_own_model_has_only_its_joints(linkage):
    scene = scene_of(linkage)
    assert (linkage.model.nq, scene.model.nq, linkage.notes) == (2, 11, [])
    assert not linkage.base.moves
    pad = scene.place(np.array([0.0, 0.55]), scene.resting).body("pad")
    assert pad.xpos == pytest.approx(
        [0.03 + 0.05 * np.sin(0.55), 0, 1.1 + 0.05 * np.cos(0.55)], abs=1e-3
    )
    qpos, qvel = scene.joint_states(np.array([0, 0.55]), np.array([0, 2.0]), scene.resting)
    rows, dofs = scene.joints(["pin"])
    assert (qpos[rows][0], qvel[dofs][0]) == pytest.approx((-0.55, -2), rel=0.08)


def test_the_stand_in_moves_the_whole_scene_and_reports_the_robot_alone(linkage):
    plant = make_plant("mujoco", linkage, Gap(sensors={"tracker": {"delay": 0.1, "noise": 0}}))
    sightings = []
    for tick in range(250):
        sightings += [(tick * 0.002, *seen) for seen in plant.sightings(tick * 0.002)]
        plant.step(np.array([0.3, 0.5]))
    assert plant.measure().qpos == pytest.approx([0.3, 0.5], abs=0.02)
    now, name, pose, stamp = sightings[-1]
    assert name == "box" and now - stamp == pytest.approx(0.1, abs=0.003)
    assert pose[2] == pytest.approx(-9.81 / 2 * stamp**2, abs=0.01)


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ({"cub": {}}, "unknown free body or passive joint 'cub'"),
        ({"right_finger_joint": {}}, "unknown free body or passive joint"),
        ({"cube": {"frame": "tool"}}, "objects.cube.frame: tool moves"),
        ({"cube": {"topic": "/a", "tf": "a"}}, "a topic or tf, not both"),
    ],
)
def test_an_object_that_cannot_be_tracked_is_refused(tmp_path, objects, cause):
    with pytest.raises(InputError, match=cause):
        scene_of(load_robot(edited(LIFT, tmp_path, objects=objects)))
