"""Robot files whose model is the topic `/robot_description`."""

import tempfile
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.config import RobotConfig, load_config
from sim2real_inverse.robot.fields import is_description_topic
from sim2real_inverse.robot.model import Robot, load_robot


def read_description(topic: str) -> str:
    """The URDF that robot_state_publisher keeps on a latched topic."""
    try:
        from sim2real_inverse.ros.visits import read_latched_text
    except ImportError:
        raise InputError(f"reading {topic} needs ROS 2; save it to a file instead") from None
    if (urdf := read_latched_text(topic)) is None:
        raise InputError(f"model: nothing came on {topic}; is robot_state_publisher running?")
    return urdf


def load_live_robot(path: Path) -> tuple[Robot, str | None]:
    """Also returns the URDF, where that came from a topic and so is in no file."""
    config = load_config(path)
    if config.model is None or not is_description_topic(config.model):
        return load_robot(path), None
    text = read_description(str(config.model))
    return _robot_from_text(config, text), text


def _robot_from_text(config: RobotConfig, urdf: str) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "robot_description.urdf")
        file.write_text(urdf, encoding="utf-8")
        return Robot(config.changed(model=file))
