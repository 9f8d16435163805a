import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap, shipped_gaps
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import LIFT, changed_arm


def torques(robot, gap, commands):
    plant, seen = Plant(robot, gap), []
    for command in commands:
        plant.step(np.full(6, command))
        seen.append(plant.data.actuator_force[0])
    return np.array(seen)


def test_a_command_arrives_late_and_weak(arm):
    gap = Gap(delay=0.006, strength=0.5)
    assert torques(arm, gap, [0, 2, 2, 2, 2, 2]).tolist() == [0, 0, 0, 0, 1, 1]


def test_a_lag_delays_a_command_by_its_time_constant_on_average(arm):
    rising = torques(arm, Gap(lag=0.008), [0] + [1] * 200)[1:]
    assert (1 - rising).sum() * arm.dt == pytest.approx(0.008)


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_motor_noise_has_its_size_and_correlation(arm, correlation):
    noise = torques(arm, Gap(motor_noise={"std": 0.6, "correlation": correlation}), [0] * 4000)
    assert noise.std() == pytest.approx(0.6, rel=0.15)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(correlation, abs=0.05)


def test_ripple_drag_and_cord_follow_their_formulas(arm):
    plant = Plant(arm, load_gap("arm/unmodelled"))
    plant.data.qpos[1:3] += 0.2
    plant.data.qvel[:] = -2.0
    expected = np.array([1, 1, 1, 0.3, 0.3, 0.3]) * (np.sin(12 * plant.data.qpos) + 1.5 * 4)
    expected[1:3] -= np.array([25, 12.5]) * (0.2 + 0.1 + 0.25)
    plant.step(np.zeros(6))
    assert plant.data.qfrc_applied == pytest.approx(expected)


def test_a_payload_is_carried_and_then_dropped(arm):
    plant = Plant(arm, Gap(payload={"body": "tool", "mass": 2, "dropped_at": 0.004}))
    masses = []
    for _ in range(2):
        plant.step(np.zeros(6))
        masses.append(plant.model.body("tool").mass[0])
    assert masses == pytest.approx([2.4, 0.4])


def test_gravity_can_be_scaled_and_tilted(arm):
    gravity = Plant(arm, Gap(gravity_scale=1.2, gravity_tilt=90)).model.opt.gravity
    assert gravity == pytest.approx([0, 1.2 * 9.81, 0])


def test_a_robot_that_compensates_gravity_floats_at_zero_torque(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "effort", "gravity_compensated": True})
    plant = Plant(robot, Gap())
    for _ in range(100):
        plant.step(np.zeros(6))
    assert (
        plant.data.qpos == pytest.approx(robot.home) and Dynamics(robot).gravity(robot.home).any()
    )


def test_sensors_hide_the_bases_position_and_add_their_noise(walker):
    plant = Plant(walker, Gap())
    qpos, qvel = (
        np.array(part) for part in zip(*(plant.measure()[:2] for _ in range(2000)), strict=True)
    )
    assert not qpos[:, :3].any()
    assert qpos[0, 7] == pytest.approx(0.4995)
    assert qvel.std(axis=0) == pytest.approx([0.05] * 6 + [0.1] * 8, rel=0.1)


@pytest.mark.parametrize("name", shipped_gaps())
def test_every_shipped_gap_fits_its_kind_of_robot(arm, walker, quadruped, name):
    robot = arm if name.startswith("arm") else walker
    robot = {"real/gears": arm, "real/legs": quadruped}.get(name, robot)
    robot = load_robot(LIFT) if name == "demo/lift" else robot
    plant = Plant(robot, load_gap(name))
    plant.step(robot.home)
    assert np.isfinite(plant.data.qpos).all() and load_gap(name) != Gap()


def test_a_gap_that_does_not_fit_says_why(arm):
    with pytest.raises(InputError, match="unknown body 'hand'.*tool"):
        Plant(arm, Gap(payload={"body": "hand"}))
    with pytest.raises(InputError, match="arm/moderate"):
        load_gap("moderat")
