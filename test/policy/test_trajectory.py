import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.spline import Spline
from sim2real_inverse.policy.trajectory import Trajectory, checked

JOINTS = ["a", "b"]
AT_REST = Spline.holding(np.array([1.0, 2.0]))


def goal(positions, times=(2.0,), joints=JOINTS, stamp=None, orders=1):
    positions = np.array(positions, dtype=float)
    zeros = [np.zeros_like(positions)] * (orders - 1)
    return Trajectory(np.array(times), positions, *zeros, joints=joints, stamp=stamp)


@pytest.mark.parametrize(
    ("orders", "share", "speed"), [(1, 0.25, 1.0), (2, 0.15625, 1.125), (3, 0.103516, 1.054688)]
)
def test_the_spline_is_linear_cubic_or_quintic_by_what_the_points_hold(orders, share, speed):
    trajectory = AT_REST.replaced_by(goal([[3, 2]], orders=orders), JOINTS, 10.0)
    position, velocity, _ = trajectory.sample(10.5)
    assert position == pytest.approx([1 + 2 * share, 2], abs=1e-5)
    assert velocity == pytest.approx([speed, 0], abs=1e-5)


def test_it_holds_the_last_point_at_rest():
    position, velocity, acceleration = AT_REST.replaced_by(goal([[3, 4]]), JOINTS, 0).sample(99)
    assert position.tolist() == [3, 4] and not velocity.any() and not acceleration.any()


def test_joints_go_by_name_and_those_left_out_stay():
    swapped = AT_REST.replaced_by(goal([[5, 6]], joints=["b", "a"]), JOINTS, 0)
    assert swapped.sample(2)[0].tolist() == [6, 5]
    assert AT_REST.replaced_by(goal([[5]], joints=["b"]), JOINTS, 0).sample(2)[0].tolist() == [1, 5]


def test_times_count_from_the_stamp():
    later = AT_REST.replaced_by(goal([[5, 2]], stamp=12.0), JOINTS, 10.0)
    assert later.sample(12.0)[0][0] == pytest.approx(3.0)
    assert later.sample(14.0)[0][0] == 5.0


def test_a_new_goal_takes_over_without_a_jump():
    first = AT_REST.replaced_by(goal([[3, 0]], orders=3), JOINTS, 0)
    second = first.replaced_by(goal([[-1, 5]], orders=3), JOINTS, 0.7)
    assert np.allclose(first.sample(0.7), second.sample(0.7))
    assert second.sample(2.7)[0] == pytest.approx([-1, 5])


def test_an_empty_goal_stops_where_it_is():
    moving = AT_REST.replaced_by(goal([[3, 2]]), JOINTS, 0)
    assert moving.replaced_by(goal([], times=()), JOINTS, 1.0).sample(5)[0].tolist() == [2, 2]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (goal([[1, 1]], joints=["a", "c"]), "unknown joint 'c'"),
        (goal([[1, 1]], joints=["a", "a"]), "once"),
        (goal([[1, np.nan]]), "finite"),
        (goal([[1]]), "2 numbers"),
        (goal([[1, 1], [2, 2]], times=(1, 1)), "increase"),
        (goal([[1, 1]], stamp=1.0), "ended"),
    ],
)
def test_a_bad_goal_is_refused_with_the_reason(bad, reason):
    with pytest.raises(InputError, match=reason):
        AT_REST.replaced_by(checked(bad, JOINTS), JOINTS, 10.0)


def test_a_continuous_joint_takes_the_short_way_round():
    turned = AT_REST.replaced_by(goal([[7.0, 7.0]]), JOINTS, 0, np.array([True, False]))
    assert turned.sample(5)[0] == pytest.approx([7 - 2 * np.pi, 7])
