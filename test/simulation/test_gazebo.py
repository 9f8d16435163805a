"""The real Gazebo, in lockstep."""

import numpy as np
import pytest

from sim2real_inverse.benchmarks.evaluation import Evaluation
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.robots import ARM, cli, write_walker

pytestmark = pytest.mark.slow


def test_the_arm_learns_online_and_cuts_its_error_five_times(gazebo):
    direct, inverse = (
        Evaluation(ARM, "arm/moderate", method, 1, 10, sim="gazebo").run()["error"]
        for method in ("direct", "inverse")
    )
    assert inverse < direct / 5


def test_the_converted_arm_has_the_models_gravity(gazebo, arm):
    plant, hold = make_plant("gazebo", arm, Gap()), Dynamics(arm).gravity(arm.home)
    for _ in range(200):
        plant.step(hold)
    assert np.allclose(plant.data.qpos, arm.home, atol=1e-3)


def test_a_walker_stands_on_mesh_feet_as_it_does_in_mujoco(gazebo, tmp_path):
    file = write_walker(tmp_path)
    text = (
        file.with_suffix(".xml").read_text().replace('"sphere" size="0.02"', '"mesh" mesh="foot"')
    )
    corners = " ".join(str(value) for value in (0.02 * np.r_[np.eye(3), -np.eye(3)]).ravel())
    asset = f'<asset><mesh name="foot" vertex="{corners}"/></asset><worldbody>'
    file.with_suffix(".xml").write_text(text.replace("<worldbody>", asset))
    robot = load_robot(file)
    plants = [make_plant(sim, robot, Gap()) for sim in ("mujoco", "gazebo")]
    for plant in plants * 300:
        plant.step(robot.home)
    assert np.allclose(plants[0].data.qpos, plants[1].data.qpos, atol=0.02)


def test_what_gazebo_cannot_do_is_refused(gazebo, arm):
    with pytest.raises(InputError, match="cannot drop a payload"):
        make_plant("gazebo", arm, Gap(payload={"mass": 1, "dropped_at": 5}))


def test_a_missing_gazebo_is_explained(monkeypatch):
    monkeypatch.setenv("SIM2REAL_GAZEBO_PYTHON", "/no/python")
    result = cli("evaluate", ARM, "--sim", "gazebo")
    assert result.returncode == 2 and "make gazebo" in result.stderr
