"""Keeping what the world did to a robot out of what is learned about the robot."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations, sample_interval
from sim2real_inverse.learning.fitting.residuals import residuals
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.tips import RIGID, Tips, contact_torque, giving_way

_OUTLYING = 6.0  # Times the median residual, which a load that persists has raised itself.
_OUTLYING_IF_FREE = 3.0  # Times that again, for a force that goes with the arm, as a cable's does.
_CONTACT_TIME = 0.1  # s for which a contact lasts at least, and by which it is widened
_MOVING = 0.15  # rad/s of the fastest joint: more than sensor noise, or exploration in place
_LEAST_MOTION = 0.5  # s
_LEAST_SPREAD = 0.03  # rad, as a standard deviation of some joint's position


def in_contact(robot: Robot, equations: Equations, twin: Twin, forces: Array) -> Array:
    """For each sample, whether something touched a mounted robot, going by a robust fit."""
    if robot.base.moves:
        return np.zeros(len(equations), dtype=bool)
    rows, dofs = max(1, round(_CONTACT_TIME / sample_interval(robot))), robot.dof_index
    errors = (residuals(robot, equations, twin, forces) * np.sqrt(robot.dof_inertia))[:, dofs]
    lasting = np.abs(signed := uniform_filter1d(errors, rows, axis=0))
    moving = np.abs(equations.dq).max(axis=1) > _MOVING
    usual = np.median(lasting[moving], axis=0) if moving.any() else 0.0
    level = (lasting / np.maximum(_OUTLYING * usual, contact_torque(robot))).max(axis=1)
    speed = giving_way(signed, equations.dq, Tips(robot).levers)
    stops = uniform_filter1d(speed, 3 * rows) < RIGID
    touched = level > np.where(stops, 1.0, _OUTLYING_IF_FREE)
    widened: Array = maximum_filter1d(touched, 2 * rows + 1)
    return widened


def spans_poses(robot: Robot, q: Array, dq: Array) -> bool:
    """Whether these samples are of motion. In one pose, a load and a wall feel the same."""
    moving = np.abs(dq).max(axis=1) > _MOVING
    is_long = moving.sum() * sample_interval(robot) >= _LEAST_MOTION
    return bool(is_long and q[moving].std(axis=0).max() > _LEAST_SPREAD)
