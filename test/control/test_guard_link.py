"""Taking the robot back from the guard, whose clock has gone its own way meanwhile."""

import numpy as np
import pytest

from sim2real_inverse.control.guard import heartbeat as fields
from sim2real_inverse.control.guard.heartbeat import DUTIES, Heartbeat
from sim2real_inverse.control.guard.link import GuardLink
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import State, StateMachine
from sim2real_inverse.control.sensing.joint_input import STALE_TIME, JointInput
from sim2real_inverse.control.sensing.robot_clock import RobotClock

DT = 0.002
FROZEN, WOKEN = 100, 2000
STAMPS = {
    "steady": lambda tick: 100 + DT * tick,
    "reset": lambda tick: 100 + DT * tick - 90 * (tick > 1000),
    "leaps ahead": lambda tick: 100 + DT * tick + 1e4 * (tick > 1000),
    "stuck": lambda tick: 7.0,
}


class Stall:
    """A controller that froze at tick FROZEN, and a guard that has answered until WOKEN."""

    def __init__(self, line, arm, stamp_at):
        self._shared, self._stamp_at, self._home = line.fields, stamp_at, arm.home
        self.joints, self._guards_clock = JointInput(arm), RobotClock()
        controller = StateMachine(arm)
        controller.start()
        self.link = GuardLink(line, controller, self.joints, latch_time=60)
        for tick in range(FROZEN):
            self._guards_clock.advance(stamp_at(tick), DT * tick)
            assert self.is_answered(tick, tick) or tick < 5
        self._shared[fields.TAKEOVERS] += 1
        for tick in range(FROZEN, WOKEN):
            self.guard_answers(tick)

    def guard_answers(self, tick):
        clock = self._guards_clock
        covers = self.link.has_taken_over() and clock.advance(self._stamp_at(tick), DT * tick)
        if covers:
            self._shared[fields.GUARD_OFFSET] = clock.offset
            self._shared[fields.GUARD_TIME] = clock.now
        return covers

    def is_answered(self, tick, now):
        """By the controller, which reads the state of `tick` during the tick `now`."""
        values = np.array([self._home, 0 * self._home, 0 * self._home])
        due = self.joints.update(self._stamp_at(tick), DT * now, values)
        answered = due and not self.link.answers(self.joints.clock.now)
        self.link.beat(DT * now, has_state=True)
        return answered


@pytest.fixture
def line(tmp_path, arm):
    line = Heartbeat(tmp_path, arm, as_guard=False)
    yield line
    line.close()


@pytest.mark.parametrize("backlog", [0, 20])
@pytest.mark.parametrize("stamps", STAMPS)
def test_one_of_the_two_answers_each_new_state_and_neither_an_old_one(line, arm, stamps, backlog):
    stall = Stall(line, arm, STAMPS[stamps])
    old = [stall.is_answered(FROZEN + tick, WOKEN) for tick in range(backlog)]
    # Stuck stamps do not tell an old state from a new one.
    assert stamps == "stuck" or not any(old)
    answers = [
        stall.guard_answers(tick) + stall.is_answered(tick, tick)
        for tick in range(WOKEN, WOKEN + 100)
    ]
    assert max(answers) == 1 and answers.count(0) <= 1
    assert not stall.link.has_taken_over()
    assert stall.joints.clock.now > line.fields[fields.GUARD_TIME]


def test_a_backlog_leaves_the_controller_on_the_robots_clock(line, arm):
    stall = Stall(line, arm, STAMPS["steady"])
    for tick in (*range(FROZEN, FROZEN + 20), *range(WOKEN, WOKEN + 10)):
        stall.is_answered(tick, max(tick, WOKEN))
    assert stall.joints.clock.offset == 0


@pytest.mark.parametrize("stamps", STAMPS)
def test_a_guard_that_has_stopped_answering_is_not_waited_for(line, arm, stamps):
    stall, later = Stall(line, arm, STAMPS[stamps]), WOKEN + 500
    for tick in range(20):
        stall.is_answered(FROZEN + tick, later)
    answers = [stall.is_answered(tick, tick) for tick in range(later, later + 100)]
    assert all(answers[round(STALE_TIME / DT) + 2 :])


def linked(line, arm, started=True):
    controller = StateMachine(arm)
    if started:
        controller.start()
    return controller, GuardLink(line, controller, JointInput(arm), latch_time=0.5)


@pytest.mark.parametrize("beats", [True, False])
def test_control_without_a_guard_is_a_fault(line, arm, beats):
    controller, link = linked(line, arm)
    for tick in range(500):
        line.fields[fields.GUARD_BEAT] += beats
        link.beat(DT * tick, has_state=True)
    assert controller.fault_reason == ("" if beats else "the guard was silent for 0.5 s")
    assert line.fields[fields.DUTY] == (
        DUTIES.index(Aim.WAIT) if beats else DUTIES.index(Aim.FAULT)
    )


def test_the_guard_is_off_duty_in_shadow(line, arm):
    controller, link = linked(line, arm, started=False)
    controller.shadow()
    link.beat(0.0, has_state=True)
    assert line.fields[fields.DUTY] == DUTIES.index(None)


@pytest.mark.parametrize(("cleared", "state"), [(0, State.FAULT), (1, State.IDLE)])
def test_a_fault_that_the_guard_latched_holds_until_it_is_cleared(line, arm, cleared, state):
    controller, link = linked(line, arm)
    line.fields[fields.LATCHES], line.fields[fields.LATCHES_CLEARED] = 1, cleared
    link.beat(0.0, has_state=True)
    assert controller.state is state


@pytest.mark.parametrize("duty", [DUTIES.index(Aim.WAIT), DUTIES.index(None)])
def test_a_new_controller_holds_in_a_fault_only_what_the_last_was_commanding(line, arm, duty):
    line.fields[fields.DUTY], line.fields[fields.TAKEOVERS] = duty, 1
    controller, link = linked(line, arm, started=False)
    for tick in range(100):
        link.beat(DT * tick, has_state=True)
    assert not link.has_taken_over()
    assert controller.commanding == (controller.state is State.FAULT) == bool(duty)
