"""What Isaac Lab shares with the tools that copy its observation and action managers."""

from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.request import Content, Request

_FUNCTIONS = {
    "base_lin_vel": "base_linear_velocity",
    "base_ang_vel": "base_angular_velocity",
    "projected_gravity": "projected_gravity",
    "joint_pos": "joint_position",
    "joint_pos_rel": "joint_position",
    "joint_vel": "joint_velocity",
    "joint_vel_rel": "joint_velocity",
    "last_action": "last_action",
    "gait_phase": "gait_phase",
    "phase": "gait_phase",
    "imu_lin_acc": "accelerometer",
    "motion_command": "motion_joints",
    "motion_anchor_ori_b": "motion_anchor_orientation",
    "motion_anchor_pos_b": "motion_anchor_position",
}
RESTING_COMMAND = 0.1
"""Below which the gait's clock rests in unitree_rl_mjlab."""


def last_name(path: str) -> str:
    """Of a Python function or class, without its module."""
    return path.replace(":", ".").rpartition(".")[2]


def managed_term(
    request: Request, label: str, function: str, keys: Content, name: str | None = None, **own: Any
) -> Content:
    """`keys` may hold the term's `scale`, `clip`, `history_length`, `params` and `modifiers`."""
    name = name or _FUNCTIONS.get(function)
    if keys.get("modifiers") and label not in request.terms:
        raise InputError(f"the term {label} has modifiers; give --term {label}=FILE.py:FUNCTION")
    if function == "joint_pos":
        own["offset"] = 0.0
    if name == "gait_phase":
        own["period"] = (keys.get("params") or {}).get("period")
    clip = keys.get("clip")
    if clip is not None:
        # A robot file holds no infinities.
        clip = (
            np.clip(np.array(clip, float), -1e30, 1e30).tolist()
            if np.isfinite(clip).any()
            else None
        )
    history = max(1, int(keys.get("history_length") or 0))
    return request.term(label, name, scale=keys.get("scale"), clip=clip, history=history, **own)


def with_history(terms: list[Content], flattened: bool = True) -> Content:
    """Each term keeps its own frames, oldest first. Left unflattened, they join frame by frame."""
    longest = max(term["history"] for term in terms)
    for term in terms:
        term["history"] = None if term["history"] == longest else term["history"]
    layout = "by_term" if flattened else "by_frame"
    history = {"length": longest, "order": "oldest_first", "layout": layout}
    return {"observations": terms, "history": history if longest > 1 else None}


def command_range(ranges: Content | None) -> Content | None:
    """`limits.velocity_command`, from a velocity command's `ranges`."""
    if not ranges or "lin_vel_x" not in ranges:
        return None
    axes = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
    for axis in axes:
        if not ranges[axis][0] <= ranges[axis][1]:
            raise InputError(f"the file's range of {axis}, {ranges[axis]}, is reversed")
    lower, upper = zip(*(ranges[axis] for axis in axes), strict=True)
    return {"lower": [min(v, 0) for v in lower], "upper": [max(v, 0) for v in upper]}


def trained_commands(env: Content) -> Content:
    """The section `limits`, from an environment's velocity command. A curriculum widens its
    `ranges` up to its `limit_ranges`."""
    commands = filter(None, (env.get("commands") or {}).values())
    found = (command_range(own.get("limit_ranges") or own.get("ranges")) for own in commands)
    return {"velocity_command": next(filter(None, found), None)}


def command_bounds(clip: list[list[float]] | None) -> Content:
    """An action's `clip`, as keys of `policy.action`."""
    if clip is None:
        return {}
    lower, upper = np.clip(np.array(clip, float), -1e30, 1e30).T.tolist()
    return {"command_lower": lower, "command_upper": upper}


def exported_weights(request: Request) -> Content:
    """A training run holds `params/` or `io_descriptors/`, and beside them `exported/`."""
    exported = request.file.absolute().parent.parent / "exported"
    return {"file": request.weights(exported / "policy.onnx", exported / "policy.pt")}
