"""rl_sar: a policy's `config.yaml`, over the robot's `base.yaml` in a folder above."""

from itertools import pairwise

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.request import Content, Found, Request

_TERMS = {
    "lin_vel": ("base_linear_velocity", "lin_vel_scale"),
    "ang_vel": ("base_angular_velocity", "ang_vel_scale"),
    "ang_vel_body": ("base_angular_velocity", "ang_vel_scale"),
    "gravity_vec": ("projected_gravity", None),
    "commands": ("velocity_command", "commands_scale"),
    "dof_pos": ("joint_position", "dof_pos_scale"),
    "dof_vel": ("joint_velocity", "dof_vel_scale"),
    "actions": ("last_action", None),
    "whole_body_tracking/motion_command": ("motion_joints", None),
    "whole_body_tracking/motion_anchor_ori_b": ("motion_anchor_orientation", None),
    "RoboMimic_Deploy/phase": ("progress", None),
}
_KEYS = (
    "model_name observations observations_history observations_history_priority clip_obs dt",
    "clip_actions_lower clip_actions_upper rl_kp rl_kd action_scale torque_limits decimation",
    "default_dof_pos joint_names joint_mapping lin_vel_scale ang_vel_scale dof_pos_scale",
    "dof_vel_scale commands_scale wheel_indices motion_file waist_joint_indices",
    # Sizes that the network checks, the gains that it stands up with, and its ROS controllers.
    "num_observations num_of_dofs fixed_kp fixed_kd joint_controller_names",
)
_MOTION_SECONDS = 18.0  # Of a policy that sees only its progress, which its files omit.
_LAYOUTS = {"time": "by_frame", "term": "by_term"}


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return len(content) == 1 and all(
        isinstance(keys, dict) and "num_of_dofs" in keys for keys in content.values()
    )


def convert(request: Request, content: Content) -> Found:
    """As `Importer.convert`."""
    (keys,), folder = content.values(), request.file.absolute().parent
    if "observations" not in keys:
        raise InputError(f"{request.file} describes no policy; give that policy's config.yaml")
    bases = (place / "base.yaml" for place in (folder, *folder.parents[:2]))
    if base := next((path for path in bases if path.is_file()), None):
        keys = next(iter(read_data(base).values())) | keys
    what = "the joints' names in the robot's order, and no base.yaml is above it"
    names = request.need("--joints", keys.get("joint_names"), what)
    motors = [int(index) for index in keys["joint_mapping"]]
    if outside := [index for index in motors if index not in range(len(names))]:
        raise InputError(f"joint_mapping has {outside[0]}, and the motors are {', '.join(names)}")
    names = request.matched(names, "joint_names") if len(names) == len(motors) else names
    joints = request.known([names[index] for index in motors], "joint_names")
    wheels = np.isin(range(len(joints)), keys.get("wheel_indices") or [])
    terms = [_term(request, keys, label, wheels) for label in keys["observations"]]
    request.account("it", keys, *_KEYS)
    action = {"scale": keys["action_scale"]}
    action |= {end: keys.get(f"clip_actions_{end}") or None for end in ("lower", "upper")}
    policy = {
        "file": request.weights(folder / keys["model_name"]),
        "observations": terms,
        "history": _history(keys),
        "observation_clip": keys["clip_obs"],
        "action": action,
        "motion": _motion(request, keys, names) if keys.get("motion_file") else None,
    }
    has_rate = "dt" in keys and "decimation" in keys
    return Found(
        joints,
        keys["default_dof_pos"],
        keys["rl_kp"],
        keys["rl_kd"],
        1 / (float(keys["dt"]) * int(keys["decimation"])) if has_rate else None,
        policy,
        motors=motors,
        actuation={"mode": np.where(wheels, "velocity", "position").tolist()}
        if wheels.any()
        else {},
        limits={"effort": keys.get("torque_limits")},
    )


def _term(request: Request, keys: Content, label: str, wheels: Array) -> Content:
    name, key = _TERMS.get(label, (None, None))
    options: Content = {"scale": key and keys[key]}
    if name == "joint_position":
        options["scale"] = np.where(wheels, 0.0, options["scale"]).tolist()
    if name == "progress" and request.phase_period is None:
        options["period"] = _MOTION_SECONDS
        request.note(
            f"the motion lasts {_MOTION_SECONDS:g} s, as in rl_sar's program; if you changed it"
            " there, give --phase-period"
        )
    return request.term(label, name, **options)


def _motion(request: Request, keys: Content, names: list[str]) -> Content:
    """It is played at the policy's rate, and its anchor is what the waist carries."""
    model, waist = request.compiled, keys.get("waist_joint_indices")
    return {
        "file": request.motion_file(request.file.absolute().parent / keys["motion_file"]),
        "joints": names,
        "anchor": model.body(model.joint(names[waist[-1]]).bodyid[0]).name if waist else None,
    }


def _history(keys: Content) -> Content | None:
    """Its frames are listed by age, where 0 is the newest."""
    ages = keys.get("observations_history") or [0]
    if ages == [0]:
        return None
    steps = {later - earlier for earlier, later in pairwise(ages)}
    if len(steps) != 1 or min(ages) != 0:
        raise InputError(f"observations_history {ages} is uneven; use a Python policy for it")
    (step,), priority = steps, keys.get("observations_history_priority", "time")
    if priority not in _LAYOUTS:
        raise unknown("observations_history_priority", priority, _LAYOUTS)
    return {
        "length": len(ages),
        "order": "newest_first" if step > 0 else "oldest_first",
        "layout": _LAYOUTS[priority],
        "stride": abs(step) if abs(step) > 1 else None,
        "start": "zeros",
    }
