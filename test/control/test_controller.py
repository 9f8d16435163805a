from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sim2real_inverse.control.controller import Controller, State
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.control.limiter import Limiter
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.physics import Physics
from support.robots import changed_arm

STILL = np.zeros(6)


def steady_plan(robot, command, stamp=0.0, effort=None):
    rows = np.ones((20, robot.size))
    plan = Plan(stamp, 0.0, rows * robot.home, 0 * rows, 0 * rows, rows * command)
    return plan if effort is None else replace(plan, version=1, twin_effort=rows * effort)


def running(robot, ramp=False):
    controller = Controller(robot)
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
    controller = Controller(arm)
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
    controller.correction.add_model(InverseModel(1, Physics.of_source(robot)))
    drive(controller, robot, 10, 1.0)
    sent = drive(controller, robot, 100, 1.0, effort=30.0, start=10)[:, 0]
    assert sent[0] < 1.1 and np.diff(sent).max() < 0.05 and sent[-1] == 3.0


def test_a_plan_for_an_unknown_model_is_followed_uncorrected(arm):
    assert drive(running(arm), arm, 100, 1.0, effort=30.0)[-1].tolist() == [1.0] * 6


def test_exploration_is_bounded_and_runs_out(arm):
    controller = running(arm)
    controller.exploration = Schedule(np.array([0, 0.01]), np.array([[1e9] * 6, STILL]))
    sent = drive(controller, arm, 10, 0.0)
    assert sent[0] == pytest.approx(arm.max_exploration) and not sent[-1].any()


def test_plans_that_stop_or_are_not_finite_end_in_a_fault_that_holds(arm):
    controller = running(arm)
    drive(controller, arm, 10, 1.0)
    sent = drive(controller, arm, 300, np.nan, start=10)
    assert controller.state is State.FAULT and np.isfinite(sent).all()
    assert sent[-1] == pytest.approx(Dynamics(arm).gravity(arm.home))


def test_stop_brakes_and_then_falls_silent(arm):
    controller = running(arm)
    controller.stop()
    assert controller.step(0, arm.home, np.eye(6)[0])[0] < 0
    sent = [controller.step(0, arm.home, STILL) for _ in range(300)]
    assert sent[-1] is None and controller.state is State.IDLE


@given(
    command=arrays(float, 6, elements=st.floats()),
    q=arrays(float, 6, elements=st.floats(-1e6, 1e6)),
    dq=arrays(float, 6, elements=st.floats(-1e6, 1e6)),
)
def test_no_torque_passes_the_limiter_unless_finite_and_in_range(arm, command, q, dq):
    assert (np.abs(Limiter(arm)(command, q, dq)) <= arm.drives.effort).all()


def test_a_joint_past_a_limit_is_turned_back(arm):
    push, first = np.full(6, 20.0), np.eye(6)[0]
    assert Limiter(arm)(push, arm.home + 3.2 * first, STILL)[0] < 0
    assert Limiter(arm)(push, arm.home, 4 * first)[0] < 0


def test_a_position_target_keeps_to_its_range_and_speed(tmp_path):
    robot = changed_arm(
        tmp_path,
        actuation={"mode": "position", "kp": 500, "kd": 20},
        limits={"velocity": 1, "upper": 1.5},
    )
    limit = Limiter(robot)
    sent = np.array([limit(np.full(6, 9.0), robot.home, STILL) for _ in range(200)])
    assert np.diff(sent, axis=0).max() == pytest.approx(0.002) and sent.max() == 1.5
