"""mjlab and BeyondMimic: the metadata in the ONNX file, and mjlab's `params/` beside it."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.actuators import own_drive
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.formats.actuator_groups import ActuatorGroups
from sim2real_inverse.tools.importers.formats.agent import Agent
from sim2real_inverse.tools.importers.formats.mjlab_lift import LIFT_TERMS, Lift
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.request import Content, Found, Request

# Its files name the terms, and not their functions.
_FUNCTIONS = {"joint_pos": "joint_pos_rel", "actions": "last_action"}
_COMMANDS = {
    "twist": "velocity_command",
    "base_velocity": "velocity_command",
    "motion": "motion_joints",
}
_TRACKING_RATE = 50.0  # Hz
_FREQUENCY, _DAMPING_RATIO = 10 * math.tau, 2.0  # Of BeyondMimic's servos, rad/s.
_ACTUATOR_KEYS = (
    "joint_names_expr target_names_expr transmission_type stiffness damping effort_limit armature",
    "velocity_limit frictionloss viscous_damping",
    # Training's delays are randomisation, like its noise.
    "delay_min_lag delay_max_lag delay_hold_prob delay_update_period delay_per_env_phase",
)
_TERM_KEYS = ("scale", "clip", "history_length", "flatten_history_dim", "sensor_site")


def convert(request: Request, metadata: Content) -> Found:
    """As `Importer.convert`, from the metadata."""
    if not {"joint_names", "observation_names"} <= metadata.keys():
        raise InputError(
            f"{request.file} has no mjlab metadata; give its config file, and it as --policy"
        )
    observed = request.known(request.joints or metadata["joint_names"].split(","), "joint_names")
    stiffness, labels = (
        _values(metadata["joint_stiffness"]),
        metadata["observation_names"].split(","),
    )
    columns = {
        key: _values(metadata[f"observation_terms_{key}"])
        for key in _TERM_KEYS
        if f"observation_terms_{key}" in metadata
    }
    is_isaacs = "observation_history_lengths" in metadata
    if is_isaacs:
        columns["history_length"] = _values(metadata["observation_history_lengths"])
    elif "scale" not in columns:
        request.notes.append(
            "this mjlab recorded no scales for the terms, and its own tasks have none; if yours"
            " has, add them under policy.observations"
        )
    params, commands = (
        request.file.parent / "params",
        _COMMANDS.get(metadata.get("command_names", "")),
    )
    env = (
        read_data(params / "env.yaml") if (params / "env.yaml").is_file() and not is_isaacs else {}
    )
    joints = _driven(request, observed, len(stiffness), env)
    terms, lift = [], Lift(request, env, joints[0])
    for index, label in enumerate(labels):
        keys = {key: column[index] for key, column in columns.items()}
        own: Content = {"at": "centre_of_mass"} if is_isaacs and label == "base_lin_vel" else {}
        if label == "phase":
            keys["params"], own = _params(env, label), {"rests_below": managers.RESTING_COMMAND}
        name, function = commands if "command" in label else None, _FUNCTIONS.get(label, label)
        if label in LIFT_TERMS and label not in request.terms:
            name, own = lift.term(label, _params(env, label))
        elif label in ("joint_pos", "joint_vel"):
            own["joints"] = observed
        terms.append(managers.managed_term(request, label, function, keys, name, **own))
    flattened = not any(v in (0.0, "False") for v in columns.get("flatten_history_dim", []))
    policy = {
        "file": request.weights(request.file),
        "base_site": next(filter(None, columns.get("sensor_site", [])), None),
        **managers.with_history(terms, flattened),
        "reach": lift.reach,
        "action": {"scale": _values(metadata["action_scale"]), "clip": Agent(params).action_clip},
    }
    if anchor := metadata.get("anchor_body_name"):
        own_file = request.motion_file(request.file)
        policy["motion"] = {"file": own_file, "anchor": request.body(anchor, "anchor_body_name")}
    pose, damping = _values(metadata["default_joint_pos"]), _values(metadata["joint_damping"])
    home = [value for name, value in zip(observed, pose, strict=True) if name in joints]
    # These are the gains of the plain motors behind an actuator that runs in Python.
    is_motor = any(pair == (1, 0) for pair in zip(stiffness, damping, strict=True))
    found = Found(
        joints, home, None if is_motor else stiffness, None if is_motor else damping, None, policy
    )
    found.others = {"objects": lift.objects.tracked}
    if env:
        return _with_env(request, found, env)
    if anchor and request.policy_rate is None:
        found.rate = _TRACKING_RATE
        request.note(f"it runs at {found.rate:g} Hz, as its tracking task does; see --policy-rate")
    if is_isaacs:
        return replace(found, actuation=_beyond_mimics_rotors(request, found))
    is_limited = np.isfinite([own_drive(request.compiled, joint)[2:] for joint in joints]).all()
    if not (is_limited and any(request.of_joints("armature", joints))):
        request.note(
            "mjlab adds armature and torque limits in Python, and the model lacks them; put the"
            " run's params/env.yaml beside the ONNX file, or set them under actuation"
        )
    return found


def _driven(request: Request, observed: list[str], gains: int, env: Content) -> list[str]:
    """Of two coupled fingers, the file has gains for one."""
    joints = observed if gains == len(observed) else request.without_followers(observed)
    if env and gains != len(observed):
        groups = ActuatorGroups(_robot(env)["articulation"]["actuators"], observed).groups
        joints = [joint for joint, group in zip(observed, groups, strict=True) if group]
    if gains != len(joints):
        raise InputError(
            f"{request.file.name} has gains for {gains} of its {len(observed)} joints, and the"
            " model does not couple the others to those"
        )
    return joints


def _robot(env: Content) -> Content:
    entities = env["scene"]["entities"]
    return dict(entities["robot"] if "robot" in entities else next(iter(entities.values())))


def _params(env: Content, label: str) -> Content:
    groups = filter(None, (env.get("observations") or {}).values())
    terms = (group.get("terms", {}).get(label) for group in groups)
    return next((term.get("params") or {} for term in terms if term), {})


def _beyond_mimics_rotors(request: Request, found: Found) -> Content:
    """It derives each servo's gains from its rotor's inertia, which the file omits."""
    kp, kd = np.array(found.kp), np.array(found.kd)
    if not np.allclose(kd / kp, 2 * _DAMPING_RATIO / _FREQUENCY, rtol=0.02):
        request.note("the file omits the rotors' inertia, so the model's is used")
        return {}
    return {"armature": (kp / _FREQUENCY**2).tolist()}


def _with_env(request: Request, found: Found, env: Content) -> Found:
    robot, joints, physics = _robot(env), found.joints, env["sim"]["mujoco"]
    groups = ActuatorGroups(robot["articulation"]["actuators"], joints)
    for group in groups.groups:
        if "saturation_effort" in group or "network_file" in group:
            request.note("its motor model becomes a plain servo with a torque limit")
        else:
            request.account("an actuator", group, *_ACTUATOR_KEYS)
    if robot.get("collisions"):
        request.note(
            "training changed the model's contacts in Python, and those are left as they are"
        )
    actuation = {
        "max_effort": groups.limits("effort_limit"),
        "max_velocity": groups.limits("velocity_limit"),
        "armature": groups.over("armature", request.of_joints("armature", joints)),
        "friction": groups.over("frictionloss", request.of_joints("frictionloss", joints)),
        "damping": groups.over("viscous_damping", request.of_joints("damping", joints)),
    }
    gravity = np.array(physics.get("gravity") or request.compiled.opt.gravity)
    turn = None if request.floats(found.policy) else robot.get("init_state", {}).get("rot")
    felt = Mounting(request, joints[0]).gravity(gravity, np.array(turn)) if turn else None
    return replace(
        found,
        kp=groups.all("stiffness") or found.kp,
        kd=groups.all("damping") or found.kd,
        rate=1 / (float(physics["timestep"]) * int(env["decimation"])),
        actuation=actuation,
        limits=managers.trained_commands(env),
        others=found.others | {"gravity": felt},
    )


def _values(text: str) -> list[Any]:
    """Commas part the entries. An entry that is a list is written `a;b`, or earlier `[a, b]`."""
    flat = re.sub(r"[\[(]([^\])]*)[\])]", lambda inner: inner[1].replace(",", ";"), text)
    entries = [[_number(part) for part in entry.split(";")] for entry in flat.split(",")]
    return [entry[0] if len(entry) == 1 else entry for entry in entries]


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
