"""Checking positions against the joints' limits, and servos' targets against the positions."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

_MOST_ROWS = 5000  # Compared, spread over the recording.
_FAR = 0.1  # rad, beyond what calibration or a load explains
_MOVED = 0.03  # rad of spread, with less than which a joint shows nothing
# A soft or late servo is far from its target too, so another reading has to fit this much better.
_BETTER = 0.4


def sample_of(rows: Array) -> Array:
    """Some of the rows that are true."""
    chosen = np.flatnonzero(rows)
    return chosen[:: 1 + len(chosen) // _MOST_ROWS]


def turns_into_limits(robot: Robot, q: Array) -> Array:
    """For each joint, the whole turns that bring angles from outside its limits to within them."""
    lower, upper = robot.limits.lower - _FAR, robot.limits.upper + _FAR
    middle = np.median(q, axis=0)
    turns = np.rint((np.clip(middle, lower, upper) - middle) / math.tau)
    turns += (middle + math.tau * turns < lower) * 1.0 - (middle + math.tau * turns > upper)
    moved = q + math.tau * turns
    fits = ((lower <= moved) & (moved <= upper)).mean(axis=0) > 0.99
    # More than one turn is sooner a slow joint in degrees.
    return np.where(robot.hinges & fits & (np.abs(turns) == 1), turns, 0.0)


def check_units(robot: Robot, q: Array) -> None:
    """Raises for positions that no calibration explains."""
    if (share := (np.abs(robot.limits.beyond(q)) > 2 * math.tau).mean(axis=0)).max() > 0.2:
        raise InputError(
            f"{robot.joints[share.argmax()]} is far outside its limits; if the positions are not"
            " in radians, set log.position.scale"
        )


def check_targets(robot: Robot, q: Array, targets: Array) -> None:
    """Raises where the joints clearly follow the targets in other units, order or direction."""
    joints = np.flatnonzero(robot.drives.servos & (q.std(axis=0) > _MOVED))
    names, q, targets = np.array(robot.joints)[joints], q[:, joints], targets[:, joints]
    if not len(joints):
        return
    own = _distance(q, targets)
    wrong = own > _FAR
    swings = targets.std(axis=0) / q.std(axis=0)
    likeness = ((q - q.mean(axis=0)) * targets).mean(axis=0) / (q.var(axis=0) * swings + 1e-12)
    if (scaled := wrong & (likeness > 0.8) & (swings > 5)).all():
        factor = float(np.median(swings[scaled]))
        cure = "they seem to be in degrees" if 40 < factor < 80 else "they are in another unit"
        raise InputError(
            f"the commands swing {factor:.0f} times as far as the joints, so {cure}; set"
            " log.command.scale"
        )
    apart = np.array([_distance(column[:, None], targets) for column in q.T])
    followed = linear_sum_assignment(apart)[1]
    swapped = wrong & (apart[np.arange(len(joints)), followed] < _BETTER * own)
    if (swapped := swapped & swapped[followed]).any():
        pairs = (
            f"{names[j]} follows those for {names[followed[j]]}" for j in np.flatnonzero(swapped)
        )
        raise InputError(
            f"the commands are in another order: {', '.join(pairs)}; set ros.command.joints or"
            " log.command.joints"
        )
    # A standing leg's targets push against the ground, and need not be followed at all.
    flipped = wrong & (likeness < -0.9) & (np.abs(swings - 1) < 0.3) & (not robot.base.moves)
    if flipped.any():
        raise InputError(
            f"{', '.join(names[flipped])} moved against the commands; turn the sign in"
            " log.command.scale"
        )


def clip_as_the_robot_did(robot: Robot, q: Array, targets: Array, rows: Array) -> Iterator[str]:
    """Where a joint halts at a limit that is no end stop, its driver clipped the target."""
    stops = robot.model.joint
    for index in np.flatnonzero(robot.drives.servos):
        joint, sent = stops(robot.joints[index]), targets[rows, index]
        ends = joint.range if joint.limited[0] else [-np.inf, np.inf]
        bounds = robot.limits.lower[index], robot.limits.upper[index]
        clipped = np.clip(sent, *bounds)
        beyond = np.abs(np.clip(sent, *ends) - clipped) > _FAR
        if beyond.any():
            near, far = (_distance(q[rows, index][beyond], own[beyond]) for own in (clipped, sent))
            if near < _BETTER * far:
                targets[:, index] = np.clip(targets[:, index], *bounds)
                yield f"{joint.name} did not follow targets past its limits, so they were clipped"


def _distance(first: Array, second: Array) -> Array:
    return np.sqrt(((first - second) ** 2).mean(axis=0))
