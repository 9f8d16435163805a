"""The `guard` node: commands the safe action whenever the controller falls silent."""

import gc
import math
import time
from typing import Any

import numpy as np

from sim2real_inverse.control.guard import heartbeat as lifeline
from sim2real_inverse.control.guard.link import latch_reason
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.control.safety.safe_action import Aim, SafeAction
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.control.sensing.silence import Silence
from sim2real_inverse.control.tick_log import SENDING, Activity, TickLog, Ticks
from sim2real_inverse.errors import InputError
from sim2real_inverse.process import prefer_this_process
from sim2real_inverse.ros.network.namespaces import LEARNING
from sim2real_inverse.ros.nodes.commander import BLIND_PERIOD, Commander, StateBoard
from sim2real_inverse.ros.nodes.node import best_effort
from sim2real_inverse.ros.tick_feed import TickFeed

_WATCH_PERIOD = 0.002
_COVER_PERIOD = 0.0005
_CHORE_PERIOD = 0.05
_STATE_DEPTH = 8
_UNPUBLISHED_TIME = 0.2
_LEARNER_PATIENCE = 5.0
_AIMS = {lifeline.COMMANDING: Aim.WAIT, lifeline.STOPPING: Aim.STOP, lifeline.IN_FAULT: Aim.FAULT}


