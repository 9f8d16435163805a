"""Isaac Lab: `IO_descriptors.yaml`, which has its joints resolved to names."""

from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.agent import Agent
from sim2real_inverse.tools.importers.request import Content, Found, Request

_OVERLOADS = "clip scale history_length flatten_history_dim"
_COMMANDS = {3: "velocity_command", 7: "pose_goal"}


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return "articulations" in content


def articulation_in(content: Content, asset: str = "robot") -> Content:
    """The robot among the scene's assets."""
    found = content["articulations"]
    return found[asset] if len(found) > 1 else next(iter(found.values()))


def joint_ranges(articulation: Content) -> dict[str, list[float]]:
    """By name, where the file has them."""
    ranges = articulation.get("default_joint_pos_limits")
    return dict(zip(articulation["joint_names"], ranges, strict=True)) if ranges else {}


def convert(request: Request, content: Content) -> Found:
    """As `Importer.convert`."""
    robot = articulation_in(content)
    joints = request.known(robot["joint_names"], "joint_names")
    params = request.file.absolute().parent.parent / "params"
    if (params / "env.yaml").is_file():
        request.note(
            "descriptors omit gravity, the mounting and friction; params/env.yaml has them"
        )
    agent = Agent(params)
    action: Content = {"clip": agent.action_clip, "joints": [], "scale": [], "offset": []}
    bounds: list[Any] = []
    for term in content["actions"]:
        if (kind := managers.last_name(term["full_path"])) != "JointPositionAction":
            raise InputError(f"{request.file.name}: a {kind} cannot be imported")
        count = len(term["joint_names"])
        action["joints"] += term["joint_names"]
        for key in ("scale", "offset"):
            action[key] += np.broadcast_to(np.ravel(term[key]), count).tolist()
        bounds += term.get("clip") or [[-np.inf, np.inf]] * count
    action |= managers.command_bounds(bounds if np.isfinite(bounds).any() else None)
    listed = [term for group in agent.groups for term in content["observations"][group]]
    terms = [_term(request, term) for term in listed]
    flattened = all(term["overloads"].get("flatten_history_dim", True) for term in listed)
    policy = managers.exported_weights(request) | managers.with_history(terms, flattened)
    agent.check_normaliser(request, policy["file"])
    # An actuator model that runs outside the physics leaves these at zero.
    has_gains = all(robot["default_joint_stiffness"])
    armature = robot.get("default_joint_armature") or [0]
    return Found(
        joints,
        robot["default_joint_pos"],
        robot["default_joint_stiffness"] if has_gains else None,
        robot["default_joint_damping"] if has_gains else None,
        1 / float(content["scene"]["dt"]),
        policy | {"action": action, "observation_clip": agent.observation_clip},
        actuation={"armature": armature if any(armature) else None},
        ranges=joint_ranges(robot),
    )


def _term(request: Request, term: Content) -> Content:
    function, name = managers.last_name(term["full_path"]), None
    own: Content = {"joints": term.get("joint_names")}
    if function == "base_lin_vel":
        own["at"] = "centre_of_mass"
    if function == "generated_commands":
        name = _COMMANDS.get(term["shape"][0])
    if name == "pose_goal":
        own["quaternion"] = request.need("--quaternion", None, "the order of a goal's quaternion")
    request.account(f"the term {term['name']}", term["overloads"], _OVERLOADS)
    keys = term["overloads"] | {"modifiers": (term.get("extras") or {}).get("modifiers")}
    return managers.managed_term(request, term["name"], function, keys, name, **own)
