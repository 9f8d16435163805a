"""unitree_rl_gym: a file under `deploy/`. Its scripts, not the file, fix the observation."""

from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.request import Content, Found, Request

_ROOT = "{LEGGED_GYM_ROOT_DIR}/"
_KEYS = (
    "policy_path kps kds default_angles ang_vel_scale dof_pos_scale dof_vel_scale action_scale",
    "cmd_scale num_actions num_obs control_dt simulation_dt control_decimation max_cmd",
    "leg_joint2motor_idx",
    # Its viewer, its topics, and the joints that it holds still.
    "xml_path simulation_duration cmd_init msg_type imu_type lowcmd_topic lowstate_topic",
    "arm_waist_joint2motor_idx arm_waist_kps arm_waist_kds arm_waist_target",
)
_SCRIPTS_PERIOD = 0.8  # s, which its scripts fix and its files omit


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return {"kps", "default_angles"} <= content.keys()


def convert(request: Request, keys: Content) -> Found:
    """As `Importer.convert`."""
    keys = {key: value for key, value in keys.items() if value is not None}
    request.account("it", keys, *_KEYS)
    if keys.get("imu_type", "pelvis") != "pelvis":
        request.note("its IMU is on the torso, and ros.imu must give the pelvis's motion")
    if any(keys.get("arm_waist_target") or ()):
        request.note("it holds the arms at arm_waist_target, and the simulator holds them at zero")
    count, listed = int(keys["num_actions"]), request.model_joints
    what = f"which {count} of the model's {len(listed)} joints the policy drives, in its order"
    joints = request.need("--joints", listed if len(listed) == count else None, what)
    terms = [
        request.term("ang_vel", "base_angular_velocity", scale=keys["ang_vel_scale"]),
        request.term("gravity", "projected_gravity"),
        request.term("cmd", "velocity_command", scale=keys["cmd_scale"]),
        request.term("dof_pos", "joint_position", scale=keys["dof_pos_scale"]),
        request.term("dof_vel", "joint_velocity", scale=keys["dof_vel_scale"]),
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
        "action": {"scale": keys["action_scale"]},
    }
    joints = request.known(joints, "--joints")
    fastest = keys.get("max_cmd")
    commands = fastest and {"lower": [-value for value in fastest], "upper": fastest}
    return Found(
        joints,
        keys["default_angles"],
        keys["kps"],
        keys["kds"],
        1 / float(period),
        policy,
        motors=keys.get("leg_joint2motor_idx"),
        limits={"velocity_command": commands},
    )


def _places(file: Path, named: str) -> list[Path]:
    inside, folders = named.removeprefix(_ROOT), file.absolute().parents
    return [folders[0] / Path(inside).name, *(folder / inside for folder in folders)][::-1]
