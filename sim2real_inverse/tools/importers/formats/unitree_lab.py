"""unitree_rl_lab: `params/deploy.yaml`, which counts joints by their place in the robot's SDK."""

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.request import Content, Found, Request

_QUADRUPED = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]
_KEYS = "joint_ids_map step_dt stiffness damping default_joint_pos commands actions observations"
_ACTION_KEYS = "clip joint_names joint_ids scale offset"
_TERM_KEYS = "params clip scale history_length"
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
        own = {"joints": _picked(joints, chosen)} if label.startswith("joint_") else {}
        terms.append(managers.managed_term(request, label, label, term, name, **own))
    driving = {
        "joints": _picked(joints, action.get("joint_ids")),
        "scale": action["scale"],
        "offset": action["offset"],
        **managers.command_bounds(action.get("clip")),
    }
    policy = managers.exported_weights(request) | managers.with_history(terms, not by_frame)
    return Found(
        joints,
        keys["default_joint_pos"],
        [keys["stiffness"][slot] for slot in slots],
        [keys["damping"][slot] for slot in slots],
        1 / float(keys["step_dt"]),
        policy | {"action": driving},
        motors=slots,
        limits={"velocity_command": _command_range(keys)},
    )


def _command_range(keys: Content) -> Content | None:
    ranges = ((keys.get("commands") or {}).get("base_velocity") or {}).get("ranges")
    if not ranges:
        return None
    axes = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
    for axis in axes:
        if not ranges[axis][0] <= ranges[axis][1]:
            raise InputError(f"the file's range of {axis}, {ranges[axis]}, is reversed")
    lower, upper = zip(*(ranges[axis] for axis in axes), strict=True)
    return {"lower": [min(v, 0) for v in lower], "upper": [max(v, 0) for v in upper]}


def _picked(joints: list[str], indices: object) -> list[str] | None:
    """A slice, which means all, is dumped as null or as a list of nulls."""
    if isinstance(indices, list) and None not in indices:
        return [joints[index] for index in indices]
    return None
