"""The arguments of `Session.step`, as the core takes them. A NaN is a reading that is missing."""

import math
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array, numbers
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot


def joint_state(robot: Robot, position: Any, velocity: Any, effort: Any) -> Array:
    """Rows of position, velocity and effort."""
    state = np.full((3, robot.size), np.nan)
    state[0] = numbers(position, robot.size, "position")
    for row, name, given in ((1, "velocity", velocity), (2, "effort", effort)):
        if given is not None:
            state[row] = numbers(given, robot.size, name)
    return state


def base_sample(
    robot: Robot, orientation: Any, angular: Any, acceleration: Any, linear: Any
) -> list[float]:
    """The values of a row of `BASE_SAMPLES`. A mounted robot has none."""
    if not robot.base.floats:
        return []
    if orientation is None or angular is None:
        raise InputError("a floating base needs orientation and angular_velocity")
    if linear is None and not robot.base.estimates_velocity:
        raise InputError(
            "the robot file has ros.odometry, so give linear_velocity; or remove that key, to have"
            " it estimated from the legs"
        )
    none = (0.0, 0.0, 0.0)
    felt = numbers(
        none if acceleration is None else acceleration, 3, "linear_acceleration"
    ).tolist()
    return [
        *numbers(orientation, 4, "orientation").tolist(),
        *numbers(angular, 3, "angular_velocity").tolist(),
        *(felt if math.isfinite(sum(felt)) else none),
        *numbers(none if linear is None else linear, 3, "linear_velocity").tolist(),
    ]
