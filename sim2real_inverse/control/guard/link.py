"""The controller's end of the lifeline."""

import math

from sim2real_inverse.control.guard import heartbeat as lifeline
from sim2real_inverse.control.guard.heartbeat import Lifeline
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import Controller
from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.control.sensing.silence import Silence

_LONGEST_TURN = 0.01
_DUTIES = {Aim.STOP: lifeline.STOPPING, Aim.FAULT: lifeline.IN_FAULT}


def latch_reason(seconds: float) -> str:
    return f"inverse_dynamics was silent for {seconds:g} s"


class GuardLink:
    def __init__(
        self, line: Lifeline, controller: Controller, joints: JointInput, latch_time: float
    ) -> None:
        self._line, self._shared, self._controller = line, line.fields, controller
        self._joints, self._latch_time = joints, latch_time
        self._silence, self._since_its_answer = Silence(_LONGEST_TURN), Silence(_LONGEST_TURN)
        self._guard_beat = self._shared[lifeline.GUARD_BEAT]
        self._guard_time = self._answered_until = -math.inf
        self._has_heard = False
        self._inherits = bool(self._shared[lifeline.DUTY])
        self.latch_reason = latch_reason(latch_time)
        self.driver_is_stopped = False
        """With no state to answer, a command from the guard would only release the brakes."""

    @property
    def is_watching(self) -> bool:
        return self._has_heard and self._silence.seconds < min(self._latch_time, 0.2)

    def has_taken_over(self) -> bool:
        return self._shared[lifeline.TAKEOVERS] != self._shared[lifeline.TAKEOVERS_SEEN]

    def answers(self, time: float) -> bool:
        """Whether the state of this time is the guard's to answer, and not the controller's."""
        return time <= self._answered_until or (self.has_taken_over() and self._has_commanded())

    def beat(self, now: float, has_state: bool) -> bool:
        """Call on every turn. A controller that has no fresh state leaves the guard on duty.

        True if the guard has sent commands since the last call.
        """
        shared, covered = self._shared, False
        shared[lifeline.BEAT] = now
        beat, self._guard_beat = self._guard_beat, shared[lifeline.GUARD_BEAT]
        heard = beat != self._guard_beat
        self._has_heard |= heard
        if self._silence.update(now, heard) > self._latch_time and self._controller.commanding:
            self._controller.fault(f"the guard was silent for {self._latch_time:g} s")
        if self.has_taken_over():
            covered = self._has_commanded()
            if covered and not (has_state and self._catch_up(now)):
                return False
            self._take_back()
        if shared[lifeline.LATCHES] != shared[lifeline.LATCHES_SEEN]:
            self._take_latch()
        self.share_duty()
        return covered

    def share_duty(self) -> None:
        controller, duty = self._controller, lifeline.OFF_DUTY
        if controller.aim is not None and controller.commanding and not self.driver_is_stopped:
            duty = _DUTIES.get(controller.aim, lifeline.COMMANDING)
        self._shared[lifeline.DUTY] = duty

    def share_pace(self, ticks_apart: int) -> None:
        self._shared[lifeline.TICKS_APART] = ticks_apart

    def sign_off(self) -> None:
        shared = self._shared
        shared[lifeline.DUTY] = shared[lifeline.BEAT] = 0.0
        shared[lifeline.TAKEOVERS_SEEN] = shared[lifeline.TAKEOVERS]

    def _has_commanded(self) -> bool:
        return self._shared[lifeline.GUARD_TIME] > -math.inf

    def _catch_up(self, now: float) -> bool:
        """False while the guard sees newer states than those that queued here during a stall."""
        clock, stale_time = self._joints.clock, self._joints.stale_time
        time, offset = self._shared[lifeline.GUARD_TIME], self._shared[lifeline.GUARD_OFFSET]
        since_its_answer = self._since_its_answer.update(now, time != self._guard_time)
        self._guard_time = time
        # Stamps are compared, since each process makes its own guess at a jump in them.
        if abs((clock.now - clock.offset) - (time - offset)) <= stale_time:
            behind = offset - clock.offset
        elif since_its_answer > stale_time:
            behind = time - clock.now
        else:
            return False
        # On a clock that is behind, new states would pass for ones that the guard has answered.
        clock.skip(max(0.0, behind))
        return True

    def _take_back(self) -> None:
        shared, controller = self._shared, self._controller
        shared[lifeline.TAKEOVERS_SEEN] = shared[lifeline.TAKEOVERS]
        if self._has_commanded():
            self._answered_until = shared[lifeline.GUARD_TIME]
            # A new process inherits the robot. One that was told to go idle meanwhile does not.
            if controller.commanding or self._inherits:
                controller.take_back(self._line.guard_command.copy(), self.latch_reason)
        self._inherits = False

    def _take_latch(self) -> None:
        shared = self._shared
        shared[lifeline.LATCHES_SEEN] = shared[lifeline.LATCHES]
        if shared[lifeline.LATCHES_CLEARED] == shared[lifeline.LATCHES]:
            self._controller.go_idle()
        else:
            self._controller.fault(self.latch_reason)
