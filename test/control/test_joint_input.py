import numpy as np
import pytest

from sim2real_inverse.control.joint_input import JointInput

ABSENT = np.full(6, np.nan)


@pytest.mark.parametrize(("period", "jitter"), [(0.002, 0.0007), (0.001, 0.0)])
def test_ticks_come_at_the_control_rate(arm, period, jitter):
    joints = JointInput(arm)
    times = np.arange(0, 2, period)
    times += np.random.default_rng(0).uniform(-jitter, jitter, len(times))
    ticks = sum(joints.update(time, arm.home, np.zeros(6)) for time in times)
    assert ticks == pytest.approx(1000, abs=3)


def test_an_absent_velocity_is_estimated(arm):
    joints = JointInput(arm)
    assert all(joints.update(time, arm.home + 0.5 * time, ABSENT) for time in (0.002, 0.004))
    assert joints.dq == pytest.approx([0.5] * 6) and joints.estimates_velocity


def test_there_is_no_tick_until_every_joint_has_been_seen(arm):
    joints, first = JointInput(arm), np.arange(6) < 3
    assert not joints.update(1.0, np.where(first, arm.home, np.nan), ABSENT)
    assert joints.missing == arm.joints[3:]
    assert joints.update(1.0, np.where(first, np.inf, arm.home), ABSENT)
    assert joints.q.tolist() == arm.home.tolist()
