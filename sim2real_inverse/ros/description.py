"""Robot files whose model is the topic `/robot_description`."""

import os
import sys
import tempfile
import time
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.config import RobotConfig, load_config
from sim2real_inverse.robot.fields import is_description_topic
from sim2real_inverse.robot.model import Robot, load_robot

_PATIENCE = 10.0


def read_description(topic: str) -> str:
    """The URDF that robot_state_publisher keeps on a latched topic."""
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    try:
        from std_msgs.msg import String

        from sim2real_inverse.ros.node import latched
        from sim2real_inverse.ros.visitor import Visitor
    except ImportError:
        raise InputError(f"reading {topic} needs ROS 2; save it to a file instead") from None
    texts: list[String] = []
    deadline = time.monotonic() + _PATIENCE
    with Visitor("description_reader") as visitor:
        visitor.node.create_subscription(String, topic, texts.append, latched())
        while not texts and time.monotonic() < deadline:
            visitor.spin(0.1)
    if not texts:
        raise InputError(f"model: nothing came on {topic}; is robot_state_publisher running?")
    return str(texts[-1].data)


def load_live_robot(path: Path) -> tuple[Robot, str | None]:
    """Also returns the URDF, where that came from a topic and so is in no file."""
    config = load_config(path)
    if config.model is None or not is_description_topic(config.model):
        return load_robot(path), None
    text = read_description(str(config.model))
    return robot_from_text(config, text), text


def robot_from_text(config: RobotConfig, urdf: str) -> Robot:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "robot_description.urdf")
        file.write_text(urdf, encoding="utf-8")
        return Robot(config.changed(model=file))
