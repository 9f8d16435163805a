"""Isaac Lab: the `params/env.yaml` of a manager-based environment."""

import math
from collections.abc import Iterator
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.actuator_groups import ActuatorGroups, value_for
from sim2real_inverse.tools.importers.formats.agent import Agent
from sim2real_inverse.tools.importers.formats.isaac_asset import (
    quaternion_order,
    read_actuation,
    read_gravity,
)
from sim2real_inverse.tools.importers.formats.isaac_joints import IsaacJoints
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.request import Content, Found, Request

_MODES = {"JointPositionAction": "position", "JointEffortAction": "effort"}
_ACTION_KEYS = (
    "class_type asset_name joint_names preserve_order scale offset use_default_offset clip"
)
_GROUP_KEYS = (
    "history_length flatten_history_dim concatenate_terms concatenate_dim enable_corruption"
)
_TERM_KEYS = "func params modifiers noise clip scale history_length flatten_history_dim"
_FUNCTION_KEYS = "asset_cfg command_name period"


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return {"sim", "decimation"} <= content.keys()


def convert(request: Request, env: Content) -> Found:
    """As `Importer.convert`. Other sections reach a policy only through its terms' functions."""
    if not isinstance(env.get("observations"), dict):
        raise InputError(
            f"{request.file.name} is of a direct environment, whose observation is code;"
            " list the terms in a robot file instead"
        )
    actions = [term for term in env["actions"].values() if term]
    kinds = sorted({managers.last_name(term["class_type"]) for term in actions})
    if len(kinds) != 1 or kinds[0] not in _MODES:
        raise InputError(
            f"{request.file.name}: the actions are {', '.join(kinds)}; only {' or '.join(_MODES)}"
            " can be imported, and others need a Python policy"
        )
    asset = env["scene"][actions[0]["asset_name"]]
    resolver = IsaacJoints(request, actions[0]["asset_name"])
    home = asset["init_state"]["joint_pos"]
    agent = Agent(request.file.parent)
    action: Content = _action(request, actions, resolver, home) | {"clip": agent.action_clip}
    mounting = Mounting(request, action["joints"][0])
    policy = _observations(request, env, agent.groups, resolver, mounting)
    policy |= managers.exported_weights(request) | {"observation_clip": agent.observation_clip}
    agent.check_normaliser(request, policy["file"])
    observed = (joint for term in policy["observations"] for joint in term.get("joints") or [])
    joints = list(dict.fromkeys([*action["joints"], *observed]))

    groups = ActuatorGroups(list(asset["actuators"].values()), joints)
    gravity = read_gravity(request, env, asset, None if request.floats(policy) else mounting)
    return Found(
        joints,
        [value_for(joint, home, 0.0) for joint in joints],
        groups.all("stiffness"),
        groups.all("damping"),
        1 / (float(env["sim"]["dt"]) * int(env["decimation"])),
        policy | {"action": action},
        actuation=read_actuation(request, groups, joints, _MODES[kinds[0]]),
        ranges=resolver.ranges,
        others={"gravity": gravity},
    )


def _action(request: Request, terms: list[Content], resolver: IsaacJoints, home: Any) -> Content:
    action: Content = {"joints": [], "scale": [], "offset": []}
    bounds = []
    for term in terms:
        request.account("an action", term, _ACTION_KEYS, "debug_vis")
        for joint in resolver.select(term["joint_names"], term.get("preserve_order", False)):
            offset = home if term.get("use_default_offset") else term["offset"]
            action["joints"].append(joint)
            action["scale"].append(value_for(joint, term["scale"], 1.0))
            action["offset"].append(value_for(joint, offset, 0.0))
            bounds.append(value_for(joint, term.get("clip"), [-math.inf, math.inf]))

    return action | managers.command_bounds(bounds if any(t.get("clip") for t in terms) else None)


def _observed(request: Request, env: Content, groups: list[str]) -> Iterator[tuple[str, Content]]:
    """Each term's label and keys, with its group's history."""
    for name in groups:
        group = env["observations"][name]
        terms = {k: keys for k, keys in group.items() if isinstance(keys, dict) and "func" in keys}
        request.account(f"the group {name}", group, _GROUP_KEYS, *terms)
        shared = {}
        if group.get("history_length") is not None:
            shared = {key: group[key] for key in ("history_length", "flatten_history_dim")}
        if len(groups) > 1 and not shared.get("flatten_history_dim", True):
            raise InputError(f"obs_groups joins {name}, whose history is not flat, with others")
        for label, keys in terms.items():
            request.account(f"the term {label}", keys, _TERM_KEYS)
            yield label, keys | shared


def _observations(
    request: Request, env: Content, groups: list[str], resolver: IsaacJoints, mounting: Mounting
) -> Content:
    terms, reach, flattened = [], None, True
    for label, keys in _observed(request, env, groups):
        flattened &= keys.get("flatten_history_dim", True)
        function, params, name = managers.last_name(keys["func"]), keys.get("params") or {}, None
        own: Content = {}
        if function.startswith(("joint_pos", "joint_vel")):
            chosen = params.get("asset_cfg") or {}
            own["joints"] = resolver.select(
                chosen.get("joint_names"), chosen.get("preserve_order", False)
            )
        elif function == "generated_commands":
            command = env["commands"][params["command_name"]]
            ranges = command.get("ranges") or {}
            if "lin_vel_x" in ranges:
                name = "velocity_command"
            elif "roll" in ranges:
                name, reach = "pose_goal", _reach(request, command, mounting)
                what = "the order of a goal's quaternion"
                own["quaternion"] = request.need("--quaternion", quaternion_order(env), what)
        terms.append(managers.managed_term(request, label, function, keys, name, **own))
        if label not in request.terms:
            request.account(f"the term {label}", params, _FUNCTION_KEYS)
    return managers.with_history(terms, flattened) | {"reach": reach}


def _reach(request: Request, command: Content, mounting: Mounting) -> Content | None:
    model, body = request.compiled, command["body_name"]
    if body not in [model.body(index).name for index in range(model.nbody)]:
        request.notes.append(f"the model has no body {body}, so add policy.reach yourself")
        return None
    reach = {"body": body, "frame": mounting.frame}
    if mounting.frame:
        request.note(f"goals are in the frame of {mounting.frame}, as in training, not the world's")
    if command.get("make_quat_unique"):
        request.note("it was trained on goals whose quaternion has a w of zero or more")
    for prefix, keys in (("", ("pos_x", "pos_y", "pos_z")), ("rpy_", ("roll", "pitch", "yaw"))):
        lower, upper = zip(*(command["ranges"][key] for key in keys), strict=True)
        reach |= {f"{prefix}lower": list(lower), f"{prefix}upper": list(upper)}
    return reach
