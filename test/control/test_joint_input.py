import numpy as np
import pytest

from sim2real_inverse.control.sensing.base_input import Sensor
from sim2real_inverse.control.sensing.even_time import even_arrivals
from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.control.sensing.robot_clock import RobotClock
from support.robots import changed_arm

ABSENT = np.full(6, np.nan)
FIRST_HALF = np.arange(6) < 3


def send(joints, time, q, dq=ABSENT):
    return joints.update(100 + time, 100 + time, np.array([q, dq, ABSENT]))


@pytest.mark.parametrize(("period", "jitter"), [(0.002, 0.0007), (0.001, 0.0)])
def test_ticks_come_at_the_control_rate(arm, period, jitter):
    joints = JointInput(arm)
    times = np.arange(0, 2, period)
    times += np.random.default_rng(0).uniform(-jitter, jitter, len(times))
    ticks = sum(send(joints, time, arm.home, np.zeros(6)) for time in times)
    assert ticks == pytest.approx(1000, abs=3)


def test_a_slow_robot_gets_a_tick_a_state(arm):
    joints = JointInput(arm)
    assert all(send(joints, time, arm.home) for time in np.arange(0, 2, 0.01))
    assert joints.ticks_apart == 5


def test_an_absent_velocity_is_estimated(arm):
    joints = JointInput(arm)
    assert all(send(joints, time, arm.home + 0.5 * time) for time in np.arange(0, 0.1, 0.002))
    assert joints.dq == pytest.approx([0.5] * 6) and joints.estimates_velocity


def test_there_is_no_tick_until_every_joint_has_been_seen(arm):
    joints = JointInput(arm)
    assert not send(joints, 0.0, np.where(FIRST_HALF, arm.home, np.nan))
    assert joints.missing == arm.joints[3:]
    send(joints, 0.0, np.where(FIRST_HALF, np.inf, arm.home))
    assert send(joints, 0.002, np.where(FIRST_HALF, arm.home, np.nan))
    assert joints.q.tolist() == arm.home.tolist()


@pytest.mark.parametrize("kept", [FIRST_HALF, ~FIRST_HALF])
def test_a_publisher_that_falls_silent_stops_the_ticks_and_is_named(arm, kept):
    joints = JointInput(arm)
    send(joints, 0.0, arm.home)
    ticks = [send(joints, t, np.where(kept, arm.home, np.nan)) for t in np.arange(1, 50) * 0.002]
    assert not any(ticks[30:]) and joints.missing[0] == arm.joints[kept.argmin()]


def test_wrapped_angles_are_unwrapped_and_a_true_jump_is_named(arm):
    joints = JointInput(arm)
    for time in np.arange(0, 4, 0.002):
        send(joints, time, np.full(6, (2 * time + np.pi) % (2 * np.pi) - np.pi))
    assert joints.q == pytest.approx([8] * 6, abs=0.01) and not joints.jump
    send(joints, 4.0, 8 - 2 * np.pi + np.eye(6)[2])
    assert joints.jump == "elbow_joint jumped by 1.00 rad"


@pytest.mark.parametrize(
    "stamp_at",
    [
        lambda time: 0.0,
        lambda time: 7.0,
        lambda time: 50 + time - 40 * (time > 1),
        lambda time: 50 + time + 1e6 * (time > 1),
    ],
    ids=["zero", "stuck", "reset", "leaps ahead"],
)
def test_the_clock_keeps_pace_whatever_the_stamps(stamp_at):
    clock, times = RobotClock(), []
    for time in np.arange(0, 2, 0.002):
        if clock.advance(stamp_at(time), 1000 + time):
            times.append(clock.now)
    assert len(times) > 990 and 0 < np.diff(times).min() and np.diff(times).max() < 0.01
    assert times[-1] - times[0] == pytest.approx(2, abs=0.01)


def test_a_slow_robot_may_move_and_stop_between_two_states(tmp_path):
    joints = JointInput(changed_arm(tmp_path, rate=20, policy=None))
    for time, position in ((1.0, 0.0), (1.05, 0.0), (1.1, 0.7)):
        send(joints, time, np.full(6, position))
    assert not joints.jump
    send(joints, 1.15, np.full(6, 2.7))
    assert "jumped by 2.00 rad" in joints.jump


@pytest.mark.parametrize(("stamp", "now"), [(65.0, 1.8e9 + 65), (1.8e9, 1.8e9 + 5.01)])
def test_a_process_that_takes_over_keeps_the_time_through_a_change_of_clock(stamp, now):
    clock = RobotClock()
    clock.resume(1.8e9 + 5, 1.8e9)
    assert clock.advance(stamp, 0.0) and clock.now == pytest.approx(now, abs=1e-3, rel=0)


def test_messages_with_no_time_of_arrival_are_matched_with_their_own_ticks():
    sensor, ticks = Sensor("imu"), 100 + 0.002 * np.arange(1, 11)
    arrivals = even_arrivals(10, 100.0, 100.02)
    sensor.add(np.column_stack([np.zeros(10), arrivals, np.arange(10)]))
    assert sensor.at(ticks + 0.0005, 0.0, 1.0)[:, 0].tolist() == list(range(10))
