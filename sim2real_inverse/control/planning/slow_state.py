"""The state that a detuned model plans from: the robot's, without its ringing.

A policy's feedback comes a period late, and so can drive a resonance that it should damp. This
alpha-beta filter moves along the last plan, which costs no lag, and follows the encoders slowly.
"""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot

_BANDWIDTH = 0.85  # rad/s for each 1/s of smoothing: 14 rad/s at 0.06 s, below any gear's ringing
# Of the measured velocity, which is let through. It damps a slow resonance, and is too little to
# drive a fast one.
_FEEDTHROUGH = 0.25
_LEAST = 0.04  # s of smoothing: any less is against chatter, and leaves the state as it is


class SlowState:
    """For a mounted robot: one that walks is never smoothed so much."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._let_through = robot, np.zeros(robot.size)

    def __call__(
        self, state: PlacedState, dq: Array, time: float, plan: Plan | None, smoothing: float
    ) -> PlacedState:
        """`state` is predicted for `time`, `dq` is measured, and `plan` is the last one."""
        robot, before, self._let_through = self._robot, self._let_through, np.zeros(len(dq))
        if plan is None or smoothing < _LEAST or not (row := plan.row_acting_at(time, robot.dt)):
            return state
        elapsed = row * robot.dt
        kept = math.exp(-elapsed * _BANDWIDTH / smoothing)
        planned = plan.position[row] - elapsed * before
        miss = state.qpos[robot.qpos_index] - planned
        velocity = plan.velocity[row] - before + (1 - kept) ** 2 * miss / elapsed
        self._let_through = _FEEDTHROUGH * (dq - velocity)
        qpos, qvel = state.qpos.copy(), state.qvel.copy()
        qpos[robot.qpos_index] = planned + (1 - kept**2) * miss
        qvel[robot.dof_index] = velocity + self._let_through
        return PlacedState(qpos, qvel, state.relief)
