"""unitree_rl_lab: `params/deploy.yaml`, which counts joints by their place in the robot's SDK."""

import re

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.request import Content, Found, Request

_QUADRUPED = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]
_KEYS = "joint_ids_map step_dt stiffness damping default_joint_pos commands actions observations"
_ACTION_KEYS = "clip joint_names joint_ids scale offset"
_TERM_KEYS = "params clip scale history_length"
_FUNCTION_KEYS = "asset_cfg command_name period"
_TABLE_RATE = 30.0  # Frames a second, of the retargeted motions that it is trained on.
_G1_LEG = ("hip_pitch", "hip_roll", "hip_yaw", "knee", "ankle_pitch", "ankle_roll")
_G1_ARM = ("shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow")
_G1_WRIST = ("wrist_roll", "wrist_pitch", "wrist_yaw")
_G1 = [
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _G1_LEG),
    *(f"waist_{part}_joint" for part in ("yaw", "roll", "pitch")),
    *(f"{side}_{part}_joint" for side in ("left", "right") for part in _G1_ARM + _G1_WRIST),
]


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return "joint_ids_map" in content


def convert(request: Request, keys: Content) -> Found:
    """As `Importer.convert`."""
    slots = keys["joint_ids_map"]
    fitting = (o for o in (_QUADRUPED, _G1) if set(o) <= set(request.model_joints))
    usual = next((order for order in fitting if len(order) == len(keys["stiffness"])), None)
    names = request.need("--joints", usual, "the joints' names in the order of the robot's SDK")
    if len(names) <= max(slots):
        raise InputError(f"--joints names {len(names)} slots, and the file uses {max(slots) + 1}")
    joints = request.known([names[slot] for slot in slots], "--joints")
    if list(keys["actions"]) != ["JointPositionAction"]:
        raise InputError(f"{request.file.name}: only a single JointPositionAction can be imported")
    action = keys["actions"]["JointPositionAction"]
    request.account("it", keys, _KEYS)
    request.account("its action", action, _ACTION_KEYS)
    observations = dict(keys["observations"])
    by_frame = observations.pop("use_gym_history", False)
    if observations.pop("scale_first", False):
        raise InputError(f"{request.file.name}: scale_first is not supported; clips come first")
    terms = []
    for label, term in observations.items():
        request.account(f"the term {label}", term, _TERM_KEYS)
        name = "velocity_command" if label.endswith("velocity_commands") else None
        chosen = ((term.get("params") or {}).get("asset_cfg") or {}).get("joint_ids")
        own: Content = {"joints": _picked(joints, chosen)} if label.startswith("joint_") else {}
        if label == "gait_phase" and _is_mjlabs(request, joints):
            own = {"rests_below": managers.RESTING_COMMAND}
            request.note("its gait's clock rests at small commands, as in unitree_rl_mjlab")
        if label not in request.terms:
            request.account(f"the term {label}", term.get("params") or {}, _FUNCTION_KEYS)
        terms.append(managers.managed_term(request, label, label, term, name, **own))
    driving = {
        "joints": _picked(joints, action.get("joint_ids")),
        "scale": action["scale"],
        "offset": action["offset"],
        **managers.command_bounds(action.get("clip")),
    }
    policy = managers.exported_weights(request) | managers.with_history(terms, not by_frame)
    if "motion_command" in observations:
        policy["motion"] = _motion(request, names)
    return Found(
        joints,
        keys["default_joint_pos"],
        [keys["stiffness"][slot] for slot in slots],
        [keys["damping"][slot] for slot in slots],
        1 / float(keys["step_dt"]),
        policy | {"action": driving},
        motors=slots,
        limits=managers.trained_commands(keys),
    )


def _is_mjlabs(request: Request, joints: list[str]) -> bool:
    """unitree_rl_mjlab writes the same file. Its joints go limb by limb, and Isaac Lab's go level
    by level."""
    model = request.compiled
    first, second = (int(model.joint(name).dofadr[0]) for name in joints[:2])
    return bool(model.dof_parentid[second] == first)


def _motion(request: Request, in_sdk: list[str]) -> Content:
    """Its program names the file, which is kept beside this one. A table is in the SDK's order."""
    beside = sorted(request.file.absolute().parent.glob("*"))
    files = [path for path in beside if path.suffix.lower() in (".npz", ".csv")]
    file = request.motion_file(*(files if len(files) == 1 else ()))
    motion = {"file": file, "anchor": request.body("torso_link", "the motion's anchor")}
    if file.suffix.lower() == ".npz":
        return motion
    named = re.search(r"(\d+)hz", file.name, re.IGNORECASE)
    rate = float(named[1]) if named else _TABLE_RATE
    request.note(f"{file.name} is played at {rate:g} frames a second; see policy.motion.rate")
    return motion | {"joints": in_sdk, "rate": rate}


def _picked(joints: list[str], indices: object) -> list[str] | None:
    """A slice, which means all, is dumped as null or as a list of nulls."""
    if isinstance(indices, list) and None not in indices:
        return [joints[index] for index in indices]
    return None
