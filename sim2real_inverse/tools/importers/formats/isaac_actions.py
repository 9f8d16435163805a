"""Isaac Lab: the action terms of a manager-based environment."""

import math
from dataclasses import dataclass, field

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.actuator_groups import value_for
from sim2real_inverse.tools.importers.formats.isaac_asset import quaternion_order
from sim2real_inverse.tools.importers.formats.isaac_joints import IsaacJoints
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.request import Content, Request

_RELATIVE, _TOOL = "RelativeJointPositionAction", "DifferentialInverseKinematicsAction"
_BINARY = "BinaryJointPositionAction"
_MODES = {
    "JointPositionAction": "position",
    "JointEffortAction": "effort",
    "JointVelocityAction": "velocity",
    _RELATIVE: "position",
    _TOOL: "position",
    _BINARY: "position",
}
_KEYS = "class_type asset_name joint_names debug_vis"
_JOINT_KEYS = "preserve_order scale offset use_default_offset use_zero_offset clip"
_IK_KEYS = "class_type command_type use_relative_mode ik_method ik_params"
# This one does nothing without its gain.
_IK_HARMLESS = "joint_limit_avoidance_margin"
_USUAL_DAMPING = 0.01


@dataclass
class Actions:
    action: Content = field(default_factory=dict)
    """The section `policy.action`."""
    modes: dict[str, str] = field(default_factory=dict)
    """Of each joint that is driven."""


def action_terms(request: Request, env: Content) -> list[Content]:
    """Raises for kinds, or an order of them, that a robot file cannot describe."""
    terms = [term for term in env["actions"].values() if term]
    kinds = [_kind(term) for term in terms]
    if not kinds or set(kinds) - set(_MODES):
        raise InputError(
            f"{request.file.name}: the actions are {', '.join(kinds)}; only {', '.join(_MODES)}"
            " can be imported, and others need a Python policy"
        )
    arm = kinds[: len(kinds) - kinds.count(_BINARY)]
    is_mixed = (_TOOL in arm and len(arm) > 1) or (_RELATIVE in arm and len(set(arm)) > 1)
    if not arm or _BINARY in arm or is_mixed:
        raise InputError(
            f"{request.file.name}: the actions {', '.join(kinds)} need a Python policy; one kind"
            " for the arm, and then binary grippers, can be imported"
        )
    return terms


def read_actions(request: Request, env: Content, resolver: IsaacJoints, home: Content) -> Actions:
    """`home` is the robot's first pose, by patterns."""
    terms, found = action_terms(request, env), Actions()
    arm, first = [term for term in terms if _kind(term) != _BINARY], terms[0]
    if _kind(first) == _TOOL:
        joints = resolver.select(first["joint_names"], False)
        found.action = {"joints": joints, **_tool(request, env, first, joints[0])}
        found.modes = dict.fromkeys(joints, "position")
    else:
        _joints(request, arm, resolver, home, found)
    if _kind(first) in (_RELATIVE, _TOOL):
        found.action["rate"] = 1 / float(env["sim"]["dt"])
    binary = [_binary(request, term, resolver) for term in terms[len(arm) :]]
    found.modes |= {joint: "position" for own in binary for joint in own["joints"]}
    found.action["binary"] = binary or None
    return found


def _kind(term: Content) -> str:
    return managers.last_name(term["class_type"])


def _joints(
    request: Request, terms: list[Content], resolver: IsaacJoints, home: Content, found: Actions
) -> None:
    action: Content = {"joints": [], "scale": [], "offset": []}
    bounds = []
    for term in terms:
        request.account("an action", term, _KEYS, _JOINT_KEYS)
        mode = _MODES[_kind(term)]
        for joint in resolver.select(term["joint_names"], term.get("preserve_order", False)):
            usual = home if mode == "position" else 0.0
            offset = usual if term.get("use_default_offset") else term["offset"]
            found.modes[joint] = mode
            action["joints"].append(joint)
            action["scale"].append(value_for(joint, term["scale"], 1.0))
            action["offset"].append(
                0.0 if term.get("use_zero_offset") else value_for(joint, offset, 0.0)
            )
            bounds.append(value_for(joint, term.get("clip"), [-math.inf, math.inf]))
    action["relative_to"] = "position" if _kind(terms[0]) == _RELATIVE else None
    clips = any(term.get("clip") for term in terms)
    found.action = action | managers.command_bounds(bounds if clips else None)


def _tool(request: Request, env: Content, term: Content, joint: str) -> Content:
    controller, offset = term["controller"], term.get("body_offset") or {}
    request.account("an action", term, _KEYS, "body_name body_offset scale controller")
    request.account("its controller", controller, _IK_KEYS, _IK_HARMLESS)
    if controller["ik_method"] != "dls":
        request.refuse(
            "ik_method", f"its ik_method is {controller['ik_method']}, and dls would be used"
        )
    is_relative, command = bool(controller.get("use_relative_mode")), controller["command_type"]
    tool = {
        "at": {"name": request.body(term["body_name"], "body_name"), "point": offset.get("pos")},
        "command": command,
        "frame": Mounting(request, joint).frame,
        "damping": (controller.get("ik_params") or {}).get("lambda_val", _USUAL_DAMPING),
    }
    if command == "pose" and not is_relative:
        what = "the order of an action's quaternion"
        tool["quaternion"] = request.need("--quaternion", quaternion_order(env), what)
        unturned = np.roll([1, 0, 0, 0], -(tool["quaternion"] == "xyzw"))
        if not np.allclose(offset.get("rot") or unturned, unturned):
            request.refuse("body_offset", "its body_offset turns the tool's frame")
    scale = np.ravel(term["scale"]).astype(float).tolist()
    return {"tool": tool, "scale": scale, "relative_to": "position" if is_relative else None}


def _binary(request: Request, term: Content, resolver: IsaacJoints) -> Content:
    request.account("an action", term, _KEYS, "open_command_expr close_command_expr")
    joints = request.without_followers(resolver.select(term["joint_names"], False))
    opened, closed = (
        [float(value_for(joint, term[f"{key}_command_expr"])) for joint in joints]
        for key in ("open", "close")
    )
    return {"joints": joints, "open": opened, "closed": closed}
