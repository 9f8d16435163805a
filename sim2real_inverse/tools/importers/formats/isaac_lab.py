"""Isaac Lab: the `params/env.yaml` of a manager-based environment."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.fields import as_list
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.actuator_groups import ActuatorGroups, value_for
from sim2real_inverse.tools.importers.formats.agent import Agent
from sim2real_inverse.tools.importers.formats.isaac_actions import action_terms, read_actions
from sim2real_inverse.tools.importers.formats.isaac_asset import (
    quaternion_order,
    read_actuation,
    read_gravity,
)
from sim2real_inverse.tools.importers.formats.isaac_joints import IsaacJoints
from sim2real_inverse.tools.importers.formats.isaac_places import PLACE_FUNCTIONS, place_term
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.formats.scene_objects import SceneObjects
from sim2real_inverse.tools.importers.request import Content, Found, Request

_GROUP_KEYS = (
    "history_length flatten_history_dim concatenate_terms concatenate_dim enable_corruption"
    " history_order"
)
_SCAN_OFFSET = 0.5  # m, the function's default
_TERM_KEYS = "func params modifiers noise clip scale history_length flatten_history_dim"
_FUNCTION_KEYS = "asset_cfg wheel_asset_cfg sensor_cfg command_name period"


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
    name = action_terms(request, env)[0]["asset_name"]
    asset, agent, objects = env["scene"][name], Agent(request.file.parent), SceneObjects(request)
    resolver, home = (
        IsaacJoints(request, name, asset.get("joint_ordering")),
        asset["init_state"]["joint_pos"],
    )
    actions = read_actions(request, env, resolver, home)
    mounting = Mounting(request, actions.action["joints"][0])
    policy = _observations(request, env, agent.groups, resolver, mounting, objects)
    policy |= managers.exported_weights(request) | {"observation_clip": agent.observation_clip}
    agent.check_normaliser(request, policy["file"])
    observed = (joint for term in policy["observations"] for joint in term.get("joints") or [])
    own = [
        joint
        for joint in dict.fromkeys([*actions.modes, *observed])
        if joint not in objects.tracked
    ]
    joints = [j for j in own if j in actions.modes or j in request.without_followers(own)]

    usual = "effort" if set(actions.modes.values()) == {"effort"} else "position"
    modes = [actions.modes.get(joint, usual) for joint in joints]
    drives = list(asset["actuators"].values())
    groups, fingers = (
        ActuatorGroups(drives, joints),
        [j for j in request.robot_joints if j not in joints],
    )

    def gains(key: str) -> list[float] | None:
        """One joint's servo stands for those of the fingers that follow it."""
        values, more = (
            groups.all(key),
            [v or 0.0 for v in ActuatorGroups(drives, fingers).each(key)],
        )
        shares = np.square([request.ratios(joint, fingers) for joint in joints])
        return values and (values + shares @ more).tolist()

    fixed = None if request.floats(policy) else mounting
    return Found(
        joints,
        [value_for(joint, home, 0.0) for joint in joints],
        gains("stiffness"),
        gains("damping"),
        1 / (float(env["sim"]["dt"]) * int(env["decimation"])),
        policy | {"action": actions.action | {"clip": agent.action_clip}},
        actuation=read_actuation(request, groups, joints, modes),
        limits=managers.trained_commands(env),
        ranges=resolver.ranges,
        others={
            "gravity": read_gravity(request, env, asset, fixed, bool(objects.tracked)),
            "objects": objects.tracked,
        },
    )


def _observed(request: Request, env: Content, groups: list[str]) -> Iterator[tuple[str, Content]]:
    """Each term's label and keys, with its group's history."""
    for name in groups:
        group = env["observations"][name]
        terms = {k: keys for k, keys in group.items() if isinstance(keys, dict) and "func" in keys}
        request.account(f"the group {name}", group, _GROUP_KEYS, *terms)
        shared = {}
        if group.get("history_length") is not None:
            shared = {key: group[key] for key in ("history_length", "flatten_history_dim")}
            shared["flatten_history_dim"] &= group.get("history_order") != "time"
        if len(groups) > 1 and not shared.get("flatten_history_dim", True):
            raise InputError(f"obs_groups joins {name}, whose history is not flat, with others")
        for label, keys in terms.items():
            request.account(f"the term {label}", keys, _TERM_KEYS)
            yield label, keys | shared


