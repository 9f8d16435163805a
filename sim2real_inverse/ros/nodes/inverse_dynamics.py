"""The `inverse_dynamics` node: joint states and desired states in, joint commands out."""

import gc
import time

import numpy as np
from std_msgs.msg import String

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.guard.link import GuardLink
from sim2real_inverse.control.loop_meter import LoopMeter
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import Controller, State
from sim2real_inverse.control.sensing.joint_input import slow_states
from sim2real_inverse.control.tick_log import Activity, TickLog, Ticks
from sim2real_inverse.errors import InputError
from sim2real_inverse.process import prefer_this_process
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.guidance import Guidance
from sim2real_inverse.ros.io.pairing import announce_origin
from sim2real_inverse.ros.io.shadow import Shadow
from sim2real_inverse.ros.nodes.commander import BLIND_PERIOD, Commander
from sim2real_inverse.ros.nodes.node import best_effort, latched
from sim2real_inverse.ros.tick_feed import TickFeed

# After a stall every waiting state is answered, so the learner sees an unbroken history.
STATE_DEPTH = 10
LONGEST_WAIT = 0.004
"""The loop turns at least this often, to show the guard that it is alive."""
_CHORE_PERIOD = 0.1
_FRESH = 0.1
_PARTING_PATIENCE = 0.3
_DRIVER_PATIENCE = 10.0
_BEYOND_LIMITS = 0.3


