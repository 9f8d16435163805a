"""A joint trajectory, as a goal."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError, unknown


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A goal for `computed_torque`, with a row for each point. It is linear through positions,
    cubic with velocities, and quintic with accelerations too. The last position is held."""

    times: Any
    """Seconds from `stamp`."""
    positions: Any
    velocities: Any = None
    accelerations: Any = None
    _: KW_ONLY
    joints: Sequence[str] | None = None
    """The columns. Default: the robot file's joints. Any others stop."""
    stamp: float | None = None
    """On the robot's clock. Default: when it is first followed."""


def checked(goal: Trajectory, joints: list[str]) -> Trajectory:
    """A copy made of arrays, with its joints named. Raises for one that cannot be followed."""
    if isinstance(goal.joints, str):
        raise InputError(f"the goal's joints are a list, as in [{goal.joints!r}]")
    names = joints if goal.joints is None else list(goal.joints)
    times = finite_numbers(goal.times, None, "the goal's times")
    if not len(times):
        return Trajectory(times, np.empty((0, len(joints))), joints=joints)
    for name in names:
        if name not in joints:
            raise unknown("joint", name, joints)
    if not names or len(set(names)) < len(names):
        raise InputError("the goal must name each of its joints once")
    if (np.diff(times) <= 0).any():
        raise InputError("the goal's times must increase from point to point")
    stamp = None if goal.stamp is None else finite_numbers([goal.stamp], 1, "the stamp").item()
    knots: list[Array] = []
    for rows in (goal.positions, goal.velocities, goal.accelerations):
        if knots and rows is None:
            break
        if not hasattr(rows, "__len__") or len(rows) != len(times):
            raise InputError(f"the goal needs a row of values for each of its {len(times)} times")
        knots.append(np.array([finite_numbers(row, len(names), "each point") for row in rows]))
    return Trajectory(times, *knots, joints=names, stamp=stamp)
