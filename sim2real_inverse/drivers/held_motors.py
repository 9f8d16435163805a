"""The motors in a `LowCmd` that the robot file does not command, such as a humanoid's arms."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.schema.robot_file import RobotConfig

_SPEED = 0.7  # rad/s: from hanging to the held pose in about the time that standing up takes
_LONGEST_LEAD = 0.3  # rad, so that an arm which is caught on its tether does not wind up
_PAUSE = 0.1  # s of states with no command, after which the motors may be anywhere


class HeldMotors:
    def __init__(self, config: RobotConfig, commanded: list[int]) -> None:
        motors = dict(enumerate(config.ros.command.motors))
        self.slots = [n for n, own in motors.items() if n not in commanded and (own.kp or own.kd)]
        rows = [(motors[n].position, motors[n].kp, motors[n].kd) for n in self.slots]
        self._pose, self._kp, self.kd = np.reshape(rows, (-1, 3)).T
        self._has_servos = config.actuation.uses("position")
        self._dt, self._uncommanded = 1 / config.rate, _PAUSE
        self._q = self._target = self._pose

    def sense(self, q: Array) -> None:
        """Their positions, in each state."""
        self._q = np.where(np.isfinite(q), q, self._q)
        self._uncommanded += self._dt

    def command(self, gains: Gains) -> tuple[Array, Array]:
        """Their targets and stiffness. They go limp when the others do, by their `gains`."""
        is_limp = self._has_servos and not gains.kp.any()
        last = self._q if is_limp or self._uncommanded >= _PAUSE else self._target
        target = last + np.clip(self._pose - last, -_SPEED * self._dt, _SPEED * self._dt)
        self._target = np.clip(target, self._q - _LONGEST_LEAD, self._q + _LONGEST_LEAD)
        self._uncommanded = 0.0
        return self._target, self._kp * (not is_limp)