class InverseDynamics(Commander):
    def __init__(self, name: str) -> None:
        super().__init__(name, as_guard=False)
        robot = self.robot
        self._log = TickLog(robot, self.lifeline.log_memory)
        self._controller = Controller(robot, self._log)
        self._joints = self.feed.joints
        self._joints.restart(Ticks.of(self._log.last(1)))
        self._guard = GuardLink(
            self.lifeline, self._controller, self._joints, self.safety.latch_time
        )
        self._meter = LoopMeter(self._log)
        self._guidance = Guidance(self, self._controller, self._meter)
        self._shadow = Shadow(self, self.port, self.feed.type)
        self._ticks = TickFeed(self, self._log, "ticks")
        self._nothing = np.zeros(robot.size)
        self._objection = ""
        self._announced: State | None = None
        self._drove = self._stop_asked = False
        self._chores_done = self._reported = self._sent_blind = time.monotonic()
        self._expected = time.monotonic() + _DRIVER_PATIENCE

        depth = wire.REPLAY_DEPTH if self.replays else STATE_DEPTH
        self.listen(self.feed.type, self.feed.topic, self._on_state, best_effort(depth))
        self.listen(String, "objection", self._on_objection, latched(), raw=False)
        self.serve_trigger("start", self._start)
        self.serve_trigger("stop", self._stop)
        self.serve_trigger("estop", self._estop)
        self.serve_trigger("clear_fault", self._clear_fault)
        announce_origin(self, self._folder, self.simulated)
        self.serve_switch("shadow", self._switch_shadow)
        self._switch_shadow(self.setting("shadow", False, "Begin in shadow.") or self.replays)
        prefer_this_process(robot.config.realtime.priority, robot.config.realtime.cpus)

    def work(self) -> None:
        self.spin_once(LONGEST_WAIT)
        now, controller = time.monotonic(), self._controller
        self.feed.update(now)
        if self._guard.beat(now, self.feed.has_ticked):
            # Its commands may have woken a driver that was stopped.
            self.driver.ends_bridge(False)
        ended = self.feed.is_blind and self._command_blind(now)
        if ended != self._guard.driver_is_stopped:
            self._guard.driver_is_stopped = ended
            self._guard.share_duty()
        if controller.state is not self._announced:
            self._announce()
        # Chores come just after a tick, when the next is furthest away.
        if now - self._chores_done > _CHORE_PERIOD:
            self._chores_done = now
            self._watch()
            if now - self._reported > 1:
                self._reported = now
                self._report()

    def _on_state(self, raw: bytes) -> None:
        began, joints, controller = time.perf_counter(), self._joints, self._controller
        self._meter.states += 1
        if not self.feed.take(raw, time.time()):
            return
        now = joints.clock.now
        if joints.jump:
            self._fault_if_driving(joints.jump)
            joints.jump = ""
        if self._guard.answers(now):
            return
        command = acting = controller.decide(now, joints.q, joints.dq)
        if controller.state is State.SHADOW:
            activity, command, acting = self._shadow.tick(now, raw, command)
        elif command is None:
            activity = Activity.SILENT
        elif self._send(command):
            self._meter.answered(time.perf_counter() - began)
            activity = Activity.FOLLOWING if controller.uses_policy else Activity.HOLDING
        else:
            return
        controller.settle(acting)
        self._keep(activity, command)
        self._ticks.publish_if_due(now)

    def _send(self, command: Array) -> bool:
        """A command that was worked out before a stall is not sent after it."""
        if self._guard.has_taken_over():
            return False
        if self._guard.driver_is_stopped:
            self._guard.driver_is_stopped = False
            self._guard.share_duty()
            self.driver.ends_bridge(False)
        clock = self._joints.clock
        self.port.send(clock.now - clock.offset, command, self._controller.only_damps)
        return True

    def _keep(self, activity: Activity, command: Array | None) -> None:
        clock, force = self._joints.clock, self._controller.correction.force
        command = self._nothing if command is None else command
        self._log.add(clock.now, clock.offset, activity, self._joints.state, command, force)

    def _command_blind(self, now: float) -> bool:
        """True once the driver has stopped, and needs no more."""
        controller = self._controller
        if not (controller.commanding and self.feed.has_ticked):
            return False
        ended = self.driver.ends_bridge(controller.aim is Aim.FAULT and self.robot.effort_mode)
        if not ended and now - self._sent_blind >= BLIND_PERIOD:
            self._sent_blind = now
            command = controller.decide_blind(BLIND_PERIOD, self._joints.q)
            if self._send(command):
                self._keep(Activity.BLIND, command)
                self._ticks.publish_if_due(now)
        return ended

    def _on_objection(self, message: String) -> None:
        self._objection = message.data
        if self._objection:
            self._fault_if_driving(self._objection)

    def _fault_if_driving(self, reason: str) -> None:
        if self._controller.commanding and reason:
            self._controller.fault(reason)

    def _start(self) -> str:
        controller = self._controller
        if self.replays:
            raise InputError("this is a replay, which never commands")
        if controller.state in (State.IDLE, State.SHADOW):
            self.driver.check()
            if refusal := self._refusal():
                raise InputError(refusal)
            self.driver.resume()
        controller.start()
        return self._announce()

    def _refusal(self) -> str:
        robot, q = self.robot, self._joints.q
        if self.board.has_rivals():
            return f"another suite's controller is in {self.get_namespace()} too; stop one of them"
        if problem := self.feed.problem(_FRESH, excuse_pause=False):
            return problem
        if problem := slow_states(robot, min(self._joints.last_steps)):
            return problem
        beyond = np.abs(q - np.clip(q, robot.lower, robot.upper))
        if beyond.max() > _BEYOND_LIMITS:
            joint = int(beyond.argmax())
            return (
                f"{robot.joints[joint]} is at {q[joint]:.2f}, well outside its position limits;"
                " `doctor` looks for a wrong unit, sign or order"
            )
        if self._objection:
            return self._objection
        if not self._guidance.has_recent_plan:
            return "no desired states yet: is sim_policy running, with its inputs?"
        if not self._guard.is_watching:
            return "the guard is not running: start it with the same robot and run_dir"
        return self.port.rivals()

    def _stop(self) -> str:
        self._controller.stop()
        return self._announce()

    def _estop(self) -> str:
        controller = self._controller
        controller.fault("estop was called")
        controller.fault_reason = "estop was called"
        if self._announced is State.FAULT or not controller.commanding:
            self.driver.stop()
            self.board.show(controller.state, controller.fault_reason)
        return self._announce()

    def _clear_fault(self) -> str:
        if self._controller.state is State.FAULT:
            self._controller.go_idle()
        return self._announce()

    def _switch_shadow(self, on: bool) -> None:
        if on:
            self._shadow.listen()
            self._controller.shadow()
        elif self._controller.state is State.SHADOW:
            self._controller.go_idle()
        self._announce()

    def _watch(self) -> None:
        controller = self._controller
        controller.set_pace(self._joints.ticks_apart)
        self._guard.share_pace(self._joints.ticks_apart)
        self._guidance.adopt_models()
        self.driver.poll()
        if not self.feed.is_blind:
            self.driver.ends_bridge(False)
        if false := self._joints.false_velocities:
            problem = f"the velocities of {', '.join(false)} on {self.feed.topic} are false"
            self.warn(f"{problem}, going by the positions; estimating them", every=np.inf)
        elif self._joints.estimates_velocity:
            self.warn(f"{self.feed.topic} lacks velocities; estimating them", every=np.inf)
        if self._joints.clock.jumps:
            self._joints.clock.jumps = 0
            self.warn(f"the stamps on {self.feed.topic} jumped; carrying on from there")
        if not (self.feed.has_ticked or self.replays) and time.monotonic() > self._expected:
            self.warn(self.feed.problem(_FRESH, excuse_pause=False), every=60)
        if not controller.commanding:
            return
        self._fault_if_driving(self.feed.problem(self.safety.timeout))
        if self.port.has_gained_rivals():
            self._fault_if_driving(self.port.rivals())
        if controller.aim is Aim.STOP and controller.is_at_rest:
            self._finish_stopping()

    def _finish_stopping(self) -> None:
        """The hold goes on until the driver has stopped, since no constant torque is safe."""
        if not self._stop_asked:
            self._stop_asked = True
            self.driver.stop()
        if not self.driver.waiting:
            self._controller.go_idle()
        self._fault_if_driving(self.driver.failure)

    def _announce(self) -> str:
        controller = self._controller
        state, drove, self._drove = controller.state, self._drove, controller.commanding
        if state is not self._announced:
            self._announced, self._stop_asked = state, False
            self._guard.share_duty()
            if (drove and not controller.commanding) or controller.aim is Aim.FAULT:
                self.driver.stop(after_last_command=not controller.commanding)
            self.board.show(state, controller.fault_reason)
            if state is State.FAULT and controller.fault_reason != self._guard.latch_reason:
                self.record_fault(controller.fault_reason, self._log.last())
        return state.value

    def _report(self) -> None:
        controller, correction = self._controller, self._controller.correction
        exploration = controller.follower.exploration
        figures = self._meter.take(self._joints.ticks_apart * self.robot.dt)
        warning = self.driver.failure or self.feed.problem(_FRESH, False) or self._objection
        self.report(
            controller.fault_reason or warning or controller.state.value,
            "ERROR" if controller.fault_reason else "WARN" if warning else "OK",
            state=controller.state.value,
            **figures,
            commands_sent=self._log.sent,
            model_version=correction.version,
            largest_correction=float(np.abs(correction.value).max()),
            largest_exploration=0.0 if exploration is None else float(np.abs(exploration).max()),
            novelty=correction.novelty,
            velocity="estimated" if self._joints.estimates_velocity else "measured",
        )
        gc.collect()

    def _has_lost_robot(self) -> bool:
        return bool(self.feed.problem(_PARTING_PATIENCE, excuse_pause=False))

    def wind_down(self) -> None:
        """The driver keeps the last command for ever, so make that one a standstill."""
        if self.crashed:
            # The guard does better than code that has just failed.
            return
        controller = self._controller
        controller.stop()
        self.work_until(
            lambda: not controller.commanding or controller.is_at_rest or self._has_lost_robot(),
            self.stopping_time,
        )
        if controller.commanding and not self.driver.waiting:
            self.driver.stop()
        self.work_until(lambda: not self.driver.waiting, 1.0)
        controller.go_idle()
        self._ticks.publish()
        self._announce()
        self.work_until(lambda: not self.driver.waiting, 1.0)
        self._guard.sign_off()
