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
    isaac_descriptors,
    isaac_lab,
    mjlab,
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
}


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
        return "mjlab", mjlab.convert, dict(open_onnx(file).get_modelmeta().custom_metadata_map)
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
    raise InputError(f"{file} is in no known format: {', '.join(formats)}, or mjlab's ONNX")


def _content(request: Request, found: Found, name: str, driver: str | None) -> Content:
    joints, policy, actuation = found.joints, found.policy, {"mode": "position"} | found.actuation
    if actuation["mode"] == "position":
        kp = request.need("--kp", found.kp, "the servos' stiffness")
        kd = request.need("--kd", found.kd, "the servos' damping")
        actuation = {"mode": "position", "kp": kp, "kd": kd} | actuation
    ratings, limits = joint_limits(request, found)
    rate = request.need("--policy-rate", found.rate, "the policy's steps a second")
    floats = request.floats(policy)
    if policy["action"].get("offset") == found.home and actuation["mode"] == "position":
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
        "ros": _topics(found, floats, actuation["mode"], driver),
    }


def profile_topics(driver: str | None) -> Content:
    """The section `ros` of a driver's profile."""
    try:
        return with_profile({"driver": driver}).get("ros", {})
    except ValueError as error:
        raise InputError(f"--{error}") from None


def _topics(found: Found, floats: bool, mode: str, driver: str | None) -> Content:
    taken = profile_topics(driver).get("command", {})
    command = {"joints": motor_order(found, taken)}
    return {
        "imu": "/imu" if floats and taken.get("type") in (None, *STANDARD_COMMANDS) else None,
        "command": command
        if taken
        else {"topic": f"/forward_{mode}_controller/commands"} | command,
    }
