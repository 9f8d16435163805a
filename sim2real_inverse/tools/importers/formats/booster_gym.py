"""booster_gym: a file under `deploy/configs`. Its script, not the file, fixes the observation."""

from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.request import Content, Found, Request

_KEYS = {
    "common": "dt stiffness damping default_qpos torque_limit",
    "policy": "policy_path num_actions num_observations gait_frequency normalization control",
}
_SCALES = "gravity lin_vel ang_vel dof_pos dof_vel clip_actions"
_STILL = 1e-5  # The command below which its gait's clock rests.


def matches(content: Content) -> bool:
    """As `Importer.matches`."""
    return isinstance(content.get("common"), dict) and "default_qpos" in content["common"]


def convert(request: Request, content: Content) -> Found:
    """As `Importer.convert`. The legs are the last motors, and a model may have only those."""
    common, keys = content["common"], content["policy"]
    scales, control, count = keys["normalization"], keys["control"], int(keys["num_actions"])
    # `prepare` is how it stands up.
    request.account("it", content, *_KEYS, "prepare mech")
    for section, known in _KEYS.items():
        request.account(section, content[section], known)
    request.account("normalization", scales, _SCALES)
    request.account("control", control, "action_scale decimation")
    joints = request.known(request.joints or request.model_joints, "--joints")
    if len(joints) not in (count, len(common["default_qpos"])):
        raise InputError(
            f"{request.file.name} has {len(common['default_qpos'])} motors, of which {count} are"
            f" driven, and the model {len(joints)} joints; give --joints"
        )
    request.note(
        "its script ramps commands, smooths targets, and sends torques to the joints of"
        " mech.parallel_mech_indexes; as in training, none of that is done"
    )
    legs, speed = joints[-count:], scales["lin_vel"]
    clock = {"period": 1 / float(keys["gait_frequency"]), "first": "cosine", "rests_below": _STILL}
    terms = [
        request.term("gravity", "projected_gravity", scale=scales["gravity"]),
        request.term("ang_vel", "base_angular_velocity", scale=scales["ang_vel"]),
        request.term("commands", "velocity_command", scale=[speed, speed, scales["ang_vel"]]),
        request.term("gait", "gait_phase", **clock),
        request.term("dof_pos", "joint_position", scale=scales["dof_pos"], joints=legs),
        request.term("dof_vel", "joint_velocity", scale=scales["dof_vel"], joints=legs),
        request.term("actions", "last_action"),
    ]
    folder, named = request.file.absolute().parent, Path(keys["policy_path"])
    policy = {
        "file": request.weights(folder.parent / named, folder / named, folder / named.name),
        "observations": terms,
        "action": {
            "joints": legs,
            "scale": control["action_scale"],
            "clip": scales["clip_actions"],
        },
    }
    home, kp, kd, most = (
        common[key][-len(joints) :]
        for key in ("default_qpos", "stiffness", "damping", "torque_limit")
    )
    rate = 1 / (float(common["dt"]) * int(control["decimation"]))
    return Found(joints, home, kp, kd, rate, policy, actuation={"max_effort": most})