class Guard(Commander):
    """It watches shared memory, and reads joint states only while it covers."""

    def __init__(self, name: str) -> None:
        super().__init__(name, as_guard=True)
        robot = self.robot
        self._shared = self.lifeline.fields
        self._controllers_log, self._log = TickLog(robot, self.lifeline.log_memory), TickLog(robot)
        self._safe, self._limiter = SafeAction(robot, self._controllers_log), Limiter(robot)
        self._ticks = TickFeed(self, self._log, "guard_ticks")
        self._states = self.inbox(self.feed.type, self.feed.topic, best_effort(_STATE_DEPTH))
        self._silence = Silence(2 * _WATCH_PERIOD)
        self._beat = self._shared[lifeline.BEAT]
        self._covering = False
        self._aim: Aim | None = None
        self._state: State | None = None
        """Only once it has latched does the guard speak for the suite."""
        self._reason = ""
        self._clear_services: list[Any] = []
        self._chores_done = self._sent_at = self._time = self._period = 0.0
        self._heard: dict[str, float] = {}
        self.hear_reports(lambda node, _: self._heard.update({node: time.monotonic()}))
        self.create_timer(1.0, self._report)
        priority = robot.config.realtime.priority
        prefer_this_process(priority and priority + 1, None)

    def work(self) -> None:
        time.sleep(_COVER_PERIOD if self._aim else _WATCH_PERIOD)
        now, shared = time.monotonic(), self._shared
        shared[lifeline.GUARD_BEAT] = now
        beat, self._beat = self._beat, shared[lifeline.BEAT]
        alive = not self._beat or beat != self._beat
        # Once it covers, only the controller's word that it can command again ends the silence.
        silence = self._silence.update(now, self._is_relieved() if self._covering else alive)
        if self._covering and not silence:
            self._hand_back()
        elif silence > self.safety.guard_cover_time and not self._covering:
            self._take_over(now)
        elif self._aim is not None:
            self._cover(now)
        if silence > self.safety.latch_time and self._state is None:
            self._latch()
        if now - self._chores_done > _CHORE_PERIOD or self.driver.waiting:
            self._chores_done = now
            self.driver.poll()
            self.spin_once(0.0)

    def _is_relieved(self) -> bool:
        return self._shared[lifeline.TAKEOVERS_SEEN] == self._shared[lifeline.TAKEOVERS]

    def _take_over(self, now: float) -> None:
        shared, joints = self._shared, self.feed.joints
        shared[lifeline.GUARD_TIME] = -math.inf
        shared[lifeline.TAKEOVERS] += 1
        self._covering = True
        last = Ticks.of(self._controllers_log.last(1))
        if not (shared[lifeline.DUTY] and last and last.activity[0] in SENDING):
            return
        self._aim = _AIMS[shared[lifeline.DUTY]]
        self._period = max(1.0, shared[lifeline.TICKS_APART]) * self.robot.dt
        self._limiter.set_period(self._period)
        self._limiter.last = last.command[0]
        joints.restart(last)
        self._time = float(last.time[0])
        self._take_states()
        self._safe.begin(joints.q, joints.dq, last.command[0])
        self.feed.update(now)
        self._send(Activity.HOLDING if self._time > last.time[0] else Activity.BLIND, now)

    def _take_states(self) -> bool:
        due = False
        try:
            for raw, arrival in self._states.take():
                due |= self.feed.take(raw, arrival)
        except InputError as error:
            self.warn(f"ignored a message on {self.feed.topic}: {error}", "states")
        if due:
            clock = self.feed.joints.clock
            # The stamps were reset before the first state that this process saw.
            if (behind := self._time - clock.now) > self.feed.joints.stale_time:
                clock.skip(behind)
            self._time = max(self._time, clock.now)
        return due

    def _cover(self, now: float) -> None:
        due = self._take_states()
        self.feed.update(now)
        bridging = self.feed.is_blind and self._aim is Aim.FAULT and self.robot.effort_mode
        if self.driver.ends_bridge(bridging):
            return
        if due:
            self._send(Activity.HOLDING, now)
        elif self.feed.is_blind and now - self._sent_at >= BLIND_PERIOD:
            self._send(Activity.BLIND, now)

    def _send(self, activity: Activity, now: float) -> None:
        assert self._aim is not None
        joints, blind = self.feed.joints, self.feed.is_blind and activity is Activity.BLIND
        elapsed, dq = (BLIND_PERIOD, None) if blind else (self._period, joints.dq)
        command = self._safe.command(self._aim, elapsed, joints.q, dq)
        command = self._limiter(command, joints.q, joints.dq * (not blind))
        if self._is_relieved():
            return
        self.lifeline.guard_command[:] = command
        self._shared[lifeline.GUARD_OFFSET] = offset = joints.clock.offset
        self._shared[lifeline.GUARD_TIME], self._sent_at = self._time, now
        self.port.send(self._time - offset, command, self._safe.only_damps(self._aim))
        self._log.add(self._time, offset, activity, joints.state, command, 0 * command)
        self._ticks.publish_if_due(now)

    def _latch(self) -> None:
        self._shared[lifeline.LATCHES] += 1
        self._state = State.FAULT
        self._reason = latch_reason(self.safety.latch_time)
        if self._aim is not None:
            self._aim = Aim.FAULT
            self.driver.stop()
        self.board.show(self._state, self._reason)
        self._clear_services = self.serve_trigger("clear_fault", self._clear_fault)
        theirs = self._controllers_log.last()
        # The controller's last commands never left in a batch, and they belong in the bag.
        self._ticks.publish_rows(theirs[-round(_UNPUBLISHED_TIME / self.robot.dt) - 1 :])
        own = self._log.last()
        since = own[:, 0] >= (theirs[-1, 0] if len(theirs) else 0)
        self.record_fault(self._reason, np.vstack([theirs, own[since]]))

    def _clear_fault(self) -> str:
        self._shared[lifeline.LATCHES_CLEARED] = self._shared[lifeline.LATCHES]
        self._state, self._reason = State.IDLE, ""
        self._fall_silent()
        self.board.show(self._state)
        return self._state.value

    def _fall_silent(self) -> None:
        if self._aim is not None:
            self._aim = None
            self._ticks.publish()
            self.driver.stop(after_last_command=True)

    def _hand_back(self) -> None:
        self._covering, self._aim = False, None
        self.driver.ends_bridge(False)
        self._ticks.publish()
        if self._state is not None:
            self._state, self._reason = None, ""
            self.driver.give_up()
            for service in self._clear_services:
                self.destroy_service(service)
            # A latched topic would go on telling newcomers of this fault.
            self.board.take_down()
            self.board = StateBoard(self)

    def _report(self) -> None:
        oldest = time.monotonic() - _LEARNER_PATIENCE
        silent = " and the ".join(n for n in LEARNING if self._heard.get(n, math.inf) < oldest)
        warning = f"no word from the {silent}; control goes on" if silent else ""
        if warning:
            self.warn(warning, every=60)
        if self._state is not None:
            self.board.show(self._state, self._reason)
        level = "ERROR" if self._reason else "WARN" if warning else "OK"
        self.report(
            self._reason or warning or "watching",
            level,
            takeovers=int(self._shared[lifeline.TAKEOVERS]),
            commands_sent=self._log.sent,
        )
        gc.collect()

    def wind_down(self) -> None:
        """It outlasts the controller, which takes a while to bring the robot to rest."""
        self.work_until(lambda: not self._beat or self._state is not None, self.stopping_time)
        if self._aim is not None:
            self._aim = Aim.FAULT
            self.work_until(lambda: self._aim is None or self._safe.has_reached(Aim.FAULT), 3.0)
        self._fall_silent()
        self.work_until(lambda: not self.driver.waiting, 1.0)
