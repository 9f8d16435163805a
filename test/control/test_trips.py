import numpy as np
import pytest

from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.control.safety.trips import Trips
from sim2real_inverse.control.tracking.clearance import Clearance
from support.robots import changed_arm

STILL = np.zeros(6)


@pytest.mark.parametrize(
    ("hertz", "speed", "trips"), [(15, 1, True), (2, 2, False), (15, 0.3, False)]
)
def test_only_fast_and_strong_shaking_trips(arm, hertz, speed, trips):
    watch, found = Trips(arm), set()
    for times in np.arange(0, 3, arm.dt).reshape(-1, 10):
        dq = np.outer(speed * np.sin(2 * np.pi * hertz * times), np.eye(6)[2])
        found.add(watch.shaking(times, dq).partition(" ")[0])
    assert found == ({"", "elbow_joint"} if trips else {""})


def test_straying_trips_only_if_it_lasts(arm):
    watch = Trips(arm)
    said = [watch.strayed(Reading(0, 0, 0, 0, 0, 0, far)) for far in (1, 1, 0, 1, 1, 1)]
    assert list(map(bool, said)) == [False] * 5 + [True]


def test_exploration_stops_before_the_arm_meets_itself(arm):
    clearance = Clearance(arm)
    assert clearance.allowed(arm.home, STILL).all()
    folded = arm.home.copy()
    folded[2] = 2.9
    assert not clearance.allowed(folded, STILL).any()


def test_exploration_stops_before_the_arm_leaves_its_workspace(tmp_path):
    box = {"lower": [-2, -0.35, -2], "upper": [2, 0.35, 2]}
    robot = changed_arm(tmp_path, limits={"effort": 50, "workspace": box})
    clearance, pan = Clearance(robot), np.eye(6)[0]
    assert clearance.allowed(robot.home, STILL).all()
    assert not clearance.allowed(robot.home + pan, STILL).any()
    assert not clearance.allowed(robot.home, 7 * pan).any()


@pytest.mark.parametrize("angle", [0.3, 1.5])
def test_a_base_trips_once_it_has_toppled(walker, angle):
    qpos = walker.home_qpos.copy()
    qpos[3:5] = np.cos(angle / 2), np.sin(angle / 2)
    assert bool(Trips(walker).tilted(qpos)) == (angle > 1)


@pytest.mark.parametrize(("hertz", "speed"), [(8, 6), (15, 2)])
def test_what_trips_an_arm_may_be_a_gait(arm, walker, hertz, speed):
    times = np.arange(0, 2, arm.dt)
    for robot in (arm, walker):
        watch = Trips(robot)
        dq = np.outer(speed * np.sin(2 * np.pi * hertz * times), np.ones(robot.size))
        strayed = [watch.strayed(Reading(0, 0, 0, 0, 0, 0, 0.5)) for _ in range(3)]
        assert bool(watch.shaking(times, dq)) == any(strayed) == (robot is arm)
