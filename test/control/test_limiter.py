import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from support.robots import assert_within_limits, changed_arm, write_walker

STILL = np.zeros(6)


@given(
    commands=arrays(float, (5, 6), elements=st.floats()),
    states=arrays(float, (5, 2, 6), elements=st.floats(-1e6, 1e6)),
)
def test_whatever_is_asked_each_command_is_finite_in_range_and_near_the_last(
    limited, commands, states
):
    limit = Limiter(limited)
    sent = [limit(command, *state) for command, state in zip(commands, states, strict=True)]
    assert_within_limits(limited, sent)


@given(command=arrays(float, 6, elements=st.floats(-25, 25)))
def test_a_command_within_the_limits_passes_unchanged(arm, command):
    assert Limiter(arm)(command, arm.home, STILL).tolist() == command.tolist()


@given(push=arrays(float, 6, elements=st.floats()), side=st.sampled_from([-1, 1]))
def test_a_joint_past_a_limit_is_turned_back(arm, push, side):
    first = side * np.eye(6)[0]
    assert side * Limiter(arm)(push, arm.home + 3.3 * first, STILL)[0] < 0
    assert side * Limiter(arm)(push, arm.home, 4 * first)[0] < 0


def test_a_position_target_keeps_to_its_range_and_speed(tmp_path):
    robot = changed_arm(
        tmp_path,
        actuation={"mode": "position", "kp": 500, "kd": 20},
        limits={"velocity": 1, "upper": 1.5},
    )
    limit = Limiter(robot)
    sent = np.array([limit(np.full(6, 9.0), robot.home, STILL) for _ in range(200)])
    assert np.diff(sent, axis=0).max() == pytest.approx(0.002) and sent.max() == 1.5


@pytest.mark.parametrize("side", [-1, 1])
def test_a_target_leads_its_joint_by_no_more_than_the_effort_limit_allows(tmp_path, side):
    servo = {"mode": "position", "kp": 500, "kd": 20}
    robot = changed_arm(tmp_path, actuation=servo, limits={"effort": 50})
    sent = Limiter(robot)(robot.home + side, robot.home, STILL)
    assert sent == pytest.approx(robot.home + 0.1 * side)


def test_a_torque_that_is_not_finite_becomes_the_one_that_carries_the_weight(arm):
    sent = Limiter(arm)(np.full(6, np.nan), arm.home, STILL)
    assert sent == pytest.approx(Dynamics(arm).gravity(arm.home))


@pytest.mark.parametrize(
    ("limits", "most"), [({}, 1.25), ({"clip_targets": True}, 1.0), ({"upper": 0.9}, 0.9)]
)
def test_a_gaits_target_may_pass_its_joints_range_as_in_training(tmp_path, limits, most):
    actuation = {"mode": "position", "kp": 40, "kd": 0.5, "max_effort": 10}
    file, model = (
        write_walker(tmp_path, actuation=actuation, limits=limits),
        tmp_path / "walker.xml",
    )
    ranged = '<compiler angle="radian"/><default><joint range="-2 1"'
    model.write_text(model.read_text().replace("<default><joint", ranged))
    robot = load_robot(file)
    assert Limiter(robot)(np.full(8, 9.0), robot.home, np.zeros(8)) == pytest.approx(most)
