"""The limits of an imported robot, joint by joint, from its model and from the source file."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.importers.request import Content, Found, Request
from sim2real_inverse.robot.drives import own_drive
from sim2real_inverse.robot.fields import as_list, per_joint
from sim2real_inverse.robot.stated_limits import read_limits


def joint_limits(request: Request, found: Found) -> tuple[list[float] | None, Content]:
    """`actuation.max_effort`, and the section `limits`."""
    model, joints, limits = request.compiled, found.joints, dict(found.limits)
    rated = np.abs([own_drive(model, joint)[2:] for joint in joints]).max(axis=1)
    effort = rated
    if trained := found.actuation.get("max_effort"):
        # The robot's own limits win: a policy may fail in MuJoCo under those of another engine.
        effort = np.where(np.isfinite(rated), rated, _torques(trained, joints))
        if len(
            others := np.array(trained)[
                np.isfinite(trained) & ~np.isclose(trained, effort, rtol=0.05)
            ]
        ):
            request.notes.append(
                "the model's torque limits are used, and training had others; actuation.max_effort"
                f" would set them, up to {others.max():g} Nm"
            )
    if deployed := limits.pop("effort", None):
        effort = np.minimum(rated, _torques(deployed, joints))
        limits["effort"] = deployed if (effort < rated).any() else None
    speeds = np.array([read_limits(model, joint, False).speed for joint in joints])
    limits["velocity"] = speeds.tolist() if np.isfinite(speeds).any() else None
    if limits["velocity"] and np.isinf(speeds).any():
        free = ", ".join(np.array(joints)[np.isinf(speeds)])
        request.notes.append(f"the model gives no speed limit for {free}; see limits.velocity")
    return (None if np.array_equal(effort, rated) else effort.tolist()), limits


def _torques(given: list[float] | float, joints: list[str]) -> Array:
    torques = per_joint(as_list(given), joints, "the file's list of torque limits")
    for joint, torque in zip(joints, torques, strict=True):
        if not torque > 0:
            raise InputError(f"the file's torque limit for {joint} is {torque:g}, not above zero")
    return torques
