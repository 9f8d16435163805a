"""The core's messages as ROS topics."""

import importlib
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sim2real_inverse.control.sensing.even_time import even_arrivals
from sim2real_inverse.core.bus import Bus, T, Topic
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.robot.model import Robot

REPLAY_DEPTH = 400  # States that a bag's player may be ahead by, twice over.
_MAILBOX_DEPTH = 2000  # 40 s of batches, for a recorder that is short of CPU.


def best_effort(depth: int) -> QoSProfile:
    """As a subscriber, this matches any publisher."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def qos_of(topic: Topic[Any], newest: int = 0) -> QoSProfile:
    """For its publisher, or for a subscriber as in `Bus.subscribe`."""
    if topic.latched:
        return QoSProfile(depth=topic.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return best_effort(newest) if newest else QoSProfile(depth=topic.depth)


def message_class(kind: str) -> Any:
    """From a name such as `sensor_msgs/msg/JointState` or `std_srvs/srv/Trigger`."""
    package, group, name = kind.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.{group}"), name)
    except (ImportError, AttributeError):
        raise InputError(f"{kind} needs the ROS package {package}: build and source it") from None


class Inbox:
    """A subscription that is emptied on demand. Waking an executor 500 times a second costs
    several times more than the messages themselves."""

    def __init__(self, subscription: Any) -> None:
        self._subscription, self._taken_at = subscription, 0.0

    def take(self) -> Iterator[tuple[bytes, float]]:
        """Each waiting message, with the wall time at which it arrived."""
        handle, message_type = self._subscription.handle, self._subscription.msg_type
        waiting = []
        with handle:
            while (taken := handle.take_message(message_type, True)) is not None:
                waiting.append((taken[0], 1e-9 * taken[1].get("received_timestamp", 0)))
        before, self._taken_at = self._taken_at, time.time()
        guesses = even_arrivals(len(waiting), before, self._taken_at)
        return iter([(raw, at or guess) for (raw, at), guess in zip(waiting, guesses, strict=True)])

    def clear(self) -> None:
        """Drops what is waiting."""
        deque(self.take(), maxlen=0)


class NodeBus(Bus):
    def __init__(self, node: Node, robot: Robot, inbox: Callable[..., Inbox]) -> None:
        super().__init__(robot)
        self._node, self._inbox = node, inbox

    def publisher(self, topic: Topic[T]) -> Callable[[T], None]:
        publish = self._node.create_publisher(
            message_class(topic.type), topic.name, qos_of(topic)
        ).publish
        return lambda message: publish(topic.encode(message, self._robot))

    def subscribe(self, topic: Topic[T], handler: Callable[[T], None], newest: int = 0) -> None:
        def decode(raw: bytes) -> None:
            handler(topic.decode(raw, self._robot))

        self.listen(topic.type, topic.name, decode, qos_of(topic, newest))

    def listen(
        self, kind: str, name: str, handler: Callable[[bytes], None], qos: QoSProfile | int
    ) -> None:
        """To any topic. A message that raises `InputError` is dropped with a warning."""
        self._node.create_subscription(
            message_class(kind), name, self.guarded(name, handler), qos, raw=True
        )

    def mailbox(self, topic: Topic[Any]) -> Inbox:
        # Only batches are worth sending again: the rest can be told from them.
        is_batch = topic.type == standard.FLOAT_ARRAY
        qos = _MAILBOX_DEPTH if is_batch else best_effort(_MAILBOX_DEPTH)
        return self._inbox(message_class(topic.type), topic.name, qos)

    def log(self, level: int, text: str) -> None:
        # rclpy allows each line of code one level.
        if level >= logging.ERROR:
            self._node.get_logger().error(text)
        elif level >= logging.WARNING:
            self._node.get_logger().warning(text)
        else:
            self._node.get_logger().info(text)
