"""unitree_rl_gym: a file under `deploy/`. Its scripts, not the file, fix the observation."""

from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.request import Content, Found, Request

_ROOT = "{LEGGED_GYM_ROOT_DIR}/"
_KEYS = (
    "policy_path kps kds default_angles ang_vel_scale dof_pos_scale dof_vel_scale action_scale",
    "cmd_scale num_actions num_obs control_dt simulation_dt control_decimation max_cmd",
    "leg_joint2motor_idx imu_type",
    "arm_waist_joint2motor_idx arm_waist_kps arm_waist_kds arm_waist_target",
    # Its viewer, its topics, and a flag of the H1's wire format.
    "xml_path simulation_duration cmd_init msg_type lowcmd_topic lowstate_topic weak_motor",
)
_SCRIPTS_PERIOD = 0.8  # s, which its scripts fix and its files omit


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return {"kps", "default_angles"} <= content.keys()


def convert(request: Request, keys: Content) -> Found:
    """As `Importer.convert`."""
    keys = {key: value for key, value in keys.items() if value is not None}
    request.account("it", keys, *_KEYS)
    count, motors = int(keys["num_actions"]), keys.get("leg_joint2motor_idx")
    joints, held = _joints(request, keys, count)
    own = {"joints": joints} if held else {}
    terms = [
        request.term("ang_vel", "base_angular_velocity", scale=keys["ang_vel_scale"]),
        request.term("gravity", "projected_gravity"),
        request.term("cmd", "velocity_command", scale=keys["cmd_scale"]),
        request.term("dof_pos", "joint_position", scale=keys["dof_pos_scale"], **own),
        request.term("dof_vel", "joint_velocity", scale=keys["dof_vel_scale"], **own),
        request.term("action", "last_action"),
    ]
    extra = int(keys["num_obs"]) - 9 - 3 * count
    if extra == 2:
        terms.append(request.term("phase", "gait_phase", period=_SCRIPTS_PERIOD))
        if request.phase_period is None:
            request.notes.append(
                f"the gait's period is {_SCRIPTS_PERIOD} s, as in unitree_rl_gym's scripts;"
                " if you changed it there, give --phase-period"
            )
    elif extra:
        raise InputError(
            f"{request.file.name}: num_obs is {keys['num_obs']}, and unitree_rl_gym's scripts"
            f" build {11 + 3 * count} values; list the terms in a robot file instead"
        )
    period = keys.get("control_dt") or float(keys["simulation_dt"]) * int(
        keys["control_decimation"]
    )
    policy = {
        "file": request.weights(*_places(request.file, keys["policy_path"])),
        "observations": terms,
        "action": {"scale": keys["action_scale"], **own},
    }
    fastest = keys.get("max_cmd")
    commands = fastest and {"lower": [-value for value in fastest], "upper": fastest}

    def whole(legs: str, others: str) -> list[Any]:
        return [*keys[legs], *(keys[f"arm_waist_{others}"] if held else ())]

    return Found(
        joints + held,
        whole("default_angles", "target"),
        whole("kps", "kps"),
        whole("kds", "kds"),
        1 / float(period),
        policy,
        motors=motors and whole("leg_joint2motor_idx", "joint2motor_idx"),
        limits={"velocity_command": commands},
        imu_site=_imu_link(request, keys, held),
    )


def _joints(request: Request, keys: Content, count: int) -> tuple[list[str], list[str]]:
    """Those that the policy drives, and those that are held."""
    listed, others = request.model_joints, keys.get("arm_waist_joint2motor_idx") or []
    slots, usual = [*keys.get("leg_joint2motor_idx", ()), *others], None
    if len(listed) == count:
        usual = listed
    elif slots[:count] == [*range(count)] and sorted(slots) == [*range(len(listed))]:
        # Such a robot's motors are numbered as its model lists them.
        usual = [listed[slot] for slot in slots]
    what = f"which {count} of the model's {len(listed)} joints the policy drives, in its order"
    names = request.known(request.need("--joints", usual, what), "--joints")
    if len(names) not in (count, count + len(others)):
        raise InputError(
            f"--joints names the {count} driven joints, and then any {len(others)} held"
        )
    if others and len(names) == count:
        request.note(
            "arm_waist_joint2motor_idx, arm_waist_kps, arm_waist_kds and arm_waist_target are not"
            f" used, so nothing holds those {len(others)} motors but a Unitree --driver; or give a"
            " model that has them, and name them last in --joints"
        )
    return names[:count], names[count:]


def _imu_link(request: Request, keys: Content, held: list[str]) -> str | None:
    """Its scripts take the first held joint to be the waist."""
    if keys.get("imu_type", "pelvis") == "pelvis":
        return None
    if not held:
        request.note("imu_type is torso, which this model fixes to the pelvis; hold the waist at 0")
        return None
    return str(request.compiled.body(request.compiled.joint(held[0]).bodyid[0]).name)


def _places(file: Path, named: str) -> list[Path]:
    inside, folders = named.removeprefix(_ROOT), file.absolute().parents
    return [folders[0] / Path(inside).name, *(folder / inside for folder in folders)][::-1]
