"""Drives that take velocities, alone and beside others."""

from pathlib import Path

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.learning.fitting.equations import EquationBuilder, Equations
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import OFFSET, Bench
from support.robots import arm_file, changed_arm, record

SPEED_LOOPS = {"mode": "velocity", "kd": [100] * 3 + [10] * 3}
MIXED = {
    "mode": ["position", "velocity", "effort"] * 2,
    "kp": [800, 0, 0, 100, 0, 0],
    "kd": [20, 100, 0, 3, 10, 0],
}


@pytest.mark.parametrize("actuation", [SPEED_LOOPS, MIXED], ids=["velocity", "mixed"])
def test_an_arm_reaches_its_goal_is_held_in_a_fault_and_its_bags_read_back(tmp_path, actuation):
    ros = {"command": {"type": "sensor_msgs/JointState"}}
    file = arm_file(tmp_path, actuation=actuation, ros=ros)
    robot, bench = load_robot(file), Bench(load_robot(file))
    with s2r.Session(file, run_dir=tmp_path / "run", lockstep=True) as session:
        session.reset()
        session.exploring = False
        session.set_goal(s2r.Trajectory([0.8], [robot.home + OFFSET]))
        sent = np.array(bench.run(session, 1.5))
        assert bench.true_position == pytest.approx(robot.home + OFFSET, abs=0.02)
        session.estop()
        bench.run(session, 1)
        assert bench.true_position == pytest.approx(robot.home + OFFSET, abs=0.08)
    read = load_logs([tmp_path / "run"], robot).recordings[0].command
    assert np.abs(read[100] - sent).max(axis=1).min() < 1e-9


def test_a_weak_speed_loop_is_fitted(tmp_path):
    robot = changed_arm(tmp_path, actuation=SPEED_LOOPS)
    recordings = record(robot, Gap(strength=[0.6], delay=0.01), 5)
    twin = fit_twin(robot, Equations.join([*map(EquationBuilder(robot), recordings)])).twin
    assert twin.strength == pytest.approx(0.6, abs=0.06)
    assert twin.delay + twin.lag == pytest.approx(0.01, abs=0.003)


def test_a_velocity_is_held_to_the_speed_limit_and_stops_at_a_position_limit(tmp_path):
    limits = {"velocity": 2, "lower": -2.5, "upper": 2}
    limiter = Limiter(changed_arm(tmp_path, actuation=SPEED_LOOPS, limits=limits))
    q = np.array([0, 1.95, 2, 2.05, -2.5, 0])
    sent = limiter(np.array([9, 9, 9, 9, -9, np.nan]), q, 0 * q)
    assert sent == pytest.approx([2, 0.5, 0, -0.5, 0, 0])


def test_an_arm_that_would_run_on_needs_a_way_to_stop(tmp_path):
    with pytest.raises(s2r.InputError, match="on_stop"):
        s2r.Session(arm_file(tmp_path, actuation=SPEED_LOOPS, safety={}))


@pytest.mark.parametrize(
    ("actuation", "cause"),
    [
        ({"mode": "velocity"}, "actuation.kd is needed"),
        (MIXED | {"mode": ["position", "velocity"]}, "actuation.mode has 2 values"),
        (MIXED | {"kp": 0}, "it is zero for"),
    ],
)
def test_modes_and_gains_that_do_not_fit_are_refused(tmp_path, actuation, cause):
    with pytest.raises(s2r.InputError, match=cause):
        changed_arm(tmp_path, actuation=actuation)


def test_a_low_cmd_has_each_command_in_the_field_of_its_mode(tmp_path):
    robot = changed_arm(tmp_path, actuation=MIXED, ros={"command": {"type": "unitree_go/LowCmd"}})
    driver, command = load_driver(robot.config), np.arange(1.0, 7)
    raw = driver.encode_command(0.0, command, Gains(robot.drives.kp, robot.drives.kd))
    motors = np.frombuffer(raw, "<f4", 54, 28).reshape(6, 9)[:3, :5]
    none = 2.146e9
    expected = [[1, 0, 0, 800, 20], [none, 2, 0, 0, 100], [none, 16000, 3, 0, 0]]
    assert motors == pytest.approx(np.array(expected))
    assert driver.decode_command(raw) == pytest.approx(command)


def test_the_outside_wheeled_robot_stands_up_rolls_and_stops_its_wheels(imported):
    file = Path(imported("go2w")["robot"])
    robot, bench = load_robot(file), Bench(load_robot(file))
    with s2r.Session(file, "direct", lockstep=True) as session:
        session.start()
        session.set_goal([0.8, 0, 0])
        bench.run(session, 2)
        assert session.state == "running" and bench.plant.data.qvel[0] > 0.6
        session.stop()
        assert not bench.run(session, 0.1)[-1][robot.wheels].any()
        session.estop()
        assert not bench.run(session, 0.1)[-1][robot.wheels].any()
        assert not session.gains[0].any() and session.gains[1].all()
