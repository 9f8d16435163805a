"""The position and speed limits that a model states.

MuJoCo has no place for a speed limit or a soft range, so each is a custom numeric. They then go
wherever the model goes, an exported twin included.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.actuators import target_range
from sim2real_inverse.robot.description.mechanism import ON_A_JOINT

_PREFIX = "sim2real_inverse/limits/"
_UNLIMITED = 1e10  # MuJoCo's own bound on any value.


class JointLimits(NamedTuple):
    """Bounds on where a joint is sent, and how fast: rad and rad/s, or m and m/s."""

    lower: float = -math.inf
    upper: float = math.inf
    speed: float = math.inf


def write_limits(spec: mujoco.MjSpec, joint: str, limits: JointLimits) -> None:
    """In place of any that `spec` has for this joint."""
    values = np.clip(limits, -_UNLIMITED, _UNLIMITED).tolist()
    write_numeric(spec, _PREFIX + joint, [] if limits == JointLimits() else values)


def write_numeric(spec: mujoco.MjSpec, name: str, values: list[float]) -> None:
    """Replaces a custom numeric, or with no values removes it."""
    if (earlier := spec.numeric(name)) is not None:
        spec.delete(earlier)
    if values:
        spec.add_numeric(name=name, data=values, size=len(values))


def check_ranges(spec: mujoco.MjSpec, driven: Collection[str]) -> None:
    """MuJoCo takes a range that is reversed or empty for none, and says nothing."""
    stated = []
    for joint in spec.joints:
        stated.append((joint.name, "range", joint.range, joint.limited))
        stated.append((joint.name, "actuatorfrcrange", joint.actfrcrange, joint.actfrclimited))
    for actuator in spec.actuators:
        for kind in ("ctrl", "force", "act") if actuator.trntype in ON_A_JOINT else ():
            ends, limited = (getattr(actuator, kind + part) for part in ("range", "limited"))
            stated.append((actuator.target, f"{kind}range", ends, limited))
    for joint, key, (lower, upper), limited in stated:
        is_meant = (lower or upper) and limited != mujoco.mjtLimited.mjLIMITED_FALSE
        if joint in driven and is_meant and not lower < upper:
            raise InputError(f"model: the {key} of {joint}, {lower:g} to {upper:g}, leaves no room")


def read_limits(model: mujoco.MjModel, joint: str, of_targets: bool) -> JointLimits:
    """The tightest that are stated. A servo's `ctrlrange` counts where commands are targets."""
    own = JointLimits()
    if mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, _PREFIX + joint) >= 0:
        values = model.numeric(_PREFIX + joint).data
        if len(values) != len(own) or not values[-1] > 0:
            raise InputError(f"model: {_PREFIX}{joint} should hold a range and a positive speed")
        own = JointLimits(*(v if abs(v) < _UNLIMITED else v * math.inf for v in values.tolist()))
    ranges = [(own.lower, own.upper)]
    if model.joint(joint).limited[0]:
        ranges.append(tuple(model.joint(joint).range))
    if of_targets:
        ranges.append(target_range(model, joint))
    lower, upper = max(low for low, _ in ranges), min(high for _, high in ranges)
    if not lower < upper:
        stated = " and ".join(f"{a:g} to {b:g}" for a, b in ranges if np.isfinite([a, b]).any())
        raise InputError(f"model: the position limits of {joint}, {stated}, leave it no room")
    return JointLimits(lower, upper, own.speed)
