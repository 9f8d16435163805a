"""Braking a fixed-base robot and holding it, with no help from the planner."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import SENDING, Ticks
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

HOLD_STIFFNESS = 100.0  # 1/s^2
HOLD_DAMPING = 20.0  # 1/s
LOAD_TIME = 0.2
_LOAD_SAMPLES = 8
# A soft servo's target may be far ahead of its joint, and the arm must not travel there.
_LONGEST_LEAD = 0.1


class ArmHold:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._dynamics = Dynamics(robot)
        self._pose = robot.home
        self._load = self._still = np.zeros(robot.size)

    def begin(self, q: Array, dq: Array, last: Array | None, recent: Ticks) -> None:
        robot = self._robot
        if not robot.effort_mode:
            self._pose = q if last is None else np.clip(last, q - _LONGEST_LEAD, q + _LONGEST_LEAD)
            return
        # Aiming where braking ends lets the arm stop without coming back.
        stopping = dq / HOLD_STIFFNESS**0.5
        self._pose = np.clip(q + stopping, np.minimum(q, robot.lower), np.maximum(q, robot.upper))
        self._load = self._still if last is None else self._measure_load(recent)

    def command(self, q: Array, dq: Array) -> Array:
        if not self._robot.effort_mode:
            return self._pose
        with np.errstate(over="ignore", invalid="ignore"):
            wanted = HOLD_STIFFNESS * (self._pose - q) - HOLD_DAMPING * dq
            torque = self._dynamics.joint_inverse(q, dq, wanted)
            return torque - self._dynamics.compensation(q) + self._load

    def blind(self, q: Array) -> Array:
        """With no feedback, all that is left is to carry the weight."""
        if not self._robot.effort_mode:
            return self._pose
        return self._dynamics.gravity(q) - self._dynamics.compensation(q) + self._load

    def _measure_load(self, recent: Ticks) -> Array:
        """How much more torque the robot has just needed than its simulator would. Without it a
        payload would sag, and with it the hold trusts no learned model."""
        rows = np.flatnonzero(np.isin(recent.activity, SENDING))
        if len(rows) < 2 or (span := recent.time[rows[-1]] - recent.time[rows[0]]) < LOAD_TIME / 4:
            return self._still
        acceleration = (recent.dq[rows[-1]] - recent.dq[rows[0]]) / span
        simulated = [
            self._dynamics.joint_inverse(recent.q[row], recent.dq[row], acceleration)
            - self._dynamics.compensation(recent.q[row])
            for row in rows[np.linspace(0, len(rows) - 1, _LOAD_SAMPLES).astype(int)]
        ]
        load = np.nan_to_num(recent.command[rows].mean(axis=0) - np.mean(simulated, axis=0))
        return np.clip(load, -self._robot.max_correction, self._robot.max_correction)