def _observations(
    request: Request,
    env: Content,
    groups: list[str],
    resolver: IsaacJoints,
    mounting: Mounting,
    objects: SceneObjects,
) -> Content:
    terms, flattened = [], True
    goal: Content = {}
    for label, keys in _observed(request, env, groups):
        flattened &= keys.get("flatten_history_dim", True)
        function, params, name = (
            managers.last_name(keys["func"]),
            dict(keys.get("params") or {}),
            None,
        )
        own: Content = {"at": "centre_of_mass"} if function == "base_lin_vel" else {}
        if function.startswith(("joint_pos", "joint_vel")):
            own |= _joints(env, function, params.get("asset_cfg") or {}, resolver, objects)
        if function in PLACE_FUNCTIONS and label not in request.terms:
            name, own = place_term(request, env, objects, function, params)
            own["frame"] = mounting.frame
        elif function == "joint_pos_rel_without_wheel":
            is_leg = ~np.isin(own["joints"], resolver.chosen(params["wheel_asset_cfg"]))
            name, keys = (
                "joint_position",
                keys | {"scale": (is_leg * (keys.get("scale") or 1.0)).tolist()},
            )
        elif function == "height_scan":
            scanner = env["scene"][params["sensor_cfg"]["name"]]
            name, own = _scan(request, scanner, params.pop("offset", _SCAN_OFFSET))
        elif function == "imu_lin_acc" and label not in request.terms:
            request.note(
                "its accelerometer is taken to be at policy.base_site, and to feel gravity"
            )
        elif function == "generated_commands":
            command = env["commands"][params["command_name"]]
            ranges = command.get("ranges") or {}
            if "lin_vel_x" in ranges:
                name = "velocity_command"
            elif "roll" in ranges:
                name, goal = "pose_goal", {"reach": _reach(request, command, mounting)}
                what = "the order of a goal's quaternion"
                own["quaternion"] = request.need("--quaternion", quaternion_order(env), what)
            elif "motion_file" in command:
                name, goal = "motion_joints", {"motion": _motion(request, command, resolver)}
                own["joints"] = resolver.chosen(None)
        terms.append(managers.managed_term(request, label, function, keys, name, **own))
        if label not in request.terms:
            request.account(f"the term {label}", params, _FUNCTION_KEYS)
    if objects.bodies and goal.get("reach"):
        # Its lift task names the hand, and rewards the object's distance.
        goal["reach"]["body"] = objects.bodies[0]
    return managers.with_history(terms, flattened) | goal


def _joints(
    env: Content, function: str, entity: Content, resolver: IsaacJoints, objects: SceneObjects
) -> Content:
    """The options of a term of the robot's joints, or of another articulation's."""
    if (name := entity.get("name", resolver.asset)) == resolver.asset:
        return {"joints": resolver.chosen(entity)}
    joints = objects.joints(name, as_list(entity.get("joint_names") or ".*"))
    start = [
        value_for(joint, env["scene"][name]["init_state"]["joint_pos"], 0.0) for joint in joints
    ]
    return {"joints": joints, "offset": start if function == "joint_pos_rel" else None}


def _scan(request: Request, scanner: Content, offset: float) -> tuple[str | None, Content]:
    """Only a level grid that turns with the robot is known."""
    grid = scanner["pattern_cfg"]
    is_level = scanner.get("attach_yaw_only") or scanner.get("ray_alignment") == "yaw"
    if not (is_level and grid.get("ordering") == "xy") or any(scanner["offset"]["pos"][:2]):
        return None, {}
    request.note("its height scan is of the estimated plane, and shows no steps or obstacles")
    model, link = request.compiled, scanner["prim_path"].rpartition("/")[2]
    is_own = link in [model.body(index).name for index in range(model.nbody)]
    options = {key: grid[key] for key in ("size", "resolution")}
    return "height_scan", options | {"offset": offset, "bodies": [link] if is_own else None}


def _motion(request: Request, command: Content, resolver: IsaacJoints) -> Content:
    named, folder = Path(command["motion_file"]), request.file.absolute().parent
    return {
        "file": request.motion_file(folder / named.name, folder.parent / named.name, named),
        "joints": resolver.chosen(None),
        "anchor": request.body(command["anchor_body_name"], "anchor_body_name"),
    }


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
