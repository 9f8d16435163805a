"""Braking a fixed-base robot and holding it."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.safe_action import Aim, SafeAction
from sim2real_inverse.control.tick_log import SENDING, TickLog, Ticks
from sim2real_inverse.robot.dynamics import HOLD_STIFFNESS, Dynamics
from sim2real_inverse.robot.model import Robot

_BLEND_TIME = 0.03  # s from the last command to the hold, so that no gearbox feels a step
_LOAD_TIME = 0.2  # s of the last ticks, over which noise in their torques averages out
_LOAD_SAMPLES = 8  # Of those ticks; each costs an inverse dynamics call at the worst moment.
# A soft servo's target may be far ahead of its joint, and the arm must not travel there.
_LONGEST_LEAD = 0.1  # rad


class ArmHold(SafeAction):
    def __init__(self, robot: Robot, log: TickLog) -> None:
        """The arm's load is read from the `log`."""
        super().__init__(robot)
        self._log, self._dynamics = log, Dynamics(robot)

    def begin(self, q: Array, dq: Array, last: Array | None) -> None:
        super().begin(q, dq, last)
        limits, self._last = self._robot.limits, last
        target = q if last is None else np.clip(last, q - _LONGEST_LEAD, q + _LONGEST_LEAD)
        # Aiming where braking ends lets the arm stop without coming back.
        braked = q + dq / HOLD_STIFFNESS**0.5
        braked = np.clip(braked, np.minimum(q, limits.lower), np.maximum(q, limits.upper))
        self._pose = self._robot.drives.choose(target, braked)
        self._load = 0.0 if last is None else self._measure_load()

    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        self._seconds += elapsed
        if dq is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                torque = self._dynamics.holding(self._pose, q, dq) - self._dynamics.compensation(q)
                torque += self._load
        else:
            # With no feedback, all that is left is to carry the weight.
            torque = self._dynamics.weight(q) + self._load if weight is None else weight
        command = self._robot.drives.choose(self._pose, torque)
        if self._last is None or self._seconds >= _BLEND_TIME:
            return command
        return self._last + self._seconds / _BLEND_TIME * (command - self._last)

    def _measure_load(self) -> Array | float:
        """How much more torque the robot has just needed than its simulator would. Without it a
        payload would sag."""
        log = self._log
        recent = Ticks.of(log.last(min(round(_LOAD_TIME / self._robot.dt), log.count - log.placed)))
        rows = np.flatnonzero(np.isin(recent.activity, SENDING))
        if len(rows) < 2 or (span := recent.time[rows[-1]] - recent.time[rows[0]]) < _LOAD_TIME / 4:
            return 0.0
        acceleration = (recent.dq[rows[-1]] - recent.dq[rows[0]]) / span
        simulated = [
            self._dynamics.joint_inverse(recent.q[row], recent.dq[row], acceleration)
            - self._dynamics.compensation(recent.q[row])
            for row in rows[np.linspace(0, len(rows) - 1, _LOAD_SAMPLES).astype(int)]
        ]
        load = np.nan_to_num(recent.command[rows].mean(axis=0) - np.mean(simulated, axis=0))
        return np.clip(load, -self._robot.limits.correction, self._robot.limits.correction)
