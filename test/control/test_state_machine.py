from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.safety.state_machine import State, StateMachine
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.rest_pose import rest_pose
from support.robots import assert_within_limits, changed_arm

STILL = np.zeros(6)


def steady_plan(robot, command, stamp=0.0, effort=None):
    rows = np.ones((20, robot.size))
    plan = Plan(stamp, 0.0, rows * robot.home, 0 * rows, 0 * rows, rows * command)
    return plan if effort is None else replace(plan, version=1, twin_effort=rows * effort)


def running(robot, ramp=False):
    controller = StateMachine(robot)
    controller.start(ramp)
    return controller


def drive(controller, robot, ticks, command, effort=None, start=0):
    sent = []
    for tick in range(start, start + ticks):
        if tick % 10 == 0:
            controller.set_plan(steady_plan(robot, command, tick * robot.dt, effort))
        sent.append(controller.step(tick * robot.dt, robot.home, STILL))
    return np.array(sent)


def test_nothing_is_commanded_before_start_even_in_a_fault(arm):
    controller = StateMachine(arm)
    controller.set_plan(steady_plan(arm, 1.0))
    assert controller.step(0, arm.home, STILL) is None
    controller.fault("test")
    assert controller.step(0, arm.home, STILL) is None


def test_start_ramps_from_holding_the_pose_to_the_policy(arm):
    controller = running(arm, ramp=True)
    sent = drive(controller, arm, 600, 5.0)
    assert sent[0] == pytest.approx(Dynamics(arm).gravity(arm.home), abs=0.1)
    assert np.abs(np.diff(sent, axis=0)).max() < 0.1
    assert sent[-1].tolist() == [5.0] * 6 and controller.state is State.RUNNING


def test_gravity_is_left_out_where_the_robot_adds_it(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "effort", "gravity_compensated": True})
    gravity = Dynamics(robot).gravity(robot.home)
    assert np.abs(gravity).max() > 5
    assert drive(running(robot), robot, 1, gravity)[0] == pytest.approx(STILL)


def test_a_correction_is_ramped_in_and_clipped(tmp_path):
    robot = changed_arm(
        tmp_path, limits={"effort": 50, "correction": 2}, inverse_model={"observer": False}
    )
    controller = running(robot)
    controller.correction.add(Feedforward(robot, InverseModel(1, Twin.of_source(robot))))
    drive(controller, robot, 10, 1.0)
    sent = drive(controller, robot, 100, 1.0, effort=30.0, start=10)[:, 0]
    assert sent[0] < 1.1 and np.diff(sent).max() < 0.05 and sent[-1] == 3.0


def test_a_plan_for_an_unknown_model_is_followed_uncorrected(arm):
    assert drive(running(arm), arm, 100, 1.0, effort=30.0)[-1].tolist() == [1.0] * 6


@pytest.mark.parametrize("side", [-1, 1])
def test_exploration_is_bounded_and_runs_out(arm, side):
    controller = running(arm)
    controller.exploration = Schedule(np.array([0, 0.01]), np.array([[side * 1e9] * 6, STILL]))
    sent = drive(controller, arm, 10, 0.0)
    assert sent[0] == pytest.approx(side * arm.limits.exploration) and not sent[-1].any()


def test_plans_that_stop_or_are_not_finite_end_in_a_fault_that_holds(arm):
    controller = running(arm)
    drive(controller, arm, 10, 1.0)
    sent = drive(controller, arm, 300, np.nan, start=10)
    assert controller.state is State.FAULT and np.isfinite(sent).all()
    assert sent[-1] == pytest.approx(Dynamics(arm).gravity(arm.home))


def test_stop_brakes_and_holds_until_it_is_told_to_go_idle(arm):
    controller = running(arm)
    controller.stop()
    assert controller.step(0, arm.home, np.eye(6)[0])[0] < 0 and not controller.is_at_rest
    sent = [controller.step(0, arm.home, STILL) for _ in range(300)]
    assert sent[-1] is not None and controller.is_at_rest
    with pytest.raises(InputError, match="still stopping"):
        controller.start()
    controller.go_idle()
    assert controller.step(0, arm.home, STILL) is None


