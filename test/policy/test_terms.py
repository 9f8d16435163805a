"""The terms that a legged policy observes, beyond its joints."""

import numpy as np
import pytest

from sim2real_inverse.policy.observations import Observation
from sim2real_inverse.policy.state import StateReader
from sim2real_inverse.robot.ground import Relief
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.schema.policy import ObservationTerm


def observed(robot, term, *states, goal=(0.5, 0, 0), **keys):
    """After a step in each of these `qpos` and `qvel`."""
    terms = [ObservationTerm.model_validate(term)]
    config = robot.config.policy.model_copy(update={"observations": terms, **keys})
    read, seen = StateReader(robot, config.base_site, 50), None
    steps = [read(n, *own, np.array(goal), np.zeros(8)) for n, own in enumerate(states, 1)]
    observe = Observation(robot, config, steps[0])
    for state in steps:
        values, seen = observe(state, seen)
    return values


@pytest.fixture
def standing(walker):
    return walker.base.ground.place(walker.home_qpos), np.zeros(14)


def test_a_clock_has_a_phase_for_each_leg_and_rests_at_small_commands(walker, standing):
    clock = {"period": 0.08, "phases": [0, 0.5], "first": "cosine", "rests_below": 0.1}
    assert observed(walker, {"gait_phase": clock}, standing) == pytest.approx([0, 0, 1, -1])
    assert not observed(walker, {"gait_phase": clock}, standing, goal=[0.05, 0, 0]).any()
    resting = observed(walker, {"gait_phase": clock | {"rests_at": 0.5}}, standing, goal=[0] * 3)
    assert resting == pytest.approx([-1, -1, 0, 0])


def test_the_accelerometer_feels_gravity_and_the_change_of_speed_at_its_site(walker, standing):
    faster = standing[0], 0.04 * np.eye(14)[0]
    felt = observed(walker, "accelerometer", standing, faster, base_site="imu")
    assert felt == pytest.approx([0, -2, 9.81])


def test_a_lifted_foot_has_no_contact(walker, standing):
    standing[0][walker.qpos_index[3]] = -1.6
    feet = {"foot_contacts": {"bodies": ["b_shin", "a_shin"]}}
    assert observed(walker, feet, standing).tolist() == [0, 1]


def test_a_height_scan_shows_the_slope_as_the_robot_faces(walker, standing):
    standing[0][3:7], height = [0.5**0.5, 0, 0, 0.5**0.5], standing[0][2]
    rising_north = Relief(np.array([0, -0.6, 0.8]), np.zeros(4))
    with walker.base.ground.laid(rising_north):
        scan = observed(walker, {"height_scan": {"size": [0.4, 0.2], "resolution": 0.2}}, standing)
    assert scan == pytest.approx(height + np.array([0.15, 0, -0.15] * 2))


def test_an_imu_on_a_link_reads_as_that_link_does_and_gives_the_bases_motion(walker, standing):
    robot = walker.with_config(ros=walker.config.ros.model_copy(update={"imu_site": "a_shin"}))
    qpos, qvel, felt = standing[0], np.random.default_rng(0).normal(size=14), np.array([1.0, 2, 9])
    qpos[3:7] = 0.5, -0.5, 0.5, 0.5
    wxyz, gyro, own = imu_mount(robot).reading(qpos, qvel, felt)
    on_link = observed(walker, "base_angular_velocity", (qpos, qvel), base_site="a_shin")
    assert gyro == pytest.approx(on_link) and np.abs(gyro - qvel[3:6]).max() > 0.1
    row = np.r_[wxyz, gyro, 7, 8, 9, own][None]
    back = imu_mount(robot).to_base(qpos[None, 7:], qvel[None, 6:], row)
    assert back[0] == pytest.approx(np.r_[qpos[3:7], qvel[3:6], 7, 8, 9, felt])
