import mujoco
import numpy as np
import pytest

from sim2real_inverse.robot.model import load_robot
from support.robots import write_walker


def test_seating_finds_the_height_at_which_the_robot_comes_to_rest(walker):
    data = mujoco.MjData(walker.model)
    data.qpos[:], data.ctrl[:] = walker.base.ground.place(walker.home_qpos), walker.home
    mujoco.mj_step(walker.model, data, 1500)
    unmeasured = data.qpos.copy()
    unmeasured[:3] = 0
    assert walker.base.ground.place(unmeasured)[2] == pytest.approx(data.qpos[2], abs=5e-4)


def test_a_tilted_robot_stands_on_its_lower_feet(walker):
    pose = walker.home_qpos.copy()
    pose[3:7] = np.cos(0.1), np.sin(0.1), 0, 0
    data = mujoco.MjData(walker.model)
    data.qpos[:] = walker.base.ground.place(pose)
    mujoco.mj_forward(walker.model, data)
    assert data.ncon == 2
    assert walker.base.tilt(pose) == pytest.approx(0.2)


def test_a_shin_that_ends_just_above_its_foot_is_no_foot(tmp_path):
    file, model = write_walker(tmp_path), tmp_path / "walker.xml"
    model.write_text(model.read_text().replace('conaffinity="0"', 'conaffinity="1"'))
    robot = load_robot(file)
    kinds = robot.model.geom_type[robot.base.ground.feet]
    assert kinds.tolist() == [int(mujoco.mjtGeom.mjGEOM_SPHERE)] * 4