def test_only_going_idle_leaves_a_fault(arm):
    controller = running(arm)
    controller.fault("first")
    controller.fault("second")
    controller.stop()
    for leave in (controller.start, controller.shadow):
        with pytest.raises(InputError, match=r"in fault \(first\)"):
            leave()
    assert controller.state is State.FAULT and controller.commanding


def test_shadow_computes_and_is_not_commanding(arm):
    controller = StateMachine(arm)
    controller.shadow()
    assert drive(controller, arm, 5, 2.0)[-1].tolist() == [2.0] * 6
    assert not controller.commanding


def test_shadow_never_holds_takes_over_from_control_or_outlasts_stop(arm):
    with pytest.raises(InputError, match="call stop first"):
        running(arm).shadow()
    controller = StateMachine(arm)
    controller.shadow()
    assert controller.step(0, arm.home, STILL) is None
    controller.stop()
    assert controller.state is State.IDLE and not controller.commanding


def test_a_second_start_does_not_begin_the_ramp_again(arm):
    controller = running(arm)
    drive(controller, arm, 10, 5.0)
    controller.start()
    assert drive(controller, arm, 1, 5.0, start=10)[0].tolist() == [5.0] * 6


def test_nothing_is_explored_during_the_ramp(arm):
    controller = running(arm, ramp=True)
    controller.exploration = Schedule(np.array([0, 9.0]), np.ones((2, 6)))
    plain = drive(running(arm, ramp=True), arm, 100, 5.0)
    assert np.array_equal(drive(controller, arm, 100, 5.0), plain)
    assert controller.state is State.RAMP


def test_after_a_long_gap_the_policy_is_blended_in_again(arm):
    controller = running(arm)
    drive(controller, arm, 10, 5.0)
    sent = drive(controller, arm, 300, 5.0, start=150)
    assert np.abs(sent[20] - 5.0).max() > 1 and sent[-1].tolist() == [5.0] * 6


def test_one_late_plan_is_no_fault(arm):
    controller = running(arm)
    drive(controller, arm, 10, 1.0)
    drive(controller, arm, 60, np.nan, start=10)
    assert drive(controller, arm, 200, 1.0, start=70)[-1].tolist() == [1.0] * 6


def test_legs_stand_before_their_policy_runs(walker):
    controller, q, still = running(walker, ramp=True), rest_pose(walker), np.zeros(8)
    for tick in range(3000):
        if controller.uses_policy:
            break
        q = controller.step(tick * walker.dt, q, still)
    assert controller.uses_policy and q == pytest.approx(walker.home, abs=0.005)


def test_exploration_leaves_a_joint_alone_near_its_limit(tmp_path):
    robot = changed_arm(tmp_path, limits={"effort": 50, "upper": [0.05, 3, 3, 3, 3, 3]})
    controller = running(robot)
    controller.exploration = Schedule(np.array([0, 1.0]), np.ones((2, 6)))
    assert (drive(controller, robot, 1, 0.0)[0] != 0).tolist() == [False] + [True] * 5


@given(
    plans=arrays(float, (4, 2, 6), elements=st.floats()),
    offsets=arrays(float, (2, 6), elements=st.floats(allow_nan=False)),
    states=arrays(float, (4, 2, 6), elements=st.floats(-1e5, 1e5)),
    events=st.lists(st.sampled_from(["", "", "stop", "fault", "blind"]), min_size=4, max_size=4),
)
def test_no_plan_model_or_exploration_gets_a_command_past_the_limits(
    limited, plans, offsets, states, events
):
    controller = running(limited)
    controller.correction.add(Feedforward(limited, InverseModel(1, Twin.of_source(limited))))
    controller.exploration = Schedule(np.array([0, 1.0]), offsets)
    sent = []
    with np.errstate(all="ignore"):
        for tick, ((command, effort), (q, dq), event) in enumerate(
            zip(plans, states, events, strict=True)
        ):
            controller.set_plan(steady_plan(limited, command, tick * limited.dt, effort))
            if event == "blind":
                sent.append(controller.decide_blind(limited.dt, q))
            elif event:
                controller.stop() if event == "stop" else controller.fault("test")
            sent.append(controller.step(tick * limited.dt, q, dq))
    assert_within_limits(limited, sent)
