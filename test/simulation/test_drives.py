import json

import numpy as np
import pytest

from sim2real_inverse.benchmarks.gauntlet.draws import draw_gap
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession

EXACT = {"position_step": 0, "velocity_noise": 0}
ROLL = np.eye(6)[5]


def spun(arm, torque, seconds=0.6, **gap):
    """The plant, after a torque on its last joint, with the others held."""
    plant, dynamics = Plant(arm, Gap(**{"sensors": EXACT} | gap)), Dynamics(arm)
    for _ in range(round(seconds / arm.dt)):
        q, dq, _ = plant.measure()
        held = dynamics.holding(arm.home, q, dq * (1 - ROLL))
        plant.step(np.where(ROLL, torque, held))
    return plant


def speed(arm, torque, **gap):
    return spun(arm, torque, **{"damping": list(10 * ROLL)} | gap).data.qvel[5]


def test_a_drives_torque_falls_with_its_speed_and_its_voltage(arm):
    viscous = 10 + arm.model.dof_damping[5]
    for voltage in (1.0, 0.8):
        reached = speed(arm, 25, drives={"no_load_speed": [2.0], "voltage": voltage})
        assert viscous * reached == pytest.approx(25 * (voltage - reached / 2), rel=0.03)


def test_friction_grows_with_the_load_and_at_rest(arm):
    assert speed(arm, 10, drives={"load_friction": list(0.3 * ROLL)}) == pytest.approx(
        0.7 * speed(arm, 10), rel=0.03
    )
    dry = {"friction": list(4 * ROLL)}
    assert speed(arm, 5, **dry, drives={"stribeck": {"rise": 1, "speed": 1}}) < 0.5 * speed(
        arm, 5, **dry
    )


def test_a_bam_file_replaces_the_joints_losses(arm, tmp_path):
    values = {"model": "m1", "armature": 0.3, "friction_viscous": 8, "friction_base": 2, "kt": 1}
    (file := tmp_path / "m1.json").write_text(json.dumps(values))
    assert speed(arm, 10, drives={"bam": file}) == pytest.approx(1.0, rel=0.03)
    file.write_text(json.dumps(values | {"model": "m6"}))
    with pytest.raises(InputError, match=r"m1\.json: model"):
        Plant(arm, Gap(drives={"bam": file}))


@pytest.mark.parametrize("drives", [{"stiffness": [3000]}, {"backlash": [0.004]}])
def test_the_encoder_is_on_the_motors_side_of_a_gear(arm, drives):
    plant = spun(arm, 0, 1.5, armature=[0.5], drives=drives)
    weight = Dynamics(arm).gravity(arm.home)[2]
    twist = weight / 3000 if "stiffness" in drives else 0.004 * np.sign(weight)
    assert (plant.measure().qpos - plant.data.qpos)[2] == pytest.approx(twist, rel=0.15)


def test_states_are_late_offset_and_lost(arm):
    def readings(**sensors):
        plant = Plant(arm, Gap(sensors=EXACT | sensors))
        return np.array([plant.step(np.zeros(6)) or plant.measure().qpos for _ in range(200)])

    true = readings()
    assert readings(delay=0.01, zero_offset=[0.05])[5:] == pytest.approx(true[:-5] + 0.05)
    repeats = (np.diff(readings(dropped=0.3), axis=0) == 0).all(axis=1)
    assert 0.2 < repeats.mean() < 0.4


def test_a_slow_bus_holds_states_and_commands(arm):
    plant, steady = (Plant(arm, Gap(sensors=EXACT, drives={"bus_period": 0.008})) for _ in range(2))
    seen = set()
    for tick in range(40):
        plant.step(np.full(6, tick % 4))
        steady.step(np.zeros(6))
        seen.add(plant.measure().qpos[2])
    assert len(seen) in (10, 11) and plant.data.qpos == pytest.approx(steady.data.qpos)


def test_a_wall_stops_the_tip(arm):
    tip = spun(arm, 0, arm.dt).data.xipos[-1].copy()
    wall = {"point": list(tip - [0, 0, 0.02]), "normal": [0, 0, 1]}
    heights = []
    for obstacles in ([], [wall]):
        plant = Plant(arm, Gap(obstacles=obstacles))
        plant.hold(0.8 * Dynamics(arm).gravity(arm.home), 200)
        heights.append(plant.data.xipos[-1, 2] - tip[2])
    assert heights[0] < -0.05 and heights[1] == pytest.approx(-0.02, abs=0.008)


def test_a_physical_motors_network_walks_the_go1(examples, outside_data):
    robot = load_robot(examples / "go1.yaml")
    network = {"file": outside_data / "actuators/go1/unitree_go1.pt", "kp": 20}
    own, plain = (
        Episodes(robot, gap, StandInSession(robot)).play(False, 0, 0, 1.5)
        for gap in (Gap(drives={"network": network}), Gap())
    )
    assert not own.fell and own.error != plain.error and own.error < 2 * plain.error


@pytest.mark.parametrize("name", ["arm", "quadruped"])
def test_the_gauntlets_draws_can_be_simulated_and_cover_every_family(request, name):
    robot, families = request.getfixturevalue(name), []
    for seed in range(12):
        gap, names = draw_gap(robot, np.random.default_rng(seed))
        (plant := Plant(robot, gap)).hold(robot.home, 5)
        assert np.isfinite(plant.data.qvel).all() and (gap == Gap()) == (not names)
        families += names
    assert len(set(families)) == (8 if robot.base.floats else 7)
