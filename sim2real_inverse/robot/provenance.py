"""What a stored result was made from, as plain JSON, and how two such records differ.

Values are read from the compiled model, so a new colour, comment, camera or folder changes none.
"""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.robot.description.gravcomp import CARRIER, gravcomp_of
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.robot_file import RobotConfig

Record = dict[str, Any]

# Far above what another release of MuJoCo or another CPU changes, and below any edit that matters.
_TOLERANCE, _ROUNDING = 1e-4, 1e-9
_LONGEST_SHOWN = 100  # Characters of a value, so that an error stays one line.
# How ONNX names a file of weights: a key, and a string after its length. The onnx package takes too
# long to import in the controller.
_WEIGHTS_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


@lru_cache(maxsize=2)
def mechanics(robot: Robot) -> Record:
    """What a twin is stored as a difference from, or takes over as it is."""
    model, data = robot.model, mujoco.MjData(robot.model)
    mujoco.mj_kinematics(model, data)
    origin = data.xanchor[0]
    record = {key: getattr(model.opt, key) for key in ("gravity", "viscosity", "density", "wind")}
    for key in ("stiffness", "damping", "frictionloss", "armature"):
        values = np.ravel(getattr(model, f"tendon_{key}"))
        record[f"{key} of the tendons"] = values[values != 0]
    record["equality constraints"] = model.eq_data[model.eq_active0 != 0]
    for flag in ("gravity", "spring", "damper", "frictionloss", "equality"):
        bit = int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}"))
        record[f"flag {flag}"] = not model.opt.disableflags & bit
    for body in np.flatnonzero(model.body_mass * model.body_weldid).tolist():
        name, axes = robot.body_name(body), data.ximat[body].reshape(3, 3)
        if name.startswith(CARRIER):
            continue
        record[f"mass of {name}"] = model.body_mass[body]
        record[f"centre of mass of {name}"] = data.xipos[body] - origin
        record[f"inertia of {name}"] = axes * model.body_inertia[body] @ axes.T
        record[f"gravcomp of {name}"] = gravcomp_of(model, body)
    for name, at in zip(robot.joints, robot.qpos_index, strict=True):
        joint = model.joint(name).id
        stiffness = model.jnt_stiffness[joint]
        record[f"place of {name}"] = data.xanchor[joint] - origin
        record[f"axis of {name}"] = data.xaxis[joint]
        record[f"ref of {name}"] = model.qpos0[at]
        record[f"spring of {name}"] = [stiffness, stiffness * model.qpos_spring[at]]
    return _plain(record)


def joint_losses(robot: Robot) -> Record:
    """What a fitted twin has values of its own for."""
    parts = {"friction": "frictionloss", "damping": "damping", "armature": "armature"}
    return _plain(
        {
            f"{word} of {name}": getattr(robot.model, f"dof_{key}")[dof]
            for word, key in parts.items()
            for name, dof in zip(robot.joints, robot.dof_index, strict=True)
        }
    )


def gains(robot: Robot) -> Record:
    """Of the servos."""
    return {"kp": robot.drives.kp.tolist(), "kd": robot.drives.kd.tolist()}


def physics(robot: Robot) -> Record:
    """All that decides how the simulator answers a command."""
    model = robot.model
    record = {"timestep": model.opt.timestep, "range of the joints": model.jnt_range}
    if robot.has_contacts:
        touching = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
        for key in ("type", "size", "pos", "friction", "solref", "solimp"):
            values = robot.shapes.get(key, getattr(model, f"geom_{key}"))
            record[f"{key} of the colliding geoms"] = values[touching]
    compensated = {"gravity_compensated": robot.config.actuation.gravity_compensated}
    return gains(robot) | compensated | mechanics(robot) | joint_losses(robot) | _plain(record)


def command_limits(robot: Robot) -> Record:
    """The ranges of torques and of commands."""
    ranges = {
        "torque range": robot.drives.torque_range,
        "command range": np.array(robot.limits.command_range),
    }
    return _plain({name: np.clip(ends, -1e10, 1e10) for name, ends in ranges.items()})


def network_bytes(file: Path) -> bytes:
    """With any weights that an ONNX file keeps in files beside it."""
    content = file.read_bytes()
    names = {content[m.end() : m.end() + ord(m[1])] for m in _WEIGHTS_FILE.finditer(content)}
    others = (file.parent / os.fsdecode(name) for name in sorted(names))
    return content + b"".join(other.read_bytes() for other in others if other.is_file())


def policy_digest(config: RobotConfig) -> str:
    """Of the network and the Python files that the robot file names."""
    files = config.changed(model=None, scans=[]).files
    return hashlib.sha256(b"".join(map(network_bytes, files))).hexdigest()


def portable(described: Any) -> Any:
    """A section of the robot file as JSON, with its Python files named without their folders.
    Keys that are not set are left out, since a later release has more of them."""
    if isinstance(described, list):
        return [portable(part) for part in described]
    if not isinstance(described, dict):
        return described
    return {
        key: re.sub(r".*/", "", part) if key == "entry" and part else portable(part)
        for key, part in described.items()
        if part is not None
    }


def first_difference(then: Any, now: Any, name: str = "") -> str:
    """Such as "mass of tool was 0.8, and is now 1.8", or nothing where the two agree."""
    if isinstance(then, dict) and isinstance(now, dict):
        names = ((key, f"{name}: {key}" if name else key) for key in then | now)
        found = (first_difference(then.get(key), now.get(key), own) for key, own in names)
        return next(filter(None, found), "")
    if then == now or _are_close(then, now):
        return ""
    shown = ["absent" if value is None else str(value) for value in (then, now)]
    if max(map(len, shown)) > _LONGEST_SHOWN:
        return f"{name} has changed"
    return f"{name} was {shown[0]}, and is now {shown[1]}"


def _are_close(then: Any, now: Any) -> bool:
    try:
        first, second = np.array([then, now], dtype=float)
    except (TypeError, ValueError):
        return False
    return bool(np.abs(first - second).max() <= _TOLERANCE * np.abs(first).max() + _ROUNDING)


def _plain(record: Record) -> Record:
    lists = {key: [float(f"{v:.7g}") for v in np.ravel(part)] for key, part in record.items()}
    return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}
