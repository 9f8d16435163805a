"""Estimating, on every tick, the joint forces that neither twin nor network expected."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import (
    command_response,
    lag_step,
    lead_ticks,
)
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

# Short stages pass far less velocity noise than one long one of the same delay.
_STAGES = 5
_AT_REST = 0.04  # rad/s: four times an arm's usual velocity noise


class TorqueObserver:
    """For fixed bases: the torque that the motion took, less the torque given."""

    def __init__(self, robot: Robot, twin: Twin, response_time: float) -> None:
        self._robot, self._twin = robot, twin
        self._dynamics = Dynamics(robot, twin.build(robot))
        self._source = Dynamics(robot)
        self._response = command_response(twin.delay, twin.lag, robot.dt)
        self._lead = lead_ticks(robot, twin)
        self._step = lag_step(response_time / _STAGES, robot.dt)
        self._commands = np.zeros((len(self._response), robot.size))
        self._expected = np.zeros((self._lead + 1, 2, robot.size))
        self._stages = np.zeros((_STAGES, robot.size))
        self._ticks = 0
        self._fresh = True
        self._last: tuple[float, Array, Array] | None = None

    def reset(self) -> None:
        """Takes the disturbance to be zero."""
        self._stages[:] = 0.0
        self._ticks, self._last, self._fresh = 0, None, True

    def take_over(self, other: "TorqueObserver", estimate: Array) -> None:
        """Carry on from another model's observer, with no gap in the estimate."""
        self._commands[:], self._ticks, self._last = other._commands, other._ticks, other._last
        self._stages[:] = estimate
        self._fresh = True

    def update(self, time: float, q: Array, dq: Array) -> Array:
        """The estimate after this state, Nm. Call once a tick, before `sent`."""
        last, self._last = self._last, (time, q, dq)
        robot, twin, drives = self._robot, self._twin, self._robot.drives
        # Until a delay has passed, the robot is moving under commands that were not seen here.
        if last is not None and self._ticks > self._lead and not self._fresh:
            then, last_q, last_dq = last
            # A jittery stamp is trusted only as far as whole ticks.
            elapsed = max(1, round((time - then) / robot.dt)) * robot.dt
            ddq = (dq - last_dq) / elapsed
            needed = self._dynamics.joint_inverse(last_q, last_dq, ddq)
            # Near rest the direction of friction cannot be measured; take it to be as planned.
            planned_force, planned_slip = self._expected[0]
            slip = np.where(np.abs(dq) > _AT_REST, np.sign(dq), planned_slip)
            acting = self._response @ self._commands
            # A servo's damping acts on the speed that it brings about, unless it saturates.
            given = drives.torque_of(acting, last_q, dq, twin.strength)
            asked = given + drives.kd * (dq - last_dq)
            given = np.where(
                np.abs(asked) < drives.effort, given, np.copysign(drives.effort, asked)
            )
            needed += twin.torque(Motion(last_q, dq, ddq, slip, needed, given), twin.outer_terms)
            signal = needed - given - self._source.compensation(last_q) - planned_force
            for stage in self._stages:
                stage += self._step * (signal - stage)
                signal = stage
        estimate: Array = self._stages[-1]
        return estimate

    def sent(self, command: Array, expected: Array) -> None:
        """`expected` is the network's force and the direction of slip, when the command acts."""
        self._commands[:-1] = self._commands[1:] if self._ticks else command
        self._expected[:-1] = expected if self._fresh else self._expected[1:]
        self._commands[-1], self._expected[-1] = command, expected
        self._ticks += 1
        self._fresh = False
