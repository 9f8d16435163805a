"""Following the forces that grow slowly as an arm travels, such as a cable's in a new pose."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact.budget import usual_error
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.tips import contact_torque

_USUAL = 12.0  # Times the mean error that physics left in training, beyond which none is followed.
_STIFFEST = 300.0  # N/m: several times a cable's pull, and a tenth of a hand's grip
_LAG = 0.04  # s


class Drift:
    """An arm that its twin explains gets none, so that all else is the world's."""

    def __init__(self, robot: Robot, model: InverseModel) -> None:
        self._most = np.maximum(0.0, _USUAL * usual_error(robot, model) - contact_torque(robot))
        self._period = 1 / robot.config.required_policy.rate
        self.torque = np.zeros(robot.size)
        """Nm."""

    def follow(self, excess: Array, dq: Array, levers: Array) -> None:
        """Call with the torque that is still unexplained, unless something has stopped the arm."""
        reach = _STIFFEST * self._period * float(np.linalg.norm(levers * dq)) * levers
        step = np.clip(min(1.0, self._period / _LAG) * excess, -reach, reach)
        self.torque = np.clip(self.torque + step, -self._most, self._most)
