"""The controller: answers each joint state with a command, and decides when it may."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.guard.heartbeat import Heartbeat
from sim2real_inverse.control.guard.link import GuardLink, NoGuard
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.control.safety.driver_stop import PATIENCE, DriverStop, StopService
from sim2real_inverse.control.safety.handover import Handover
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.safety.state_machine import State, StateMachine
from sim2real_inverse.control.sensing.joint_feed import JointFeed
from sim2real_inverse.control.sensing.joint_input import slow_states
from sim2real_inverse.control.tick_log import Activity, TickBatches, TickLog, TickRow, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.plan_input import PlanInput
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

BLIND_PERIOD = 0.01  # s between commands when there are no states to answer
FRESH = 0.1  # s without a state, after which `start` refuses
_WATCH_PERIOD = 0.1  # s between the checks that are too slow for every tick
_DRIVER_PATIENCE = 10.0  # s, in which a driver that is started alongside comes up
_BEYOND_LIMITS = 0.3  # rad: further than a joint can be pushed, so its unit or sign is wrong
_OTHERS_COMMAND_STANDS = 0.2  # s, so that a slow controller in shadow leaves no gaps
_NO_PLANS = "no desired states yet: is sim_policy running, with its inputs?"


class Controller:
    """Call `sense` for each joint state, `act` if that says so, and `turn` every few ms."""

    def __init__(
        self,
        robot: Robot,
        bus: Bus,
        link: RobotLink,
        stop_service: StopService | None,
        heartbeat: Heartbeat | None = None,
        in_line: bool = False,
    ) -> None:
        """With a `heartbeat` it has a guard. `in_line` says that publishing ticks brings their plan
        at once, so that a plan can serve the very state that it starts from."""
        self._robot, self._bus, self._link, self._in_line = robot, bus, link, in_line
        self.log = TickLog(robot, heartbeat.log_memory if heartbeat else None)
        self.machine = StateMachine(robot, self.log, link.sends_gains)
        self.feed = JointFeed(robot, link, heartbeat.false_velocities if heartbeat else None)
        self.joints = self.feed.joints
        self.joints.restart(Ticks.of(self.log.last(1)))
        self.driver = DriverStop(stop_service, bus.now)
        self._handover = Handover()
        self._watches_handover = self.driver.can_be_undone and not (
            robot.drives.hold_themselves or robot.base.moves
        )
        self._unheard_since: float | None = None
        self.guard = NoGuard()
        if heartbeat is not None:
            latch_time = robot.config.safety.latch_time
            self.guard = GuardLink(heartbeat, self.machine, self.joints, latch_time)
        self._send_ticks = bus.publisher(topics.TICKS)
        self.batches = TickBatches(robot, self.log, self._send_batch)
        self._show_shadow = bus.publisher(topics.SHADOW_COMMANDS)
        self._nothing = self._others_command = np.zeros(robot.size)
        self._others_heard = -math.inf
        self.objection = ""
        """The planner's."""
        self.has_let_go = False
        """There are no states and the driver has stopped, so nothing is to be sent."""
        self._announced: State | None = None
        self._drove = self._stop_asked = False
        self._began = self._watched = self._sent_blind = bus.now()
        self.plans = PlanInput(robot, bus, self.machine, may_wait=in_line)
        bus.subscribe(topics.OBJECTION, self._on_objection)

    def sense(self, stamp: float, values: Array, arrival: float) -> bool:
        """Takes in a joint state, as `JointFeed.take` does. True if it is ours to answer."""
        if not self.feed.take(stamp, values, arrival):
            return False
        if self.joints.jump:
            self._fault_if_driving(self.joints.jump)
            self.joints.jump = ""
        return not self.guard.answers(self.joints.clock.now)

    def act(self) -> None:
        """One tick: the command goes out first, and the rest after it."""
        machine, joints, now = self.machine, self.joints, self.joints.clock.now
        if self._in_line and self.batches.is_due(now):
            self.ask_for_plan()
        command = acting = machine.decide(now, joints.q, joints.dq)
        activity = self._activity()
        if machine.state is State.SHADOW:
            activity, command, acting = self._in_shadow(now, command)
        elif command is not None and not self._send(command):
            return
        machine.settle(acting)
        self.log.add(*self._row(activity, command))
        if not self._in_line and self.batches.is_due(now):
            self.batches.publish()

    def ask_for_plan(self) -> None:
        """Publishes the ticks so far, and the newest state, whose command is yet to come."""
        self.batches.publish(self.log.preview(*self._row(self._activity(), None)))

    def turn(self) -> None:
        """The watchdogs. Call it just after a tick, when the next is furthest away."""
        now = self._bus.now()
        self.feed.update(now)
        if self.guard.beat(now, self.feed.has_ticked):
            # Its commands may have woken a driver that was stopped.
            self.driver.ends_bridge(False)
        self.has_let_go = self.feed.is_blind and self._command_blind(now)
        self.guard.note_driver_stopped(self.has_let_go)
        if self._handover.is_watching:
            self._check_handover(now)
        if now - self._watched > _WATCH_PERIOD:
            self._watched = now
            self._watch()
        if self.machine.state is not self._announced:
            self._announce()

    def start(self) -> str:
        """Ramps to the policy, or raises why not. This and the next six return the new state."""
        self._take_control()
        self.machine.start()
        return self._announce()

    def stand(self) -> str:
        """Holds a pose with no policy, after the same checks."""
        self._take_control()
        self.machine.stand()
        return self._announce()

    def stop(self) -> str:
        """As `shut_down`, but a biped, which would fall, rests on its walking policy."""
        return self._announce() if self.machine.rest() else self.shut_down()

    def shut_down(self) -> str:
        """Brakes or lies down, then stops the driver, and goes idle."""
        self.machine.stop()
        return self._announce()

    def estop(self) -> str:
        """Latches a fault, and stops the driver even if it was not being commanded."""
        machine = self.machine
        machine.fault("estop was called")
        machine.fault_reason = "estop was called"
        if self._announced is State.FAULT or not machine.commanding:
            self.driver.stop()
            self._link.show(machine.state.value, machine.fault_reason)
        return self._announce()

    def clear_fault(self) -> str:
        """From a fault to idle."""
        return self.go_idle() if self.machine.state is State.FAULT else self._announce()

    def go_idle(self) -> str:
        """Commands nothing more, from this moment."""
        self.machine.go_idle()
        return self._announce()

    def shadow(self, on: bool) -> None:
        """Computes commands, and sends none."""
        if on:
            self._link.watch_others()
            self.machine.shadow()
        elif self.machine.state is State.SHADOW:
            self.machine.go_idle()
        self._announce()

    def reset(self, keeps_fault: bool, runs: bool) -> None:
        """Someone else has placed the robot at rest, so no command of ours is in force any more."""
        self.joints.restart()
        self.batches.restart()
        self.log.placed = self.log.count
        self._drove = self.feed.has_ticked = False
        if keeps_fault and self.machine.state is State.FAULT:
            self.machine.hold_anew()
        else:
            self.machine.go_idle()
            if runs:
                self.machine.start(ramp=False)
        self._announce()

    def _take_control(self) -> None:
        state = self.machine.state
        if state in (State.IDLE, State.SHADOW):
            if refusal := self._link.refusal():
                raise InputError(refusal)
            self.driver.check()
            if refusal := self._refusal():
                raise InputError(refusal)
            self.driver.resume()
            self._unheard_since = self._bus.now()
        elif state is State.STANDING and not self.plans.is_recent:
            raise InputError(_NO_PLANS)

    def _send_batch(self, rows: Array) -> None:
        self._link.pass_on_sensors()
        self._send_ticks(rows)
        self.batches.keep_pace_with(self.machine.robots[self.machine.policy])

    def _activity(self) -> Activity:
        if self.machine.aim is None:
            return Activity.SILENT
        return Activity.FOLLOWING if self.machine.uses_policy else Activity.HOLDING

    def _row(self, activity: Activity, command: Array | None) -> TickRow:
        machine, clock = self.machine, self.joints.clock
        command = self._nothing if command is None else command
        state, force = self.joints.state, machine.correction.force
        pressing = self._nothing if machine.pressing is None else machine.pressing
        gains = self._robot.drives.gains if activity is Activity.OBSERVING else machine.gains
        return clock.now, clock.offset, activity, state, command, force, pressing, gains

    def _send(self, command: Array) -> bool:
        """A command that was worked out before a stall is not sent after it."""
        if self.guard.has_taken_over():
            return False
        if self.guard.driver_is_stopped:
            self.guard.note_driver_stopped(False)
            self.driver.ends_bridge(False)
        self._link.send(self.joints.clock.stamp, command, self.machine.gains)
        return True

    def _in_shadow(
        self, now: float, own: Array | None
    ) -> tuple[Activity, Array | None, Array | None]:
        """The activity and the command to keep, and the command that the robot really has."""
        if own is not None:
            self._show_shadow((now, own))
        if (theirs := self._link.others_command()) is not None:
            self._others_command, self._others_heard = theirs, now
        if now - self._others_heard < _OTHERS_COMMAND_STANDS:
            return Activity.OBSERVING, self._others_command, self._others_command
        return Activity.SHADOWING, own, None

    def _command_blind(self, now: float) -> bool:
        """True once the driver has stopped, and needs no more."""
        machine = self.machine
        if not (machine.commanding and self.feed.has_ticked):
            return False
        is_open_loop = machine.aim is Aim.FAULT and not self._robot.drives.hold_themselves
        ended = self.driver.ends_bridge(is_open_loop)
        if not ended and now - self._sent_blind >= BLIND_PERIOD:
            self._sent_blind = now
            if self._send(command := machine.decide_blind(BLIND_PERIOD, self.joints.q)):
                self.log.add(*self._row(Activity.BLIND, command))
                if self.batches.is_due(now):
                    self.batches.publish()
        return ended

    def _on_objection(self, objection: str) -> None:
        self.objection = objection
        self._fault_if_driving(objection)

    def _fault_if_driving(self, reason: str) -> None:
        if self.machine.commanding and reason:
            self.machine.fault(reason)

    def _refusal(self) -> str:
        robot, joints = self._robot, self.joints
        if problem := self.feed.problem(FRESH):
            return problem
        if problem := slow_states(robot, min(joints.last_steps), self._link.source):
            return problem
        if (beyond := np.abs(robot.limits.beyond(joints.q))).max() > _BEYOND_LIMITS:
            joint = int(beyond.argmax())
            return (
                f"{robot.joints[joint]} is at {joints.q[joint]:.2f}, well outside its position"
                " limits; `doctor` looks for a wrong unit, sign or order"
            )
        if not (self.objection or self.plans.is_recent):
            return _NO_PLANS
        return self.objection or self.guard.refusal() or self._link.rivals()

    def _watch(self) -> None:
        machine = self.machine
        machine.set_pace(self.joints.ticks_apart)
        self.guard.share_pace(self.joints.ticks_apart)
        self.plans.adopt_models()
        self.driver.poll()
        if not self.feed.is_blind:
            self.driver.ends_bridge(False)
        self._warn()
        rivals = self._link.rivals(quickly=True)
        if not machine.commanding:
            return
        self._fault_if_driving(self.feed.problem(self._robot.config.safety.timeout, True))
        self._fault_if_driving(rivals)
        self._await_driver()
        if machine.aim is Aim.STOP and machine.is_at_rest:
            # The hold goes on until the driver has stopped, since no constant torque is safe.
            if not self._stop_asked:
                self._stop_asked = True
                self._stop_driver()
            if not (self.driver.waiting or self._handover.is_watching):
                machine.go_idle()
            self._fault_if_driving(self.driver.failure)

    def _await_driver(self) -> None:
        """Commands that go unused would make the robot jump once they are used again."""
        if self.machine.aim not in (Aim.STAND, Aim.WAIT) or not (deafness := self.driver.deafness):
            self._unheard_since = None
            return
        self.machine.start_over()
        if self._unheard_since is None:
            self._bus.warn(f"{deafness}; waiting for it, and then ramping again")
        elif self._bus.now() - self._unheard_since > PATIENCE:
            self.machine.fault(f"cannot start the driver: {deafness}")

    def _stop_driver(self) -> None:
        """While the robot is still commanded, so that it can be taken back."""
        self.driver.stop()
        if self._watches_handover and not self.driver.is_distrusted:
            self._handover.begin(self._bus.now(), self.joints.q, self.joints.dq)

    def _check_handover(self, now: float) -> None:
        machine, joints = self.machine, self.joints
        joint = self._handover.runaway(now, joints.q, joints.dq, not self.driver.waiting)
        if not machine.commanding:
            self._handover.end()
        elif joint is not None:
            self.driver.resume()
            self.driver.is_distrusted = True
            machine.catch(
                f"{self._robot.joints[joint]} ran away once the driver had stopped, so the suite"
                " holds the arm again; check safety.stop_activates, and support the arm before"
                " clear_fault"
            )
            self._announced = None

    def _warn(self) -> None:
        joints, source, warn = self.joints, self._link.source, self._bus.warn
        if failure := self.driver.failure:
            warn(failure, "driver")
        if false := joints.false_velocities:
            problem = f"the velocities of {', '.join(false)} on {source} are false"
            warn(f"{problem}, going by the positions; estimating them", every=math.inf)
        elif joints.estimates_velocity:
            warn(f"{source} lacks velocities; estimating them", every=math.inf)
        if joints.clock.jumps:
            joints.clock.jumps = 0
            warn(f"the stamps on {source} jumped; carrying on from there")
        if not self.feed.has_ticked and self._bus.now() - self._began > _DRIVER_PATIENCE:
            warn(self.feed.problem(FRESH), every=60)

    def _announce(self) -> str:
        machine = self.machine
        state, drove, self._drove = machine.state, self._drove, machine.commanding
        if state is not self._announced:
            self._announced, self._stop_asked = state, False
            self.guard.share_duty()
            if machine.aim is Aim.FAULT:
                self._stop_driver()
            elif drove and not machine.commanding:
                self.driver.stop(after_last_command=True)
            self._link.show(state.value, machine.fault_reason)
            if state is State.FAULT and machine.fault_reason != self.guard.latch_reason:
                self._link.record_fault(machine.fault_reason, self.log.last())
        return state.value
