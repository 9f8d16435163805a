"""The guard: commands the safe action whenever the controller falls silent."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.guard import heartbeat as fields
from sim2real_inverse.control.guard.heartbeat import DUTIES, Heartbeat
from sim2real_inverse.control.guard.link import latch_reason
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.control.safety.driver_stop import DriverStop, StopService
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import State, safe_action_for
from sim2real_inverse.control.sensing.joint_feed import JointFeed
from sim2real_inverse.control.sensing.silence import Silence
from sim2real_inverse.control.tick_log import SENDING, Activity, TickBatches, TickLog, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.controller import BLIND_PERIOD
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot

WATCH_PERIOD = 0.002  # s between looks at the heartbeat: a fifth of the usual cover time
_UNPUBLISHED_TIME = 0.2  # s of the controller's last ticks, which may never have left in a batch

States = Callable[[], Iterable[tuple[float, Array, float]]]
"""Gives the waiting joint states, each as `JointFeed.take` takes it."""


class Guard:
    """It watches shared memory, and reads joint states only while it covers. Call `turn` often."""

    def __init__(
        self,
        robot: Robot,
        bus: Bus,
        link: RobotLink,
        stop_service: StopService | None,
        heartbeat: Heartbeat,
        states: States,
    ) -> None:
        self._robot, self._bus, self._link, self._states = robot, bus, link, states
        self._heartbeat, self._shared = heartbeat, heartbeat.fields
        self._controllers_log, self.log = TickLog(robot, heartbeat.log_memory), TickLog(robot)
        self.safe = safe_action_for(robot, self._controllers_log, link.sends_gains)
        self._limiter = Limiter(robot)
        self._feed = JointFeed(robot, link, heartbeat.false_velocities)
        self._batches = TickBatches(robot, self.log, bus.publisher(topics.GUARD_TICKS))
        self.driver = DriverStop(stop_service, bus.now)
        self._silence = Silence(2 * WATCH_PERIOD)
        self.beat: float = self._shared[fields.BEAT]
        """The controller's last. Zero before its first, and after a clean exit."""
        self.aim: Aim | None = None
        """None while it commands nothing."""
        self.state: State | None = None
        """Only once it has latched a fault does the guard speak for the suite."""
        self.reason = ""
        self._covering = False
        self._sent_at = self._time = self._period = 0.0

    @property
    def takeovers(self) -> int:
        """How often the controller has fallen silent."""
        return int(self._shared[fields.TAKEOVERS])

    def turn(self) -> None:
        """Takes over, covers, latches or hands back, as the controller's silence demands."""
        now, shared, safety = self._bus.now(), self._shared, self._robot.config.safety
        shared[fields.GUARD_BEAT] = now
        beat, self.beat = self.beat, shared[fields.BEAT]
        alive = not self.beat or beat != self.beat
        # Once it covers, only the controller's word that it can command again ends the silence.
        silence = self._silence.update(now, self._is_relieved() if self._covering else alive)
        if self._covering and not silence:
            self._hand_back()
        elif silence > safety.guard_cover_time and not self._covering:
            self._take_over(now)
        elif self.aim is not None:
            self._cover(now)
        if silence > safety.latch_time and self.state is None:
            self._latch()
        self.driver.poll()
        if failure := self.driver.failure:
            self._bus.warn(failure, "driver")

    def clear_fault(self) -> str:
        """From a fault that it latched to idle."""
        self._shared[fields.LATCHES_CLEARED] = self._shared[fields.LATCHES]
        self.state, self.reason = State.IDLE, ""
        self.fall_silent()
        self._link.show(self.state.value, "")
        return self.state.value

    def fall_silent(self) -> None:
        """Commands nothing more, and stops the driver."""
        if self.aim is not None:
            self.aim = None
            self._batches.publish()
            self.driver.stop(after_last_command=True)

    def _is_relieved(self) -> bool:
        return self._shared[fields.TAKEOVERS_SEEN] == self._shared[fields.TAKEOVERS]

    def _take_over(self, now: float) -> None:
        shared, joints = self._shared, self._feed.joints
        shared[fields.GUARD_TIME] = -math.inf
        shared[fields.TAKEOVERS] += 1
        self._covering = True
        last = Ticks.of(self._controllers_log.last(1))
        if not (shared[fields.DUTY] and last and last.activity[0] in SENDING):
            return
        self.aim = DUTIES[int(shared[fields.DUTY])]
        self._period = max(1.0, shared[fields.TICKS_APART]) * self._robot.dt
        self._limiter.set_period(self._period)
        self._limiter.last = last.command[0]
        joints.restart(last)
        self._time = float(last.time[0])
        self._take_states()
        self.safe.begin(joints.q, joints.dq, last.command[0], Gains(last.kp[0], last.kd[0]))
        self._feed.update(now)
        self._send(Activity.HOLDING if self._time > last.time[0] else Activity.BLIND, now)

    def _take_states(self) -> bool:
        due = sum(self._feed.take(*state) for state in self._states()) > 0
        if due:
            clock = self._feed.joints.clock
            # The stamps were reset before the first state that this process saw.
            if (behind := self._time - clock.now) > self._feed.joints.stale_time:
                clock.skip(behind)
            self._time = max(self._time, clock.now)
        return due

    def _cover(self, now: float) -> None:
        due, feed = self._take_states(), self._feed
        feed.update(now)
        is_open_loop = self.aim is Aim.FAULT and not self._robot.drives.hold_themselves
        if self.driver.ends_bridge(feed.is_blind and is_open_loop):
            return
        if due:
            self._send(Activity.HOLDING, now)
        elif feed.is_blind and now - self._sent_at >= BLIND_PERIOD:
            self._send(Activity.BLIND, now)

    def _send(self, activity: Activity, now: float) -> None:
        assert self.aim is not None
        joints, blind = self._feed.joints, self._feed.is_blind and activity is Activity.BLIND
        elapsed, dq = (BLIND_PERIOD, None) if blind else (self._period, joints.dq)
        command = self.safe.command(self.aim, elapsed, joints.q, dq)
        gains = self._limiter.gains = self.safe.gains(self.aim)
        command = self._limiter(command, joints.q, joints.dq * (not blind))
        if self._is_relieved():
            return
        offset = joints.clock.offset
        self._heartbeat.guard_command[:] = command
        self._shared[fields.GUARD_OFFSET] = offset
        self._shared[fields.GUARD_TIME], self._sent_at = self._time, now
        self._link.send(self._time - offset, command, gains)
        none = 0 * command
        self.log.add(self._time, offset, activity, joints.state, command, none, none, gains)
        if self._batches.is_due(now):
            self._batches.publish()

    def _latch(self) -> None:
        self._shared[fields.LATCHES] += 1
        self.state, self.reason = State.FAULT, latch_reason(self._robot.config.safety.latch_time)
        if self.aim is not None:
            self.aim = Aim.FAULT
            self.driver.stop()
        self._link.show(self.state.value, self.reason)
        theirs, own = self._controllers_log.last(), self.log.last()
        self._batches.publish_rows(theirs[-round(_UNPUBLISHED_TIME / self._robot.dt) - 1 :])
        since = own[:, 0] >= (theirs[-1, 0] if len(theirs) else 0)
        self._link.record_fault(self.reason, np.vstack([theirs, own[since]]))

    def _hand_back(self) -> None:
        self._covering, self.aim = False, None
        self.driver.ends_bridge(False)
        self._batches.publish()
        if self.state is not None:
            self.state, self.reason = None, ""
            self.driver.give_up()
