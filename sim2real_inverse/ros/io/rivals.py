"""Other programs that could command the robot."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.ros.io.traffic import DEPTH, Traffic
from sim2real_inverse.ros.network.context import DISCOVERY_TIME
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class

COMMANDERS = ("inverse_dynamics", "guard")
# A publisher is announced before its node is, and outlasts one that has just ended.
UNNAMED = "_NODE_NAMESPACE_UNKNOWN_/_NODE_NAME_UNKNOWN_"


def full_name(endpoint: Any) -> str:
    """Of the node that has this publisher or subscription."""
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def rival_publishers(node: SuiteNode, topic: str, own: list[str]) -> list[str]:
    """The nodes that publish commands on a topic, less one of each of the `own`."""
    command = node.robot.config.ros.command
    found = node.get_publishers_info_by_topic(topic)
    idle = set(command.idle_publishers)
    names = [full_name(info) for info in found if not {full_name(info), info.node_name} & idle]
    for name in set(own) & set(names):
        names.remove(name)
    return names


def traffic_on_commands(node: SuiteNode) -> Traffic:
    """Listens to the command topic from now on."""
    config = node.robot.config
    kind = message_class(load_driver(config).command_type)
    return Traffic(node.inbox(kind, config.ros.command.topic, best_effort(DEPTH)), node.bus.now)


def foreign_traffic(topic: str) -> str:
    """What to say of it."""
    return (
        f"another program is sending on {topic}; on a Unitree robot, `release` turns sport mode off"
    )


class Newcomers:
    """A publisher with no name may be an idle one that is starting or ending."""

    def __init__(self) -> None:
        self._since = math.inf

    def left_out_of(self, names: list[str], now: float) -> list[str]:
        """Until there has been time to learn their names."""
        self._since = min(self._since, now) if UNNAMED in names else math.inf
        is_overdue = now - self._since > DISCOVERY_TIME
        return [name for name in names if is_overdue or name != UNNAMED]


class Rivals:
    """As a node that commands the robot sees them."""

    def __init__(self, node: SuiteNode, guard_has_sent: Callable[[], bool]) -> None:
        self._node, self._ros = node, node.robot.config.ros
        self._guard_has_sent = guard_has_sent
        self._traffic: Traffic | None = None
        self._newcomers: dict[str, Newcomers] = defaultdict(Newcomers)

    def sent(self, raw: bytes) -> None:
        """A command of our own."""
        if self._traffic is not None:
            self._traffic.sent(raw)

    def found(self, quickly: bool) -> str:
        """What to say of them, or nothing. `quickly` is for the watch on a running robot."""
        node, command = self._node, self._ros.command
        if command.idle_publishers:
            self._traffic = self._traffic or traffic_on_commands(node)
            if self._traffic.is_foreign(self._guard_has_sent()):
                return foreign_traffic(command.topic)
        own = [f"{node.get_namespace()}/{name}" for name in COMMANDERS]
        for topic in (command.topic, *(part.topic for part in self._ros.parts)):
            is_crowded = not quickly or node.count_publishers(topic) > len(COMMANDERS)
            names = rival_publishers(node, topic, own) if is_crowded else []
            if quickly and command.idle_publishers:
                names = self._newcomers[topic].left_out_of(names, node.bus.now())
            if names:
                return f"{', '.join(names)} also publishes {topic}"
        return ""
