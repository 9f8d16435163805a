"""Isaac Lab: the `params/env.yaml` of a manager-based environment."""

import math
import re
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.isaac_joints import IsaacJoints, value_for
from sim2real_inverse.tools.importers.request import Content, Found, Request

_MODES = {"JointPositionAction": "position", "JointEffortAction": "effort"}
_PLAIN_ACTUATORS = ("ImplicitActuator", "IdealPDActuator")
_UPRIGHT = {(1, 0, 0, 0): "wxyz", (0, 0, 0, 1): "xyzw"}


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return {"sim", "decimation"} <= content.keys()


def convert(request: Request, env: Content) -> Found:
    """As `Importer.convert`."""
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
    action = _action(request, actions, resolver, home)
    policy = _observations(request, env, resolver)
    observed = (joint for term in policy["observations"] for joint in term.get("joints") or [])
    joints = list(dict.fromkeys([*action["joints"], *observed]))

    def drives(key: str) -> list[float] | None:
        values = [_of_actuator(asset, joint, (key,)) for joint in joints]
        return None if None in values else values

    def limits(key: str) -> list[float]:
        values = (_of_actuator(asset, joint, (key, f"{key}_sim")) for joint in joints)
        return [math.inf if value is None else value for value in values]

    models = {managers.last_name(own["class_type"]) for own in asset["actuators"].values()}
    if others := sorted(models - set(_PLAIN_ACTUATORS)):
        request.notes.append(f"its {', '.join(others)} becomes a plain servo with a torque limit")
    actuation = {
        "mode": _MODES[kinds[0]],
        "max_effort": limits("effort_limit"),
        "max_velocity": limits("velocity_limit"),
        "armature": drives("armature"),
    }
    weightless = ((asset.get("spawn") or {}).get("rigid_props") or {}).get("disable_gravity")
    return Found(
        joints,
        [value_for(joint, home, 0.0) for joint in joints],
        drives("stiffness"),
        drives("damping"),
        1 / (float(env["sim"]["dt"]) * int(env["decimation"])),
        managers.exported_weights(request) | policy | {"action": action},
        actuation=actuation,
        ranges=resolver.ranges,
        others={"gravity": [0.0, 0.0, 0.0] if weightless else None},
    )


def _of_actuator(asset: Content, joint: str, keys: tuple[str, ...]) -> Any:
    for own in asset["actuators"].values():
        if any(re.fullmatch(pattern, joint) for pattern in own["joint_names_expr"]):
            values = (value_for(joint, own.get(key)) for key in keys)
            return min((value for value in values if value not in (None, math.inf)), default=None)
    return None


def _action(request: Request, terms: list[Content], resolver: IsaacJoints, home: Any) -> Content:
    action: Content = {"joints": [], "scale": [], "offset": []}
    bounds = []
    for term in terms:
        for joint in resolver.select(term["joint_names"], term.get("preserve_order", False)):
            offset = home if term.get("use_default_offset") else term["offset"]
            action["joints"].append(joint)
            action["scale"].append(value_for(joint, term["scale"], 1.0))
            action["offset"].append(value_for(joint, offset, 0.0))
            bounds.append(value_for(joint, term.get("clip"), [-math.inf, math.inf]))
    agent = request.file.with_name("agent.yaml")
    action["clip"] = read_data(agent).get("clip_actions") if agent.is_file() else None
    return action | managers.command_bounds(bounds if any(t.get("clip") for t in terms) else None)


def _observations(request: Request, env: Content, resolver: IsaacJoints) -> Content:
    group, terms, reach, flattened = env["observations"]["policy"], [], None, True
    for label, keys in group.items():
        if not (isinstance(keys, dict) and "func" in keys):
            continue
        if group.get("history_length") is not None:
            keys = keys | {key: group[key] for key in ("history_length", "flatten_history_dim")}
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
                name, reach = "pose_goal", _reach(request, command)
                what = "the order of a goal's quaternion"
                own["quaternion"] = request.need("--quaternion", _quaternion_order(env), what)
        terms.append(managers.managed_term(request, label, function, keys, name, **own))
    return managers.with_history(terms, flattened) | {"reach": reach}


def _reach(request: Request, command: Content) -> Content | None:
    model, body = request.compiled, command["body_name"]
    if body not in [model.body(index).name for index in range(model.nbody)]:
        request.notes.append(f"the model has no body {body}, so add policy.reach yourself")
        return None
    reach = {"body": body}
    for prefix, keys in (("", ("pos_x", "pos_y", "pos_z")), ("rpy_", ("roll", "pitch", "yaw"))):
        lower, upper = zip(*(command["ranges"][key] for key in keys), strict=True)
        reach |= {f"{prefix}lower": list(lower), f"{prefix}upper": list(upper)}
    return reach


def _quaternion_order(env: Content) -> str | None:
    """Isaac Lab 3 changed it. The assets that stand unturned show which this file has."""
    states = (asset.get("init_state") for asset in env["scene"].values() if isinstance(asset, dict))
    orders = [_UPRIGHT.get(tuple(state.get("rot") or ())) for state in states if state]
    found = set(orders) - {None}
    return found.pop() if len(found) == 1 and sum(map(bool, orders)) > 1 else None
