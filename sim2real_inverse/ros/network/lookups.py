"""Asking the live graph from another process.

A middleware's settings last as long as a process does, and this one may be a user's `ros2 launch`.
"""

import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.process import module_command


def require_ros() -> None:
    """Raises unless rclpy is installed."""
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            "this needs ROS 2, and rclpy is not installed: source your ROS 2 set-up,"
            " or install the wheels in requirements/ros-wheels.txt"
        )


def child_environment(changes: Mapping[str, str]) -> dict[str, str]:
    """For a process that runs this very copy of the package, installed or not."""
    environment = {"AMENT_PREFIX_PATH": sys.prefix, **os.environ, **changes}
    package_parent = str(Path(__file__).resolve().parents[3])
    if Path(package_parent, "package.xml").exists():
        paths = (package_parent, environment.get("PYTHONPATH"))
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment


def nodes_on_the_network() -> list[str]:
    """Their full names."""
    return _ask(True, "")


def latched_text(topic: str, network: bool) -> str | None:
    """The `String` that a topic keeps, or None if none comes."""
    return _ask(network, topic)


def _ask(network: bool, topic: str) -> Any:
    require_ros()
    command = [
        *module_command("sim2real_inverse.ros.network.queries"),
        json.dumps([network, topic]),
    ]
    query = subprocess.run(command, env=child_environment({}), capture_output=True)
    if query.returncode:
        said = query.stderr.decode(errors="replace")[-400:]
        raise InputError(f"cannot join the ROS graph: {one_line(said)}")
    return json.loads(query.stdout.splitlines()[-1])
