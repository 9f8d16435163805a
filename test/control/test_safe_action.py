import numpy as np
import pytest

from sim2real_inverse.control.safe_action import Aim, SafeAction
from sim2real_inverse.control.tick_log import Activity, TickLog
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.rest_pose import rest_pose
from support.robots import changed_arm

STILL = np.zeros(6)


def test_the_hold_carries_on_with_the_load_that_the_arm_has_just_needed(arm):
    log, needed = TickLog(arm), Dynamics(arm).gravity(arm.home) + 3.0
    for time in np.arange(0, 0.3, arm.dt):
        log.add(time, 0.0, Activity.FOLLOWING, np.array([arm.home, STILL, STILL]), needed, STILL)
    safe = SafeAction(arm, log)
    safe.begin(arm.home, STILL, needed)
    assert safe.command(Aim.FAULT, 1.0, arm.home, STILL) == pytest.approx(needed)
    assert safe.command(Aim.FAULT, 1.0, arm.home, None) == pytest.approx(needed)
    pushed = safe.command(Aim.FAULT, 1.0, arm.home + 0.01 * np.eye(6)[0], STILL)
    assert pushed[0] < needed[0] - 0.1


def test_a_servoed_arm_stays_put_and_does_not_travel_to_a_far_target(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "position", "kp": 50, "kd": 2})
    safe = SafeAction(robot, TickLog(robot))
    safe.begin(robot.home, STILL, robot.home + 1.0)
    assert safe.command(Aim.FAULT, 1.0, robot.home, STILL) == pytest.approx(robot.home + 0.1)


@pytest.mark.parametrize("aim", [Aim.STAND, Aim.STOP, Aim.FAULT])
def test_legs_stand_up_and_lie_down_slowly(walker, aim):
    poses = [rest_pose(walker), walker.home]
    start, end = poses if aim is Aim.STAND else poses[::-1]
    safe, still, sent = SafeAction(walker, TickLog(walker)), np.zeros(8), [start]
    safe.begin(start, still, None)
    while not safe.has_reached(aim):
        sent.append(safe.command(aim, walker.dt, sent[-1], still))
    assert sent[-1] == pytest.approx(end)
    assert np.abs(np.diff(sent, axis=0)).max() < 1.5 * walker.dt
