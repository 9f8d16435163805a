"""Short queries of the live graph, for verbs that are no part of a run.

Run as a program, it answers one of `lookups`' questions.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.drivers.motion_switcher import Exchange
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.network.context import init_ros
from sim2real_inverse.ros.node_bus import message_class

_PATIENCE = 10.0  # s: three of DDS's announcements
# DDS can drop the reply to a client that the server has only just met.
_INTRODUCTION = 0.5
# Fast DDS often misses the first answers, and hears each node only at its next announcement.
_ROLL_CALL = 3.5


@contextmanager
def _temporary_node(network: bool) -> Iterator[tuple[Any, Any]]:
    """A node and its executor."""
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    init_ros(network, args=[])
    node, executor = rclpy.create_node(f"_sim2real_query_{os.getpid()}"), SingleThreadedExecutor()
    executor.add_node(node)
    try:
        yield node, executor
    finally:
        executor.shutdown()
        node.destroy_node()
        rclpy.shutdown()


def _node_names(network: bool) -> list[str]:
    with _temporary_node(network) as (node, _):
        time.sleep(_ROLL_CALL)
        return [f"{within}/{name}" for name, within in node.get_node_names_and_namespaces()]


def _latched_text(network: bool, topic: str) -> str | None:
    texts: list[String] = []
    deadline = time.monotonic() + _PATIENCE
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    with _temporary_node(network) as (node, executor):
        node.create_subscription(String, topic, texts.append, latched)
        while not texts and time.monotonic() < deadline:
            executor.spin_once(0.1)
    return str(texts[-1].data) if texts else None


def call_service(name: str, on: bool | None, network: bool) -> tuple[bool, str]:
    """A `SetBool`, or with None a `Trigger`. It is sent once, since `rollback` must not repeat."""
    with _temporary_node(network) as (node, executor):
        client = node.create_client(Trigger if on is None else SetBool, name)
        if not client.wait_for_service(_PATIENCE):
            elsewhere = "" if network else " For one on another machine, give --network."
            raise InputError(
                f"nothing serves {name}; is the suite running on this ROS_DOMAIN_ID?{elsewhere}"
            )
        time.sleep(_INTRODUCTION)
        call = client.call_async(Trigger.Request() if on is None else SetBool.Request(data=on))
        executor.spin_until_future_complete(call, _PATIENCE)
        if not call.done():
            raise InputError(f"{name} did not answer, and may or may not have acted")
        return call.result().success, call.result().message


@contextmanager
def unitree_service(within: str, name: str, network: bool) -> Iterator[Exchange]:
    """One of those that are a topic of requests and a topic of responses."""
    kinds = [message_class(f"unitree_api/msg/{kind}") for kind in ("Request", "Response")]
    with _temporary_node(network) as (node, executor):
        topic, answers = f"{within}/api/{name}", list[bytes]()
        requests = node.create_publisher(kinds[0], f"{topic}/request", 1)
        node.create_subscription(kinds[1], f"{topic}/response", answers.append, 10, raw=True)

        def exchange(request: bytes) -> Iterator[bytes]:
            requests.publish(request)
            deadline = time.monotonic() + _PATIENCE
            while time.monotonic() < deadline:
                executor.spin_once(0.1)
                while answers:
                    yield answers.pop(0)

        deadline = time.monotonic() + _PATIENCE
        while not (
            requests.get_subscription_count() and node.count_publishers(f"{topic}/response")
        ):
            if time.monotonic() > deadline:
                raise InputError(f"nothing serves {topic}; is the robot on this ROS_DOMAIN_ID?")
            time.sleep(0.1)
        time.sleep(_INTRODUCTION)
        yield exchange


if __name__ == "__main__":
    network, topic = json.loads(sys.argv[1])
    # The middleware may have printed something first.
    print("\n" + json.dumps(_latched_text(network, topic) if topic else _node_names(network)))
