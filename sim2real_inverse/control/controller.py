"""The 500 Hz step, and the states in which it may command."""

from enum import Enum

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.correction import Correction
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.hold import Hold
from sim2real_inverse.control.limiter import Limiter
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

_BRAKE_TIME = 0.5
# A plan's last command is stretched this long before the robot is held instead.
_STRETCH_TIME = 0.06


class State(Enum):
    IDLE = "idle"
    RAMP = "ramp"
    RUNNING = "running"
    FAULT = "fault"


class Controller:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._safety = robot.config.safety
        self._dynamics = Dynamics(robot)
        self._limiter = Limiter(robot)
        self._hold = Hold(robot)
        self._nothing = np.zeros(robot.size)
        self._plan: Plan | None = None
        self._ramp_ticks = self._ticks = self._brake_ticks = 0
        self._commanding = False
        self.correction = Correction(robot)
        self.exploration: Schedule | None = None
        self.state = State.IDLE
        self.fault_reason = ""

    @property
    def follows_policy(self) -> bool:
        return self.state in (State.RAMP, State.RUNNING) and not self._brake_ticks

    def start(self, ramp: bool = True) -> None:
        if self.state is State.FAULT:
            raise InputError(f"in fault ({self.fault_reason}); call clear_fault first")
        if self._brake_ticks:
            raise InputError("still stopping")
        if self.state is State.IDLE:
            self._ramp_ticks = round(self._safety.ramp_time / self._robot.dt) if ramp else 0
            self._ticks, self._commanding = 0, True
            self._plan = self.exploration = None
            self._limiter.reset()
            self._hold.release()
            self.correction.reset()
            self.state = State.RAMP if self._ramp_ticks else State.RUNNING

    def stop(self) -> None:
        """Brake, then go idle."""
        if self.follows_policy:
            self._hold.release()
            self._brake_ticks = max(1, round(_BRAKE_TIME / self._robot.dt))
            self.state = State.RAMP

    def fault(self, reason: str) -> None:
        """Latch a fault. A robot that was being commanded is braked and held until it clears."""
        if self.state is not State.FAULT:
            self._hold.release()
            self.state, self.fault_reason, self._brake_ticks = State.FAULT, reason, 0

    def go_idle(self) -> None:
        """Command nothing more, from this moment."""
        self.state, self.fault_reason = State.IDLE, ""
        self._commanding, self._brake_ticks = False, 0

    def set_plan(self, plan: Plan) -> None:
        """A plan that is not finite is dropped, and counts as a missing one."""
        if self.follows_policy and plan.is_finite():
            self._plan = plan
            self.correction.set_plan(plan)

    def step(self, time: float, q: Array, dq: Array) -> Array | None:
        """The command for a finite state, or None where nothing may be commanded."""
        if not self._commanding:
            return None
        self._ticks += 1
        row = self._plan_row(time) if self.follows_policy else None
        if row is not None:
            return self._follow(row, time, q, dq)
        command = self._limiter(self._hold.command(q, dq, self.correction.value), q, dq)
        if self._brake_ticks == 1:
            self.go_idle()
        self._brake_ticks = max(0, self._brake_ticks - 1)
        return command

    def _plan_row(self, time: float) -> int | None:
        plan, dt = self._plan, self._robot.dt
        age = self._ticks * dt if plan is None else time - plan.stamp
        if abs(age) > self._safety.timeout:
            self.fault(f"no usable plan from sim_policy for {self._safety.timeout:g} s")
            return None
        if plan is None or age > len(plan.command) * dt + _STRETCH_TIME:
            return None
        return min(max(0, round(age / dt)), len(plan.command) - 1)

    def _follow(self, row: int, time: float, q: Array, dq: Array) -> Array:
        assert self._plan is not None
        compensation = self._dynamics.compensation(q)
        own = self._plan.command[row] - compensation
        command = own + self.correction.update(row, time, q, dq, own, compensation)
        exploration = self._nothing
        if self._ticks < self._ramp_ticks:
            held = self._hold.command(q, dq, self._nothing)
            command = held + self._ticks / self._ramp_ticks * (command - held)
        else:
            self.state = State.RUNNING
            self._hold.release()
            offset = None if self.exploration is None else self.exploration.at(time)
            if offset is not None:
                bound = self._robot.max_exploration
                exploration = np.minimum(np.maximum(offset, -bound), bound)
        command = self._limiter(command + exploration, q, dq)
        self.correction.sent(command, exploration)
        return command
