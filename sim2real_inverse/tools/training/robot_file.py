"""The robot file that goes with a new policy."""

import os
from pathlib import Path
from typing import Any

import yaml

from sim2real_inverse.files import write_atomically
from sim2real_inverse.schema.robot_file import RobotConfig

POLICY_FILE, ROBOT_FILE = "policy.onnx", "robot.yaml"


def write_robot_file(config: RobotConfig, folder: Path) -> None:
    """Its files are named from `folder`, since a policy is made to be shared."""
    content = _relative(yaml.safe_load(config.to_yaml()), config, folder.resolve())
    content["policy"] |= {"file": POLICY_FILE, "known_pairs": []}
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100)
    write_atomically(folder / ROBOT_FILE, text.encode())


def _relative(content: Any, config: RobotConfig, folder: Path) -> Any:
    if isinstance(content, dict):
        return {key: _relative(part, config, folder) for key, part in content.items()}
    if isinstance(content, list):
        return [_relative(part, config, folder) for part in content]
    for file in config.files:
        if isinstance(content, str) and content.startswith(str(file)):
            return os.path.relpath(file, folder) + content.removeprefix(str(file))
    return content
