"""The controller's end of the heartbeat."""

import math

from sim2real_inverse.control.guard import heartbeat as fields
from sim2real_inverse.control.guard.heartbeat import DUTIES, Heartbeat
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import StateMachine
from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.control.sensing.silence import LONGEST_TURN, Silence

_WATCHFUL = 0.2  # s: `start` needs to have heard the guard this lately


def latch_reason(seconds: float) -> str:
    """The fault's reason, which the controller and the guard both give."""
    return f"inverse_dynamics was silent for {seconds:g} s"


class NoGuard:
    """For a controller in its user's own process, which nothing can cover for."""

    latch_reason: str | None = None
    driver_is_stopped = False
    """With no state to answer, a command from the guard would only release the brakes."""

    def refusal(self) -> str:
        """Why the robot should not be started, as far as the guard goes."""
        return ""

    def has_taken_over(self) -> bool:
        """Whether the guard has the robot now."""
        return False

    def answers(self, time: float) -> bool:
        """Whether the state of this time is the guard's to answer, and not the controller's."""
        return False

    def beat(self, now: float, has_state: bool) -> bool:
        """Call on every turn. A controller that has no fresh state leaves the guard on duty.
        True if the guard has sent commands since the last call.
        """
        return False

    def share_duty(self) -> None:
        """Says what the guard should do if it had to take over now."""

    def share_pace(self, ticks_apart: int) -> None:
        """Says how often the robot reports."""

    def sign_off(self) -> None:
        """The controller exits, and its silence is no fault."""

    def note_driver_stopped(self, is_stopped: bool) -> None:
        """Sets `driver_is_stopped`."""
        if is_stopped != self.driver_is_stopped:
            self.driver_is_stopped = is_stopped
            self.share_duty()


class GuardLink(NoGuard):
    def __init__(
        self, heartbeat: Heartbeat, machine: StateMachine, joints: JointInput, latch_time: float
    ) -> None:
        self._heartbeat, self._shared, self._machine = heartbeat, heartbeat.fields, machine
        self._joints, self._latch_time = joints, latch_time
        self._silence, self._since_its_answer = Silence(LONGEST_TURN), Silence(LONGEST_TURN)
        self._guard_beat = self._shared[fields.GUARD_BEAT]
        self._guard_time = self._answered_until = -math.inf
        self._has_heard = False
        self._inherits = bool(self._shared[fields.DUTY])
        self.latch_reason = latch_reason(latch_time)

    def refusal(self) -> str:
        if self._has_heard and self._silence.seconds < min(self._latch_time, _WATCHFUL):
            return ""
        return "the guard is not running: start it with the same robot and run_dir"

    def has_taken_over(self) -> bool:
        return self._shared[fields.TAKEOVERS] != self._shared[fields.TAKEOVERS_SEEN]

    def answers(self, time: float) -> bool:
        return time <= self._answered_until or (self.has_taken_over() and self._has_commanded())

    def beat(self, now: float, has_state: bool) -> bool:
        shared, covered = self._shared, False
        shared[fields.BEAT] = now
        beat, self._guard_beat = self._guard_beat, shared[fields.GUARD_BEAT]
        heard = beat != self._guard_beat
        self._has_heard |= heard
        if self._silence.update(now, heard) > self._latch_time and self._machine.commanding:
            self._machine.fault(f"the guard was silent for {self._latch_time:g} s")
        if self.has_taken_over():
            covered = self._has_commanded()
            if covered and not (has_state and self._catch_up(now)):
                return False
            self._take_back()
        if shared[fields.LATCHES] != shared[fields.LATCHES_SEEN]:
            self._take_latch()
        self.share_duty()
        return covered

    def share_duty(self) -> None:
        machine = self._machine
        aim = machine.aim if machine.commanding and not self.driver_is_stopped else None
        self._shared[fields.DUTY] = DUTIES.index(Aim.WAIT if aim is Aim.STAND else aim)

    def share_pace(self, ticks_apart: int) -> None:
        self._shared[fields.TICKS_APART] = ticks_apart

    def sign_off(self) -> None:
        shared = self._shared
        shared[fields.DUTY] = shared[fields.BEAT] = 0.0
        shared[fields.TAKEOVERS_SEEN] = shared[fields.TAKEOVERS]

    def _has_commanded(self) -> bool:
        return self._shared[fields.GUARD_TIME] > -math.inf

    def _catch_up(self, now: float) -> bool:
        """False while the guard sees newer states than those that queued here during a stall."""
        clock, stale_time = self._joints.clock, self._joints.stale_time
        time, offset = self._shared[fields.GUARD_TIME], self._shared[fields.GUARD_OFFSET]
        since_its_answer = self._since_its_answer.update(now, time != self._guard_time)
        self._guard_time = time
        # Stamps are compared, since each process makes its own guess at a jump in them.
        if abs(clock.stamp - (time - offset)) <= stale_time:
            behind = offset - clock.offset
        elif since_its_answer > stale_time:
            behind = time - clock.now
        else:
            return False
        # On a clock that is behind, new states would pass for ones that the guard has answered.
        clock.skip(max(0.0, behind))
        return True

    def _take_back(self) -> None:
        shared, machine = self._shared, self._machine
        shared[fields.TAKEOVERS_SEEN] = shared[fields.TAKEOVERS]
        if self._has_commanded():
            self._answered_until = shared[fields.GUARD_TIME]
            # A new process inherits the robot. One that was told to go idle meanwhile does not.
            if machine.commanding or self._inherits:
                machine.take_back(
                    self._heartbeat.guard_command.copy(), latch_reason(self._latch_time)
                )
        self._inherits = False

    def _take_latch(self) -> None:
        shared = self._shared
        shared[fields.LATCHES_SEEN] = shared[fields.LATCHES]
        if shared[fields.LATCHES_CLEARED] == shared[fields.LATCHES]:
            self._machine.go_idle()
        else:
            self._machine.fault(latch_reason(self._latch_time))
