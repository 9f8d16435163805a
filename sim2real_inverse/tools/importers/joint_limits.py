"""The limits of an imported robot, joint by joint, from its model and from the source file."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.actuators import own_drive
from sim2real_inverse.robot.description.stated_limits import read_limits
from sim2real_inverse.schema.fields import as_list, per_joint
from sim2real_inverse.tools.importers.request import Content, Found, Request

_ROUNDING = 1e-3  # rad or rad/s, by which two files' copies of one limit differ.
_UNLIMITED = 1e6  # Isaac Lab writes the largest float for no limit.


def joint_limits(request: Request, found: Found) -> tuple[Content, Content]:
    """Those under `actuation`, and the section `limits`."""
    are_targets = np.equal(
        found.actuation.get("mode", "position"), np.full(len(found.joints), "position")
    )
    stated = [
        read_limits(request.compiled, *own) for own in zip(found.joints, are_targets, strict=True)
    ]
    lower, upper, speed = np.array(stated).T
    max_effort, effort = _efforts(request, found)
    max_velocity, velocity = _speeds(request, found, speed)
    limits = found.limits | {"effort": effort, "velocity": velocity}
    if found.ranges:
        limits |= _positions(found, lower, upper)
    return {"max_effort": max_effort, "max_velocity": max_velocity}, limits


def _efforts(request: Request, found: Found) -> tuple[list[float] | None, list[float] | None]:
    joints = found.joints
    rated = np.abs([own_drive(request.compiled, joint)[2:] for joint in joints]).max(axis=1)
    effort = rated
    if given := found.actuation.get("max_effort"):
        trained = _positive(given, joints, "torque")
        # The robot's own limits win: a policy may fail in MuJoCo under those of another engine.
        effort = np.where(np.isfinite(rated), rated, trained)
        if len(others := trained[np.isfinite(trained) & ~np.isclose(trained, effort, rtol=0.05)]):
            request.notes.append(
                "the model's torque limits are used, and training had others; actuation.max_effort"
                f" would set them, up to {others.max():g} Nm"
            )
    if deployed := found.limits.get("effort"):
        effort = np.minimum(rated, _positive(deployed, joints, "torque"))
    return (
        None if np.array_equal(effort, rated) else effort.tolist(),
        deployed if (effort < rated).any() else None,
    )


def _speeds(
    request: Request, found: Found, own: Array
) -> tuple[list[float] | None, list[float] | None]:
    trained = _positive(found.actuation.get("max_velocity", np.inf), found.joints, "speed")
    is_lower = trained < np.minimum(own - _ROUNDING, _UNLIMITED)
    speeds = np.where(is_lower, trained, own)
    if np.isinf(speeds).all():
        return None, None
    if free := ", ".join(np.array(found.joints)[np.isinf(speeds)]):
        request.notes.append(f"the model gives no speed limit for {free}; see limits.velocity")
    return speeds.tolist() if is_lower.any() else None, speeds.tolist()


def _positions(found: Found, lower: Array, upper: Array) -> Content:
    low, high = np.array([found.ranges[joint] for joint in found.joints], dtype=float).T
    for joint in np.array(found.joints)[~(np.maximum(low, lower) < np.minimum(high, upper))]:
        raise InputError(f"the file's position limits of {joint} leave it no room in the model's")
    raises = low > np.maximum(lower + _ROUNDING, -_UNLIMITED)
    lowers = high < np.minimum(upper - _ROUNDING, _UNLIMITED)
    return {
        "lower": np.where(raises, low, lower).tolist() if raises.any() else None,
        "upper": np.where(lowers, high, upper).tolist() if lowers.any() else None,
    }


def _positive(given: list[float] | float, joints: list[str], kind: str) -> Array:
    limits = per_joint(as_list(given), joints, f"the file's list of {kind} limits")
    for joint, limit in zip(joints, limits, strict=True):
        if not limit > 0:
            raise InputError(f"the file's {kind} limit for {joint} is {limit:g}, not above zero")
    return limits
