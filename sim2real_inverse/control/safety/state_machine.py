"""The 500 Hz step, and the states in which it may command."""

import math
from enum import Enum

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.safety.arm_hold import ArmHold
from sim2real_inverse.control.safety.leg_posture import LegPosture
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.control.safety.safe_action import Aim, SafeAction
from sim2real_inverse.control.tick_log import TickLog
from sim2real_inverse.control.tracking.correction import Correction
from sim2real_inverse.control.tracking.tracker import Tracker
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goals import walking_policy
from sim2real_inverse.robot.drives import Gains, Order
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.schema.other_policy import DEFAULT

# After a gap this long the robot is no longer where the policy left it.
_LONG_GAP = 0.1


def safe_action_for(robot: Robot, log: TickLog, sends_gains: bool) -> SafeAction:
    """`log` holds the controller's ticks."""
    return LegPosture(robot, sends_gains) if robot.base.floats else ArmHold(robot, log)


class State(Enum):
    IDLE = "idle"
    SHADOW = "shadow"
    RAMP = "ramp"
    STANDING = "standing"
    RUNNING = "running"
    FAULT = "fault"


class StateMachine:
    """`log` is where the caller keeps the ticks. The safe action reads the robot's load from it."""

    def __init__(self, robot: Robot, log: TickLog | None = None, sends_gains: bool = False) -> None:
        self._robot = robot
        self._safety = robot.config.safety
        self._ramp_time = self._safety.ramp_time or robot.base.defaults.ramp_time
        self.robots = robots_by_policy(robot)
        self.policy = DEFAULT
        """That of the newest plan."""
        self._can_rest = robot.base.balances and walking_policy(robot.config) is not None
        self._limiter = Limiter(*self.robots.values())
        self.safe = safe_action_for(robot, log or TickLog(robot), sends_gains)
        self._long_gap = max(_LONG_GAP, 3 * robot.dt)
        self._period = robot.dt
        self._time: float | None = None
        self._safe_begun = self._followed = self._only_stands = False
        self._share = self._blend_time = self._waited = 0.0
        self.correction = Correction(robot)
        self.tracker = Tracker(robot, self.correction)
        self.exploration: Schedule | None = None
        self.state = State.IDLE
        self.aim: Aim | None = None
        """What the safe action is for, whenever it runs. None while nothing is computed."""
        self.fault_reason = ""
        self.pressing: Array | None = None
        """The part of the last command's torque that was spent against the world."""

    @property
    def commanding(self) -> bool:
        """Whether its commands go to the robot."""
        return self.aim is not None and self.state is not State.SHADOW

    @property
    def uses_policy(self) -> bool:
        """Whether it follows plans, when it has them."""
        return self.aim is Aim.WAIT

    @property
    def gains(self) -> Gains:
        """The servo gains that go with the last command."""
        return self._limiter.gains

    @property
    def is_at_rest(self) -> bool:
        """After `stop` or a fault: the robot has had time to come to a standstill, or lie down."""
        if self.aim is Aim.STOP or self.aim is Aim.FAULT:
            return self._safe_begun and self.safe.has_reached(self.aim)
        return False

    def set_pace(self, ticks_apart: int) -> None:
        """For a robot that reports only once in so many control periods."""
        self._period = ticks_apart * self._robot.dt
        self._limiter.set_period(self._period)
        self.correction.ticks_apart = ticks_apart

    def start(self, ramp: bool = True) -> None:
        """Begins to command. Raises in a fault, and while stopping."""
        self._require_ready()
        self._only_stands = False
        if not self.commanding:
            self._begin(self._ramp_time if ramp else 0.0)
            self.state = State.RAMP if ramp else State.RUNNING
            self.aim = self.safe.first_aim if ramp else Aim.WAIT
        elif self.state is State.STANDING:
            has_policy = self.aim is Aim.WAIT and self._share == 1
            self.state, self.aim = State.RUNNING if has_policy else State.RAMP, Aim.WAIT

    def stand(self) -> None:
        """Legs stand up, or an arm holds its pose, until `start` or `stop`. Raises as `start`."""
        self._require_ready()
        if not self.commanding:
            self._begin(self._ramp_time)
        elif self.rest():
            return
        elif self.aim is Aim.WAIT:
            if self._robot.base.balances:
                raise InputError("only its policy keeps a biped up, and it has none that can rest")
            self._leave_policy()
            self._ramp_anew(self._ramp_time)
        if self.state is not State.STANDING:
            self.state, self.aim, self._only_stands = State.RAMP, Aim.STAND, True

    def rest(self) -> bool:
        """Leaves a biped in `standing`, on its walking policy. False if it is not such a robot, or
        no policy is driving it."""
        if rests := self._can_rest and self.commanding and self.aim is Aim.WAIT:
            self.state, self._only_stands = State.STANDING, True
        return rests

    def start_over(self) -> None:
        """The commands are not reaching the robot. It is held where it is, and then ramped anew."""
        if self.commanding and self.aim in (Aim.STAND, Aim.WAIT):
            self._begin(self._ramp_time)
            self.state, self.aim = State.RAMP, Aim.STAND

    def shadow(self) -> None:
        """Compute commands that are not for sending."""
        self._require_no_fault()
        if self.commanding:
            raise InputError("the robot is being commanded; call stop first")
        if self.state is State.IDLE:
            self._begin(0.0)
            self.state, self.aim = State.SHADOW, Aim.WAIT

    def stop(self) -> None:
        """Brake or lie down, and stay so until `go_idle`."""
        if self.state is State.SHADOW:
            self.go_idle()
        elif self.aim in (Aim.STAND, Aim.WAIT):
            self._leave_policy()
            self.state, self.aim = State.RAMP, Aim.STOP

    def fault(self, reason: str) -> None:
        """Latch a fault. A robot that was being commanded gets the safe action until it clears."""
        if self.state is not State.FAULT:
            self._leave_policy()
            self.aim = Aim.FAULT if self.commanding else None
            self.state, self.fault_reason = State.FAULT, reason

    def go_idle(self) -> None:
        """Command nothing more, from this moment."""
        self.state, self.aim, self.fault_reason = State.IDLE, None, ""
        self._limiter.gains = self._robot.drives.gains

    def take_back(self, last: Array, reason: str) -> None:
        """Carry on from the guard's `last` command. A process that is new does so in a fault."""
        self._limiter.last, self._safe_begun = last, False
        if not self.commanding:
            self.fault(reason)
            self.aim = Aim.FAULT

    def hold_anew(self) -> None:
        """The robot has been moved, so the safe action is to hold it where it is now."""
        self._time = self._limiter.last = None
        self._safe_begun = False

    def catch(self, reason: str) -> None:
        """The robot has run away from a driver that was to hold it. It is braked where it is."""
        self.fault(reason)
        self.fault_reason = reason
        self.hold_anew()

    def set_plan(self, plan: Plan) -> None:
        """It is ignored unless the policy is in use. Another policy's is blended in."""
        if plan.policy != self.policy:
            self.policy = plan.policy
            if self.aim is Aim.WAIT and self._share > 0:
                self._leave_policy()
                self._ramp_anew(self._ramp_time * self.commanding)
        if self.aim is Aim.WAIT:
            self.tracker.set_plan(plan)

    def step(self, time: float, q: Array, dq: Array) -> Array | None:
        """`decide` and `settle` in one."""
        command = self.decide(time, q, dq)
        self.settle(command)
        return command

    def decide(self, time: float, q: Array, dq: Array) -> Array | None:
        """The command for a finite state, or None where there is none to compute."""
        self.pressing = None
        if self.aim is None:
            return None
        gap, self._time = 0.0 if self._time is None else time - self._time, time
        if gap > self._long_gap:
            self._wait(gap)
            self._safe_begun = False
        if self.aim is Aim.WAIT and (order := self._follow(time, q, dq)) is not None:
            return self._limited(order, q, dq)
        if self.state is State.SHADOW:
            return None
        command = self._limited(self._safe_order(self._period, q, dq), q, dq)
        if self.aim is Aim.STAND and self.safe.has_reached(Aim.STAND):
            if self._only_stands:
                self.state = State.STANDING
            else:
                self.aim = Aim.WAIT
        return command

    def settle(self, acting: Array | None) -> None:
        """The work that can wait until the command is out. `acting` is what the robot was sent,
        which in shadow is another controller's command, or none."""
        if self._followed and acting is not None:
            self.tracker.sent(acting)
        self._followed = False

    def decide_blind(self, elapsed: float, q: Array) -> Array:
        """While commanding, with no state newer than `q`."""
        self._wait(elapsed)
        self.pressing = None
        return self._limited(self._safe_order(elapsed, q, None), q, np.zeros_like(q))

    def _limited(self, order: Order, q: Array, dq: Array) -> Array:
        command, self._limiter.gains = order
        return self._limiter(command, q, dq)

    def _require_no_fault(self) -> None:
        if self.state is State.FAULT:
            raise InputError(f"in fault ({self.fault_reason}); call clear_fault first")

    def _require_ready(self) -> None:
        self._require_no_fault()
        if self.aim is Aim.STOP:
            raise InputError("still stopping")

    def _begin(self, ramp_time: float) -> None:
        self._time = self._limiter.last = None
        self._safe_begun = False
        self._ramp_anew(ramp_time)

    def _ramp_anew(self, ramp_time: float) -> None:
        self._share, self._blend_time = 0.0 if ramp_time else 1.0, ramp_time
        self._waited, self.exploration = 0.0, None
        self.tracker.reset()

    def _leave_policy(self) -> None:
        """A hold that was being blended out is out of date by now."""
        if self.aim is Aim.WAIT and self._share > 0:
            self._safe_begun = False

    def _wait(self, seconds: float) -> None:
        """The longer the policy is away, the more gently it is brought back."""
        self._leave_policy()
        if self.state is not State.SHADOW:
            blending = self._blend_time if self._share < 1 else 0.0
            self._blend_time = min(self._ramp_time, blending + seconds)
            self._share = 0.0

    def _follow(self, time: float, q: Array, dq: Array) -> Order | None:
        # Its offsets are sized for the first policy's gains.
        explores = self.state is State.RUNNING and self._share == 1 and self.policy == DEFAULT
        command = self.tracker.command(time, q, dq, self.exploration if explores else None)
        if command is None:
            self._wait(self._period)
            self._waited += self._period
            if self._waited > self._safety.timeout and self.commanding:
                self.fault(f"no usable plan from sim_policy for {self._safety.timeout:g} s")
            return None
        self._followed, self._waited = True, 0.0
        if self.correction.contact is not None:
            self.pressing = self.correction.contact.pressing
        order = command, self.robots[self.policy].drives.gains
        if self._share == 1:
            self._safe_begun = False
            return order
        held = self._safe_order(self._period, q, dq)
        self._share = min(1.0, self._share + self._period / self._blend_time)
        if math.isclose(self._share, 1):
            self._share, self.state = 1.0, State.STANDING if self._only_stands else State.RUNNING
            held = held[0], order[1]
        return self._robot.drives.blend(held, order, self._share)

    def _safe_order(self, elapsed: float, q: Array, dq: Array | None) -> Order:
        if not self._safe_begun:
            speeds = np.zeros_like(q) if dq is None else dq
            self.safe.begin(q, speeds, self._limiter.last, self.gains)
            self._safe_begun = True
        weight = self.correction.against_gravity(q) if dq is None else None
        aim = self.aim or Aim.WAIT
        return self.safe.command(aim, elapsed, q, dq, weight), self.safe.gains(aim)
