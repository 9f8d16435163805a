"""Isaac Lab: the physics of the robot in a scene."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.fields import as_list
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.actuator_groups import ActuatorGroups
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.request import Content, Request

_PLAIN_ACTUATORS = ("ImplicitActuator", "IdealPDActuator")
_EFFORTS = ("effort_limit", "effort_limit_sim", "actuator_effort_limit", "joint_effort_limit")
_SPEEDS = tuple(key.replace("effort", "velocity") for key in _EFFORTS)
_ACTUATOR_KEYS = (
    *_EFFORTS,
    *_SPEEDS,
    "class_type joint_names_expr stiffness damping armature",
    "friction dynamic_friction viscous_friction",
)
_UPRIGHT = {(1, 0, 0, 0): "wxyz", (0, 0, 0, 1): "xyzw"}
_EARTH = (0.0, 0.0, -9.81)


def read_actuation(
    request: Request, groups: ActuatorGroups, joints: list[str], modes: list[str]
) -> Content:
    """Keys of `actuation`, but for a servo's gains."""
    for group in filter(None, groups.groups):
        kind = managers.last_name(group["class_type"])
        if kind in _PLAIN_ACTUATORS:
            request.account(f"an {kind}", group, *_ACTUATOR_KEYS)
        else:
            request.note(f"its {kind} becomes a plain servo with a torque limit")
    damping = groups.over("viscous_friction", own := request.of_joints("damping", joints))
    mode = modes[0] if len(set(modes)) == 1 else modes
    pulls = zip(modes, groups.each("stiffness"), strict=True)
    if any(own == "velocity" and stiffness for own, stiffness in pulls):
        request.refuse("stiffness", "a joint under a velocity action has stiffness, a spring")
    if "effort" in modes and mode != "effort":
        raise InputError(f"{request.file.name}: a torque action beside others cannot be imported")
    if mode == "effort":
        if any(groups.each("stiffness")):
            request.refuse(
                "stiffness",
                "the actuators' stiffness and damping pulled towards zero beside the policy's"
                " torque. A Python policy can add that pull",
            )
        if any(added := [value or 0.0 for value in groups.each("damping")]):
            damping = np.add(damping or own, added).tolist()
    if any(held := groups.each("friction")) and held != groups.each("dynamic_friction"):
        request.note(
            "the actuators' `friction` holds only a joint at rest, or before Isaac Sim 5 is a"
            " share of its load, and is left out; actuation.friction is dry friction in Nm"
        )
    return {
        "mode": mode,
        "max_effort": groups.limits(*_EFFORTS),
        "max_velocity": groups.limits(*_SPEEDS),
        "armature": groups.over("armature", request.of_joints("armature", joints)),
        "friction": groups.over("dynamic_friction", request.of_joints("frictionloss", joints)),
        "damping": damping,
    }


def read_gravity(
    request: Request, env: Content, asset: Content, mounting: Mounting | None, has_objects: bool
) -> list[float] | None:
    """As the robot felt it, where that is not the model's. A floating base has no `mounting`."""
    spawn = asset.get("spawn") or {}
    for key in ("mass_props", "fixed_tendons_props", "spatial_tendons_props"):
        if any(v for entry in _entries(spawn, key) for k, v in entry.items() if k != "func"):
            request.refuse(key, f"{key} changed the robot in training. Put that into the model")
    if not np.allclose(spawn.get("scale") or 1, 1):
        request.refuse("scale", "the robot was scaled in training. Scale the model likewise")
    if any(entry.get("disable_gravity") for entry in _entries(spawn, "rigid_props")):
        if not has_objects:
            return [0.0, 0.0, 0.0]
        if not request.compiled.body_gravcomp.any():
            request.refuse(
                "disable_gravity",
                'in training only the objects had weight. Give the robot gravcomp="1" in the model',
            )
    gravity = np.array(env["sim"].get("gravity") or _EARTH, float)
    if mounting is None:
        return None if np.allclose(gravity, _EARTH, atol=0.01) else gravity.tolist()
    rot = np.array(asset["init_state"].get("rot") or (1, 0, 0, 0), float)
    choices = {
        "wxyz": mounting.gravity(gravity, rot),
        "xyzw": mounting.gravity(gravity, np.roll(rot, 1)),
    }
    if choices["wxyz"] == choices["xyzw"]:
        return choices["wxyz"]
    order = quaternion_order(env) or _UPRIGHT.get(tuple(rot))
    return choices[request.need("--quaternion", order, "the order of init_state.rot")]


def quaternion_order(env: Content) -> str | None:
    """Isaac Lab 3 changed it. The assets that stand unturned show which this file has."""
    states = (asset.get("init_state") for asset in env["scene"].values() if isinstance(asset, dict))
    orders = [_UPRIGHT.get(tuple(state.get("rot") or ())) for state in states if state]
    votes = {order: orders.count(order) for order in _UPRIGHT.values()}
    most, least = sorted(votes, key=votes.__getitem__, reverse=True)
    # One asset may be turned by half a turn, which reads as unturned in the other order.
    return most if votes[most] > votes[least] + 1 else None


def _entries(spawn: Content, key: str) -> Iterator[Content]:
    """Isaac Lab 3 has a list where there was one."""
    return filter(None, as_list(spawn.get(key) or []))
