"""The `inverse_dynamics` node: joint states and desired states in, joint commands out."""

import gc
import time

import numpy as np

from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core.controller import FRESH, Controller
from sim2real_inverse.process import ask_for_short_slices, prefer_this_process
from sim2real_inverse.ros.commander import Commander
from sim2real_inverse.ros.io.gamepad_topic import GamepadTopic
from sim2real_inverse.ros.io.pairing import announce_origin
from sim2real_inverse.ros.node_bus import REPLAY_DEPTH, best_effort
from sim2real_inverse.ros.nodes.loop_meter import LoopMeter

STATE_DEPTH = 10  # After a stall each waiting state is answered, for an unbroken recording.
_LONGEST_WAIT = 0.004  # s: the loop turns at least this often, to show the guard that it is alive
_PARTING_PATIENCE = 0.3  # s without a state, after which there is no robot left to stop
_ANSWER_TIME = 1.0  # s for the stop service, on the way out


class InverseDynamics(Commander):
    def __init__(self, name: str) -> None:
        super().__init__(name, as_guard=False)
        link, realtime = self.link, self.robot.config.realtime
        self._core = core = Controller(
            self.robot, self.bus, link, self.stop_service, self.heartbeat
        )
        self._meter = LoopMeter(self.robot, core.log)
        self._reported = time.monotonic()
        depth = best_effort(REPLAY_DEPTH if self.replays else STATE_DEPTH)
        self.bus.listen(link.driver.state_type, link.source, self._on_state, depth)
        actions = (core.stand, core.start, core.stop, core.estop, core.clear_fault)
        services = {action.__name__: action for action in actions}
        for service, action in services.items():
            self.serve_trigger(service, action)
        pad = self.robot.config.gamepad
        self._gamepad = None if pad is None else GamepadTopic(self, pad, services)
        announce_origin(self, self.folder)
        self.serve_switch("shadow", core.shadow)
        core.shadow(self.setting("shadow", False, "Begin in shadow.") or self.replays)
        ask_for_short_slices()
        prefer_this_process(realtime.priority, realtime.cpus)

    def work(self) -> None:
        self.spin_once(_LONGEST_WAIT)
        self._core.turn()
        if self._gamepad is not None:
            self._gamepad.poll()
        # A timer could fire just before a tick, and this comes just after one.
        if (now := time.monotonic()) - self._reported > 1:
            self._reported = now
            self._report()

    def _on_state(self, raw: bytes) -> None:
        began, link = time.perf_counter(), self.link
        self._meter.states += 1
        stamp, values = link.decode(raw)
        if self._core.sense(stamp, values, time.time()):
            self._core.act()
            if link.sent_at > began:
                self._meter.answered(link.sent_at - began)

    def _report(self) -> None:
        core, machine = self._core, self._core.machine
        correction, exploration = machine.correction, machine.tracker.exploration
        warning = core.driver.failure or core.feed.problem(FRESH) or core.objection
        warning = warning or core.driver.deafness * (machine.state is State.RAMP)
        self.report(
            machine.fault_reason or warning or machine.state.value,
            "ERROR" if machine.fault_reason else "WARN" if warning else "OK",
            state=machine.state.value,
            **self._meter.take(core.joints.ticks_apart * self.robot.dt, core.plans.count),
            commands_sent=core.log.sent,
            model_version=correction.version,
            largest_correction=float(np.abs(correction.value).max()),
            largest_exploration=0.0 if exploration is None else float(np.abs(exploration).max()),
            novelty=correction.novelty,
            velocity="estimated" if core.joints.estimates_velocity else "measured",
        )
        gc.collect()

    def wind_down(self) -> None:
        """The driver keeps the last command for ever, so make that one a standstill."""
        if self.crashed:
            # The guard does better than code that has just failed.
            return
        core, machine, driver = self._core, self._core.machine, self._core.driver

        def has_stopped() -> bool:
            is_lost = bool(core.feed.problem(_PARTING_PATIENCE))
            return is_lost or machine.is_at_rest or not machine.commanding

        # Nothing may start the robot again.
        self._gamepad = None
        self.is_in_fault = machine.state is State.FAULT
        core.shut_down()
        self.work_until_at_rest(has_stopped, machine.safe)
        if machine.commanding and not driver.waiting:
            driver.stop()
        self.work_until(lambda: not driver.waiting, _ANSWER_TIME)
        core.batches.publish()
        core.go_idle()
        self.work_until(lambda: not driver.waiting, _ANSWER_TIME)
        core.guard.sign_off()
