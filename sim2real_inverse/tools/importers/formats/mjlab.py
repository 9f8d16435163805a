"""mjlab: the metadata in the ONNX file that it exports, and its run's `params/` beside it."""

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
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.request import Content, Found, Request

# Its files name the terms, and not their functions.
_FUNCTIONS = {"joint_pos": "joint_pos_rel", "actions": "last_action"}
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
    joints = request.known(request.joints or metadata["joint_names"].split(","), "joint_names")
    stiffness, labels = (
        _values(metadata["joint_stiffness"]),
        metadata["observation_names"].split(","),
    )
    if len(stiffness) != len(joints):
        raise InputError(
            f"{request.file.name} has gains for {len(stiffness)} of its {len(joints)} joints;"
            " joints that are measured and not driven are not supported"
        )
    columns = {
        key: _values(metadata[f"observation_terms_{key}"])
        for key in _TERM_KEYS
        if f"observation_terms_{key}" in metadata
    }
    if "scale" not in columns:
        request.notes.append(
            "this mjlab recorded no scales for the terms, and its own tasks have none; if yours"
            " has, add them under policy.observations"
        )
    is_twist = metadata.get("command_names") in ("twist", "base_velocity")
    terms = []
    for index, label in enumerate(labels):
        keys = {key: column[index] for key, column in columns.items()}
        name = "velocity_command" if is_twist and "command" in label else None
        terms.append(
            managers.managed_term(request, label, _FUNCTIONS.get(label, label), keys, name)
        )
    flattened = not any(v in (0.0, "False") for v in columns.get("flatten_history_dim", []))
    params = request.file.parent / "params"
    policy = {
        "file": request.weights(request.file),
        "base_site": next(filter(None, columns.get("sensor_site", [])), None),
        **managers.with_history(terms, flattened),
        "action": {"scale": _values(metadata["action_scale"]), "clip": Agent(params).action_clip},
    }
    home, damping = _values(metadata["default_joint_pos"]), _values(metadata["joint_damping"])
    # These are the gains of the plain motors behind an actuator that runs in Python.
    is_motor = any(pair == (1, 0) for pair in zip(stiffness, damping, strict=True))
    found = Found(
        joints, home, None if is_motor else stiffness, None if is_motor else damping, None, policy
    )
    if (params / "env.yaml").is_file():
        return _with_env(request, found, read_data(params / "env.yaml"))
    is_limited = np.isfinite([own_drive(request.compiled, joint)[2:] for joint in joints]).all()
    if not (is_limited and any(request.of_joints("armature", joints))):
        request.note(
            "mjlab adds armature and torque limits in Python, and the model lacks them; put the"
            " run's params/env.yaml beside the ONNX file, or set them under actuation"
        )
    return found


def _with_env(request: Request, found: Found, env: Content) -> Found:
    entities, joints, physics = env["scene"]["entities"], found.joints, env["sim"]["mujoco"]
    robot = entities["robot"] if "robot" in entities else next(iter(entities.values()))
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
        others={"gravity": felt},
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
