"""Braking a fixed-base robot and holding it."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.safe_action import Aim, SafeAction
from sim2real_inverse.control.tick_log import SENDING, TickLog, Ticks
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.dynamics import HOLD_STIFFNESS, Dynamics
from sim2real_inverse.robot.model import Robot

_BLEND_TIME = 0.03  # s from the last command to the hold, so that no gearbox feels a step
_RETURN, _CREEP = 5.0, 0.3  # 1/s and rad/s, at which a velocity drive returns to its pose
_LOAD_TIME = 0.2  # s of the last ticks, over which noise in their torques averages out
_LOAD_SAMPLES = 8  # Of those ticks; each costs an inverse dynamics call at the worst moment.
# A soft servo's target may be far ahead of its joint, and the arm must not travel there.
_LONGEST_LEAD = 0.1  # rad
# What was pressed is still squeezed, so the held pose gives way at first.
_YIELDING_TIME, _YIELDING_LAG = 0.3, 0.05  # s


class ArmHold(SafeAction):
    def __init__(self, robot: Robot, log: TickLog) -> None:
        """The arm's load is read from the `log`."""
        super().__init__(robot)
        self._log, self._dynamics = log, Dynamics(robot)
        # A damped servo takes longer to give way.
        self._yielding_time = _YIELDING_TIME + 3 * float(
            np.max(robot.drives.damping / robot.drives.gain)
        )

    def begin(self, q: Array, dq: Array, last: Array | None, gains: Gains | None = None) -> None:
        super().begin(q, dq, last, gains)
        limits, self._last = self._robot.limits, last
        log, target, self._load = self._log, q, np.zeros_like(q)
        self._yields_until = 0.0
        if last is not None:
            recent = Ticks.of(
                log.last(min(round(_LOAD_TIME / self._robot.dt), log.count - log.placed))
            )
            pressing = recent.pressing[-1] if recent else 0.0
            self._yields_until = self._yielding_time * bool(np.any(pressing))
            target = last - pressing / self._robot.drives.gain
            target = np.clip(target, q - _LONGEST_LEAD, q + _LONGEST_LEAD)
            self._load += self._measure_load(recent)
        # Aiming where braking ends lets the arm stop without coming back.
        braked = q + dq / HOLD_STIFFNESS**0.5
        braked = np.clip(braked, np.minimum(q, limits.lower), np.maximum(q, limits.upper))
        self._pose = self._robot.drives.choose(target, braked, braked)
        self._lead = self._robot.drives.choose(target - q, 0.0)

    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        self._advance(aim, elapsed)
        if dq is not None and _BLEND_TIME < self._seconds < self._yields_until:
            self._pose = self._pose + min(1.0, elapsed / _YIELDING_LAG) * (
                q + self._lead - self._pose
            )
        if dq is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                torque = self._dynamics.holding(self._pose, q, dq) - self._dynamics.compensation(q)
                torque += self._load
        else:
            # With no feedback, all that is left is to carry the weight.
            torque = self._dynamics.weight(q) + self._load if weight is None else weight
        # A speed loop creeps under load. With no feedback, only zero is safe.
        speed = 0.0 if dq is None else np.clip(_RETURN * (self._pose - q), -_CREEP, _CREEP)
        command = self._robot.drives.choose(self._pose, torque, speed)
        if self._last is None:
            return command
        # Any other command would drop what a gripper holds.
        command = np.where(self._robot.grippers, self._last, command)
        if self._seconds >= _BLEND_TIME:
            return command
        return self._last + self._seconds / _BLEND_TIME * (command - self._last)

    def _measure_load(self, recent: Ticks) -> Array | float:
        """How much more torque the robot has just needed than its simulator would, apart from any
        that it pressed with. Without it a payload would sag."""
        rows = np.flatnonzero(np.isin(recent.activity, SENDING))
        if len(rows) < 2 or (span := recent.time[rows[-1]] - recent.time[rows[0]]) < _LOAD_TIME / 4:
            return 0.0
        acceleration = (recent.dq[rows[-1]] - recent.dq[rows[0]]) / span
        simulated = [
            self._dynamics.joint_inverse(recent.q[row], recent.dq[row], acceleration)
            - self._dynamics.compensation(recent.q[row])
            for row in rows[np.linspace(0, len(rows) - 1, _LOAD_SAMPLES).astype(int)]
        ]
        given = (recent.command - recent.pressing)[rows].mean(axis=0)
        load = np.nan_to_num(given - np.mean(simulated, axis=0))
        return np.clip(load, -self._robot.limits.correction, self._robot.limits.correction)
