"""The `guard` node: commands the safe action whenever the controller falls silent."""

import gc
import math
import time
from functools import partial
from typing import Any

from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core.guard import WATCH_PERIOD, Guard
from sim2real_inverse.process import ask_for_short_slices, prefer_this_process
from sim2real_inverse.ros.commander import Commander
from sim2real_inverse.ros.network.namespaces import LEARNING
from sim2real_inverse.ros.node_bus import best_effort

_COVER_PERIOD = 0.0005  # s between looks for a state, while it commands
_SPIN_PERIOD = 0.05  # s between turns of the executor, each of which costs more than a look
_STATE_DEPTH = 8  # Enough to estimate a velocity from, when it takes over.
_LEARNER_PATIENCE = 5.0  # s, or five reports, after which a learner is missed


class GuardNode(Commander):
    def __init__(self, name: str) -> None:
        super().__init__(name, as_guard=True)
        link, priority = self.link, self.robot.config.realtime.priority
        states = partial(
            link.states, self.inbox(link.state_type, link.source, best_effort(_STATE_DEPTH))
        )
        self._core = Guard(self.robot, self.bus, link, self.stop_service, self.heartbeat, states)
        self._clear_services: list[Any] = []
        self._spun = 0.0
        self._heard: dict[str, float] = {}
        self.hear_reports(lambda node, _: self._heard.update({node: time.monotonic()}))
        self.create_timer(1.0, self._report)
        ask_for_short_slices()
        prefer_this_process(priority and priority + 1, None)

    def work(self) -> None:
        core = self._core
        time.sleep(_COVER_PERIOD if core.aim else WATCH_PERIOD)
        core.turn()
        # It serves `clear_fault` only for as long as it speaks for the suite.
        if core.state and not self._clear_services:
            self._clear_services = self.serve_trigger("clear_fault", core.clear_fault)
        elif self._clear_services and not core.state:
            while self._clear_services:
                self.destroy_service(self._clear_services.pop())
            self.link.withdraw()
        if (now := time.monotonic()) - self._spun > _SPIN_PERIOD or core.driver.waiting:
            self._spun = now
            self.spin_once(0.0)

    def _report(self) -> None:
        core, oldest = self._core, time.monotonic() - _LEARNER_PATIENCE
        silent = " and the ".join(n for n in LEARNING if self._heard.get(n, math.inf) < oldest)
        warning = f"no word from the {silent}; control goes on" if silent else ""
        if warning:
            self.bus.warn(warning, every=60)
        if core.state is not None:
            self.link.show(core.state.value, core.reason)
        self.report(
            core.reason or warning or "watching",
            "ERROR" if core.reason else "WARN" if warning else "OK",
            takeovers=core.takeovers,
            commands_sent=core.log.sent,
        )
        gc.collect()

    def wind_down(self) -> None:
        """It outlasts the controller, which takes a while to bring the robot to rest."""
        core = self._core
        self.is_in_fault = core.state is State.FAULT
        self.work_until_at_rest(lambda: not core.beat or core.state is not None, core.safe)
        if core.aim is not None:
            core.aim = Aim.FAULT
            self.work_until_at_rest(
                lambda: not core.aim or core.safe.has_reached(Aim.FAULT), core.safe
            )
        core.fall_silent()
        self.work_until(lambda: not core.driver.waiting, 1.0)
