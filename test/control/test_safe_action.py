import numpy as np
import pytest

from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import safe_action_for
from sim2real_inverse.control.tick_log import Activity, TickLog
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.rest_pose import rest_pose
from support.robots import changed_arm, write_walker

STILL = np.zeros(6)


def test_the_hold_carries_on_with_the_load_that_the_arm_has_just_needed(arm):
    log, needed = TickLog(arm), Dynamics(arm).gravity(arm.home) + 3.0
    for time in np.arange(0, 0.3, arm.dt):
        log.add(
            time,
            0.0,
            Activity.FOLLOWING,
            np.array([arm.home, STILL, STILL]),
            needed,
            STILL,
            STILL,
            arm.drives.gains,
        )
    safe = safe_action_for(arm, log, sends_gains=False)
    safe.begin(arm.home, STILL, needed)
    assert safe.command(Aim.FAULT, 1.0, arm.home, STILL) == pytest.approx(needed)
    assert safe.command(Aim.FAULT, 1.0, arm.home, None) == pytest.approx(needed)
    pushed = safe.command(Aim.FAULT, 1.0, arm.home + 0.01 * np.eye(6)[0], STILL)
    assert pushed[0] < needed[0] - 0.1


def test_a_servoed_arm_stays_put_and_does_not_travel_to_a_far_target(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "position", "kp": 50, "kd": 2})
    safe = safe_action_for(robot, TickLog(robot), sends_gains=False)
    safe.begin(robot.home, STILL, robot.home + 1.0)
    assert safe.command(Aim.FAULT, 1.0, robot.home, STILL) == pytest.approx(robot.home + 0.1)


@pytest.mark.parametrize("aim", [Aim.STAND, Aim.STOP, Aim.FAULT])
def test_legs_stand_up_and_lie_down_slowly(walker, aim):
    poses = [rest_pose(walker), walker.home]
    start, end = poses if aim is Aim.STAND else poses[::-1]
    safe, still, sent = (
        safe_action_for(walker, TickLog(walker), sends_gains=False),
        np.zeros(8),
        [start],
    )
    safe.begin(start, still, None)
    while not safe.has_reached(aim):
        sent.append(safe.command(aim, walker.dt, sent[-1], still))
    assert sent[-1] == pytest.approx(end, abs=0.005)
    assert np.abs(np.diff(sent, axis=0)).max() < 1.5 * walker.dt


def test_the_hold_takes_over_without_a_step_and_carries_no_more_than_a_correction(arm):
    log, weight = TickLog(arm), Dynamics(arm).gravity(arm.home)
    for time in np.arange(0, 0.3, arm.dt):
        state = np.array([arm.home, STILL, STILL])
        log.add(time, 0.0, Activity.FOLLOWING, state, weight + 1000, STILL, STILL, arm.drives.gains)
    safe = safe_action_for(arm, log, sends_gains=False)
    safe.begin(arm.home, STILL, weight)
    first, later = (safe.command(Aim.FAULT, step, arm.home, STILL) for step in (arm.dt, 1.0))
    assert later == pytest.approx(weight + arm.limits.correction)
    assert (first - weight < 0.1 * arm.limits.correction).all()


def test_braking_never_aims_past_a_limit(tmp_path):
    robot = changed_arm(tmp_path, limits={"effort": 50, "upper": [0.05, 3, 3, 3, 3, 3]})
    safe, pan = safe_action_for(robot, TickLog(robot), sends_gains=False), np.eye(6)[0]
    safe.begin(robot.home, 3 * pan, None)
    at_limit = robot.home + 0.05 * pan
    held = safe.command(Aim.STOP, 1.0, at_limit, STILL)
    assert held == pytest.approx(Dynamics(robot).gravity(at_limit))


def test_legs_that_can_go_limp_only_damp_in_a_fault(walker):
    robot, still = walker, np.zeros(8)
    safe = safe_action_for(robot, TickLog(robot), sends_gains=True)
    safe.begin(robot.home, still, robot.home)
    assert safe.command(Aim.FAULT, 1.0, robot.home + 0.3, still) == pytest.approx(robot.home + 0.3)
    assert np.array_equal(safe.gains(Aim.FAULT), [[0] * 8, [4] * 8])
    assert np.array_equal(safe.gains(Aim.STOP), [[40] * 8, [0.5] * 8])


def test_legs_under_torque_control_take_over_their_load_and_keep_their_height(tmp_path):
    file = write_walker(tmp_path, actuation={"mode": "effort"}, limits={"effort": 30})
    robot, still, load = load_robot(file), np.zeros(8), np.full(8, 4.0)
    safe = safe_action_for(robot, TickLog(robot), sends_gains=False)
    safe.begin(robot.home, still, load)
    assert safe.command(Aim.FAULT, robot.dt, robot.home, still) == pytest.approx(load, rel=0.05)
    sent = [safe.command(Aim.FAULT, 0.5, robot.home, still) for _ in range(4)]
    assert sent[-1] == pytest.approx(sent[1])
    assert (safe.command(Aim.FAULT, robot.dt, robot.home, still + 1) < sent[-1]).all()
