"""Telling which tool wrote a file, and making a robot file's content from it."""

import re
from collections.abc import Callable
from pathlib import Path

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.plugins import load_plugin, plugin_names
from sim2real_inverse.policy.runtimes.loading import is_torchscript
from sim2real_inverse.policy.runtimes.onnx import open_onnx
from sim2real_inverse.schema.profiles import with_profile
from sim2real_inverse.schema.ros import STANDARD_COMMANDS
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.formats import (
    booster_gym,
    isaac_descriptors,
    isaac_lab,
    mjlab,
    playground,
    rl_sar,
    unitree_gym,
    unitree_lab,
)
from sim2real_inverse.tools.importers.joint_limits import joint_limits
from sim2real_inverse.tools.importers.motor_order import motor_order
from sim2real_inverse.tools.importers.request import Content, Found, Importer, Request

_YAML_FORMATS = {
    "Isaac Lab": isaac_lab,
    "Isaac Lab IO descriptors": isaac_descriptors,
    "rl_sar": rl_sar,
    "unitree_rl_gym": unitree_gym,
    "unitree_rl_lab": unitree_lab,
    "booster_gym": booster_gym,
}
_PLAYGROUND = "MuJoCo Playground"


def convert(request: Request, name: str, driver: str | None) -> tuple[str, Content]:
    """The source's format, and the content. Its paths are absolute."""
    if not request.file.is_file():
        raise InputError(f"no file at {request.file}")
    kind, read, content = _recognise(request.file)
    try:
        return kind, _content(request, read(request, content), name, driver)
    except KeyError as error:
        raise InputError(f"{request.file}: this {kind} file lacks the key {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError, ArithmeticError, re.error) as error:
        raise InputError(f"{request.file} is not as {kind} writes it: {one_line(error)}") from None


def _recognise(file: Path) -> tuple[str, Callable[[Request, Content], Found], Content]:
    if file.suffix.lower() == ".onnx":
        session = open_onnx(file)
        metadata = dict(session.get_modelmeta().custom_metadata_map)
        if session.get_outputs()[0].name == playground.OUTPUT and not metadata:
            return _PLAYGROUND, playground.convert, {"inputs": session.get_inputs()[0].shape[-1]}
        is_isaacs = "observation_history_lengths" in metadata
        return "BeyondMimic" if is_isaacs else "mjlab", mjlab.convert, metadata
    if file.suffix.lower() == ".py":
        return _PLAYGROUND, playground.convert, {}
    if is_torchscript(file):
        raise InputError(f"{file} is a network; give its config file, and it as --policy")
    content = read_data(file)
    # Other packages' come first, since such a format may be a known one with more keys.
    formats = {
        name: load_plugin("importers", name, (), Importer)() for name in plugin_names("importers")
    } | _YAML_FORMATS
    for kind, importer in formats.items():
        if importer.matches(content):
            return kind, importer.convert, content
    raise InputError(f"{file} is in no known format: {', '.join(formats)}, or ONNX with metadata")


def _content(request: Request, found: Found, name: str, driver: str | None) -> Content:
    joints, policy, actuation = found.joints, found.policy, {"mode": "position"} | found.actuation
    if actuation["mode"] != "effort" and not found.has_own_servos:
        kp = request.need("--kp", found.kp, "the servos' stiffness")
        kd = request.need("--kd", found.kd, "the servos' damping")
        actuation = {"mode": actuation["mode"], "kp": kp, "kd": kd} | actuation
    ratings, limits = joint_limits(request, found)
    rate = request.need("--policy-rate", found.rate, "the policy's steps a second")
    floats = request.floats(policy)
    if floats and (limits.get("lower") or limits.get("upper")):
        limits["clip_targets"] = False
    if motion := policy.get("motion"):
        motion["joints"] = None if motion.get("joints") == joints else motion.get("joints")
    if (
        policy["action"].get("offset") == found.home
        and actuation["mode"] == "position"
        and not policy["action"].get("relative_to")
    ):
        policy["action"]["offset"] = None
    for part in (policy["action"], *policy["observations"]):
        if part.get("joints") == joints:
            part["joints"] = None
    return {
        "name": name,
        "driver": driver,
        "model": request.model.resolve(),
        "floating_base": True if floats and not request.is_free else None,
        **found.others,
        "joints": joints,
        "home": found.home,
        "actuation": actuation | ratings,
        "limits": limits,
        "safety": {},
        "policy": {"type": "network", "file": policy["file"], "rate": rate}
        | policy
        | {"base_site": request.base_site or policy.get("base_site")},
        "ros": _topics(found, floats, actuation["mode"], driver)
        | _imu_site(request, found, driver),
    }


def profile_topics(driver: str | None) -> Content:
    """The section `ros` of a driver's profile."""
    try:
        return with_profile({"driver": driver}).get("ros", {})
    except ValueError as error:
        raise InputError(f"--{error}") from None


def _imu_site(request: Request, found: Found, driver: str | None) -> Content:
    """A model of the legs alone has the driver's torso merged into its base."""
    model, site = request.compiled, profile_topics(driver).get("imu_site")
    is_merged = site and site not in (model.body(body).name for body in range(model.nbody))
    return {"imu_site": found.imu_site or (model.body(1).name if is_merged else None)}


def _topics(found: Found, floats: bool, mode: str | list[str], driver: str | None) -> Content:
    command = taken = profile_topics(driver).get("command", {})
    if not taken:
        command = {"topic": f"/forward_{mode}_controller/commands"}
    if not taken and isinstance(mode, list):
        # No forward controller takes two kinds of command.
        command = {"topic": "/joint_commands", "type": "sensor_msgs/JointState"}
    return {
        "imu": "/imu" if floats and taken.get("type") in (None, *STANDARD_COMMANDS) else None,
        "command": ({} if taken else command) | {"joints": motor_order(found, command)},
    }
