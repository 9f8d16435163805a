"""Short visits to the live graph, for verbs that are no part of a run."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.node import latched

_PATIENCE = 10.0
# DDS can drop the reply to a client that the server has only just met.
_INTRODUCTION = 0.5


@contextmanager
def _visit() -> Iterator[tuple[Any, Any]]:
    """A node and its executor. A context of their own also works inside `ros2 launch`."""
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_sim2real_visitor_{os.getpid()}", context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()


def read_latched_text(topic: str) -> str | None:
    texts: list[String] = []
    deadline = time.monotonic() + _PATIENCE
    with _visit() as (node, executor):
        node.create_subscription(String, topic, texts.append, latched())
        while not texts and time.monotonic() < deadline:
            executor.spin_once(0.1)
    return str(texts[-1].data) if texts else None


def call_service(name: str, on: bool | None) -> tuple[bool, str]:
    """A `SetBool`, or with None a `Trigger`. It is sent once, since `rollback` must not repeat."""
    with _visit() as (node, executor):
        client = node.create_client(Trigger if on is None else SetBool, name)
        if not client.wait_for_service(_PATIENCE):
            raise InputError(f"nothing serves {name}; is the suite running on this ROS_DOMAIN_ID?")
        time.sleep(_INTRODUCTION)
        call = client.call_async(Trigger.Request() if on is None else SetBool.Request(data=on))
        executor.spin_until_future_complete(call, _PATIENCE)
        if not call.done():
            raise InputError(f"{name} did not answer, and may or may not have acted")
        return call.result().success, call.result().message
