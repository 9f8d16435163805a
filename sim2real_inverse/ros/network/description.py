"""Robot files whose model is the topic `/robot_description`."""

import tempfile
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.ros.network.lookups import latched_text
from sim2real_inverse.schema.fields import is_description_topic
from sim2real_inverse.schema.robot_file import RobotConfig, load_config
from sim2real_inverse.schema.ros import NETWORK_HINT


def read_description(topic: str, network: bool) -> str:
    """The URDF that robot_state_publisher keeps on a latched topic."""
    if (urdf := latched_text(topic, network)) is None:
        hint = "" if network else f" Or, {NETWORK_HINT}."
        raise InputError(f"model: nothing came on {topic}; is robot_state_publisher running?{hint}")
    return urdf


def load_live_robot(path: Path) -> tuple[Robot, str | None]:
    """Also returns the URDF, where that came from a topic and so is in no file."""
    config = load_config(path)
    if config.model is None or not is_description_topic(config.model):
        return load_robot(path), None
    text = read_description(str(config.model), config.ros.network)
    return _robot_from_text(config, text), text


def _robot_from_text(config: RobotConfig, urdf: str) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "robot_description.urdf")
        file.write_text(urdf, encoding="utf-8")
        return Robot(config.changed(model=file))
