"""MuJoCo Playground: a joystick policy's ONNX file, and its `play_*_joystick.py` if that is there.

The script is parsed, and never run.
"""

import ast
import re
from pathlib import Path
from typing import Any

import mujoco

from sim2real_inverse.errors import InputError, one_line, unknown
from sim2real_inverse.tools.importers.request import Content, Found, Request

OUTPUT = "continuous_actions"
"""What its exporter calls the network's output."""
_TERMS = {
    "linvel": "base_linear_velocity",
    "gyro": "base_angular_velocity",
    "gravity": "projected_gravity",
    "command": "velocity_command",
    "get_command": "velocity_command",
    "joint_angles": "joint_position",
    "joint_velocities": "joint_velocity",
    "_last_action": "last_action",
    "phase": "gait_phase",
}
_QUADRUPED = "linvel gyro gravity joint_angles joint_velocities _last_action command"
_BIPED = "linvel gyro gravity command joint_angles joint_velocities _last_action phase"
_USUAL = {"action_scale": 0.5, "ctrl_dt": 0.02, "_gait_freq": 1.5}
_STILL = 0.01  # The command below which a gait's clock may rest.


def convert(request: Request, content: Content) -> Found:
    """As `Importer.convert`. For an ONNX file, `content` has the number of its `inputs`."""
    file, joints = request.file.absolute(), request.joints or request.model_joints
    robot = file.stem.removesuffix("_policy")
    script = file.parent.parent / f"play_{robot}_joystick.py" if content else file
    if script.is_file():
        said = _read_script(script)
    else:
        has_clock = content["inputs"] == 16 + 3 * len(joints)
        said = {"labels": (_BIPED if has_clock else _QUADRUPED).split()}
        request.note(
            f"with no {script.name}, its terms, its action's scale of 0.5 and its rate are taken to"
            " be those of Playground's joystick tasks"
        )
    said = _USUAL | said
    if "phase" in said["labels"] and "rests" not in said or said.get("is_paced"):
        request.note(f"its gait has {said['_gait_freq']:g} cycles a second; see --phase-period")
    named = said.get("network", "policy.onnx")
    places = [file] if content else [file.parent / "onnx" / named, file.parent / named]
    policy = {
        "file": request.weights(*places),
        "base_site": said.get("site") or _imu_site(request.compiled),
        "observations": [_term(request, said, label, len(joints)) for label in said["labels"]],
        "action": {"scale": said["action_scale"]},
    }
    home = _home(request, request.known(joints, "--joints"), said.get("keyframe"))
    has_own = request.kp is None and request.kd is None
    return Found(joints, home, None, None, 1 / said["ctrl_dt"], policy, has_own_servos=has_own)


def _term(request: Request, said: Content, label: str, joints: int) -> Content:
    options: Content = {}
    if label == "phase":
        options = {"period": 1 / said["_gait_freq"], "phases": [0, 0.5], "first": "cosine"}
        options |= {"rests_below": _STILL, "rests_at": 0.5} if said.get("rests") else {}
    if hidden := said.get("hidden", {}).get(label):
        options["scale"] = [0.0] * hidden + [1.0] * (joints - hidden)
    return request.term(label, _TERMS.get(label), **options)


def _read_script(path: Path) -> Content:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, RecursionError) as error:
        raise InputError(f"{path} is not Python: {one_line(error)}") from None
    text = ast.unparse(tree)
    found: dict[str, Any] = {"rests": "ph = self._phase if" in text, "is_paced": "cmd_magn" in text}
    for key in _USUAL:
        if numbers := re.findall(rf"\b{key} ?= ?(\d+\.\d+)", text):
            found[key] = float(numbers[-1])
    names = {
        "site": r"site\('(\w+)'\)",
        "keyframe": r"keyframe\('(\w+)'\)",
        "network": r"([\w.-]+\.onnx)'",
    }
    found |= {key: own[1] for key, pattern in names.items() if (own := re.search(pattern, text))}
    found["hidden"] = {name: int(n) for name, n in re.findall(r"(\w+)\[:(\d+)\] \*= 0\.0", text)}
    if not (stacked := re.search(r"obs = np\.hstack\(\[(.*)\]\)", text)):
        raise InputError(f"{path} does not stack an observation as Playground's scripts do")
    parts = (part.strip().removesuffix("()") for part in stacked[1].split(","))
    found["labels"] = [re.sub(r"^(\w+\.)+(?=\w+$)", "", part) for part in parts]
    return found


def _imu_site(model: mujoco.MjModel) -> str | None:
    """Where its sensor of the local velocity is, on the base if there are several."""
    sites = model.sensor_objid[model.sensor_type == int(mujoco.mjtSensor.mjSENS_VELOCIMETER)]
    return model.site(min(sites, key=model.site_bodyid.__getitem__)).name if len(sites) else None


def _home(request: Request, joints: list[str], keyframe: str | None) -> list[float]:
    model = request.compiled
    names = [model.key(index).name for index in range(model.nkey)]
    keyframe = keyframe or ("knees_bent" if "knees_bent" in names else "home")
    if keyframe not in names:
        raise InputError(
            f"--model should be Playground's scene: {unknown('keyframe', keyframe, names)}"
        )
    return [float(model.key(keyframe).qpos[model.joint(name).qposadr[0]]) for name in joints]
