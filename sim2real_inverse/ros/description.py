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
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions
        from std_msgs.msg import String

        from sim2real_inverse.ros.node import latched
    except ImportError:
        raise InputError(f"reading {topic} needs ROS 2; save it to a file instead") from None
    texts: list[String] = []
    # A context of its own also works inside `ros2 launch`.
    context, deadline = rclpy.Context(), time.monotonic() + _PATIENCE
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_description_reader_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    try:
        node.create_subscription(String, topic, texts.append, latched())
        executor.add_node(node)
        while not texts and time.monotonic() < deadline:
            executor.spin_once(0.1)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
    if not texts:
        raise InputError(f"model: nothing came on {topic}; is robot_state_publisher running?")
    return str(texts[-1].data)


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
