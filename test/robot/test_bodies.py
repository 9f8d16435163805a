"""Heavy meshes, flat feet and odd origins."""

import mujoco
import numpy as np
import pytest
import trimesh
import yaml

from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.provenance import physics
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.state_estimator import state_estimator
from sim2real_inverse.simulation.falls import Falls
from support.robots import write_walker

LEG = """<body pos="0 {y} 0"><joint name="{side}_hip"/>
<geom type="capsule" fromto="0 0 0 0 0 -0.4" size="0.03"/>
<body pos="0 0 -0.48"><joint name="{side}_pitch"/><geom size="0.005" pos="0.12 0 0.005"/>
<body><joint name="{side}_roll" axis="1 0 0"/><geom size="0.005" pos="0.1 0.03 -0.02"/>
<geom size="0.005" pos="0.1 -0.03 -0.02"/><geom size="0.005" pos="-0.08 0 -0.02"/>
</body></body></body>"""


def biped(folder, asset="", trunk='<geom size="0.1" mass="5"/>', raised=0.0):
    legs = "".join(LEG.format(side=side, y=y) for side, y in (("l", 0.1), ("r", -0.1)))
    (folder / "biped.xml").write_text(
        f"""<mujoco><asset>{asset}</asset><default><joint axis="0 1 0" armature="0.01"/></default>
        <worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 1"><freejoint/>
        <body pos="0 0 {raised}">{trunk}{legs}</body></body></worldbody></mujoco>"""
    )
    joints = [f"{side}_{part}" for side in "lr" for part in ("hip", "pitch", "roll")]
    content = {"name": "biped", "model": "biped.xml", "joints": joints}
    content["actuation"] = {"mode": "position", "kp": 200, "kd": 5}
    (folder / "biped.yaml").write_text(yaml.safe_dump(content))
    return load_robot(folder / "biped.yaml")


def test_a_bipeds_slope_is_that_of_its_soles_and_it_does_not_explore(tmp_path):
    robot, ticks = biped(tmp_path), 1500
    assert [len(sole) for sole in robot.base.ground.soles] == [3, 3]
    assert not robot.limits.exploration.any()
    qpos = np.tile(np.r_[0, 0, 0, 1, 0, 0, 0, [0, -0.1, 0] * 2], (ticks, 1))
    loaded = qpos[:, 7:] + np.tile([0.03, 0.03, 0], 2)
    motion = Recording(np.arange(ticks) * robot.dt, qpos, np.zeros((ticks, 12)), loaded)
    footing = state_estimator(robot, False).complete(motion).footing[-1]
    assert footing[:2] == pytest.approx([0.1, 0], abs=0.02)


def test_a_robot_whose_origin_is_on_the_floor_stands_until_its_trunk_is_down(tmp_path):
    robot = biped(tmp_path, raised=0.52)
    standing = robot.base.ground.place(robot.home_qpos)
    assert standing[2] < 0 and not Falls(robot)(standing)
    assert Falls(robot)(standing - 0.4 * np.eye(13)[2])


def test_a_heavy_model_is_made_light_and_moves_the_same(tmp_path):
    coarse = trimesh.creation.box([0.1, 0.2, 0.3]).apply_translation([0.03, 0.02, 0.1])
    fine = coarse.subdivide(iterations=6)
    robots = []
    for name, mesh in (("coarse", coarse), ("fine", fine)):
        mesh.export(tmp_path / f"{name}.stl")
        asset = f'<mesh name="m" file="{name}.stl" scale="1 1.2 1" refquat="0.9 0.1 0.3 0"/>'
        robots.append(biped(tmp_path, asset, '<geom type="mesh" mesh="m" euler="10 0 20"/>'))
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "biped.xml")).nbuffer > 4e6
    assert robots[1].model.nbuffer < 1e5
    upside_down, poses = np.r_[0, 0, 0, 0.2, 0.9, 0.3, 0.1, np.zeros(6)], []
    for robot in robots:
        poses.append(robot.base.ground.place(upside_down)[2])
    assert poses[1] == pytest.approx(poses[0], abs=1e-5)
    before, after = map(physics, robots)
    for key in (key for key in before if key.startswith(("mass", "inertia", "centre"))):
        assert after[key] == pytest.approx(before[key], abs=1e-5)


def test_a_base_that_is_a_bare_frame_has_its_trunk_fitted(tmp_path):
    file, model = write_walker(tmp_path), tmp_path / "walker.xml"
    text = model.read_text().replace("<freejoint/>", '<freejoint/><body name="shell">')
    model.write_text(text.replace("</body></worldbody>", "</body></body></worldbody>"))
    robot = load_robot(file)
    assert [*map(robot.body_name, robot.payload_bodies)] == ["shell"]
