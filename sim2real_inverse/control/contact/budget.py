"""How much unexplained torque is still a model's own error, and may be cancelled."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.tips import contact_torque

_USUAL = 4.0  # Times the mean error that physics left in training.
_MOST = 3.0  # Times `safety.contact_force`, however poor the model.
_FRICTION = 0.65  # Of a joint's dry friction, by which it varies with load and at a reversal.


def usual_error(robot: Robot, model: InverseModel) -> Array:
    """The mean torque that its twin left unexplained in free motion, Nm."""
    misfit = model.training.get("twin_misfit", model.training.get("misfit", 0.0))
    usual: Array = misfit * np.sqrt(robot.dof_inertia[robot.dof_index])
    return usual


def observer_budget(robot: Robot, model: InverseModel) -> Array:
    """Nm. Unbounded, an observer winds up against whatever is in the robot's way."""
    least = contact_torque(robot)
    usual = np.clip(_USUAL * usual_error(robot, model), least, _MOST * least)
    return np.maximum(usual, _FRICTION * model.twin.friction)
