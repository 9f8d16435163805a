"""Terms that a twin has only where held-out data supports them."""

import mujoco
import numpy as np
import pytest

from sim2real_inverse.inverse_model.drive_terms import DRIVE_TERMS
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.learning.fitting.equations import EquationBuilder
from sim2real_inverse.learning.fitting.model_fit import fit_model
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.export.files import export_model
from support.robots import changed_arm, record

FRICTION = [4, 4, 4, 1, 1, 1]


def fitted(robot, **gap):
    """The model as it comes back from its file, and the names of its drive terms."""
    data = [*map(EquationBuilder(robot), record(robot, Gap(**gap), 10))]
    model = from_bytes(to_bytes(fit_model(robot, data, None, None)[0], robot), robot)
    return model, [name for name in model.twin.values if name in DRIVE_TERMS]


def exported(robot, model, folder):
    return mujoco.MjModel.from_xml_path(export_model(robot, model, folder / "twin", False)["twin"])


def test_a_plain_gap_gets_none(arm):
    assert fitted(arm, friction=[3], payload={"mass": 2}, delay=0.01)[1] == []


def test_friction_that_grows_with_load_is_found_and_exported_as_it_is_at_home(arm, tmp_path):
    model, terms = fitted(arm, friction=FRICTION, drives={"load_friction": [0.12]})
    assert terms == ["load_friction"]
    assert model.twin.load_friction[1:3] == pytest.approx(0.12, abs=0.025)
    data = mujoco.MjData(arm.model)
    data.qpos[:] = arm.home
    mujoco.mj_forward(arm.model, data)
    at_home = FRICTION + 0.12 * np.abs(data.qfrc_bias)
    assert exported(arm, model, tmp_path).dof_frictionloss == pytest.approx(at_home, rel=0.2)


def test_more_friction_at_low_speed_is_found(arm):
    model, terms = fitted(arm, friction=FRICTION, drives={"stribeck": {"rise": 1, "speed": 0.15}})
    assert terms == ["stribeck"]
    assert model.twin.friction + model.twin.stribeck[0] == pytest.approx(
        2 * np.array(FRICTION), rel=0.25
    )


def test_a_weak_motor_weakens_its_servos_damping_too(tmp_path):
    kd = np.repeat([40, 5], 3)
    servos = {"mode": "position", "kp": [800] * 3 + [100] * 3, "kd": kd.tolist()}
    robot = changed_arm(tmp_path, actuation=servos)
    model, terms = fitted(robot, drives={"torque_scale": [0.6]})
    assert terms == ["servo_damping"]
    assert model.twin.strength == pytest.approx(0.6, abs=0.02)
    assert -exported(robot, model, tmp_path).actuator_biasprm[:, 2] == pytest.approx(
        0.6 * kd, rel=0.1
    )


def test_torque_that_falls_with_speed_is_found(arm):
    model, terms = fitted(arm, drives={"no_load_speed": [0.8]})
    assert terms == ["torque_speed"]
    at_rest, loss = model.twin.torque_speed[:, 0]
    assert at_rest / loss == pytest.approx(0.8, rel=0.1)


def test_a_walking_robot_is_not_explained_by_strong_motors_that_give_nothing(quadruped):
    model, terms = fitted(quadruped, strength=[0.65], payload={"mass": 4}, delay=0.02)
    assert "torque_speed" not in terms
    assert model.twin.strength.mean() == pytest.approx(0.65, abs=0.08)
