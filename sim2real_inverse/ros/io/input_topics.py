"""The topics of the robot file's `inputs`, of any message type."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from rclpy.serialization import deserialize_message

from sim2real_inverse.core.inputs import Observed, checked
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class
from sim2real_inverse.schema.ros import placed_under

_NOT_VALUES = ("header", "layout")


class InputTopics:
    """Only the newest message is decoded, once a plan, however fast its sensor is."""

    def __init__(self, node: SuiteNode) -> None:
        self._bus, self._inputs = node.bus, node.robot.config.inputs
        self._robot, self._inboxes = node.robot, {}
        for name, own in self._inputs.items():
            if own.topic is None:
                raise InputError(f"inputs.{name}: the nodes need its topic")
            package, *_, kind = own.type.split("/")
            message_type = message_class(f"{package}/msg/{kind}")
            try:
                _part(message_type(), own.field)
            except AttributeError:
                raise InputError(f"inputs.{name}: {own.type} has no field {own.field}") from None
            topic = placed_under(node.robot.config.ros.stand_in, own.topic)
            self._inboxes[name] = message_type, node.inbox(message_type, topic, best_effort(1))

    def take(self) -> Iterator[Observed]:
        """What has come since the last call."""
        for name, (message_type, inbox) in self._inboxes.items():
            for raw, _ in inbox.take():
                message, own = deserialize_message(raw, message_type), self._inputs[name]
                stamp = getattr(getattr(message, "header", None), "stamp", None)
                time = 0.0 if stamp is None else stamp.sec + 1e-9 * stamp.nanosec
                try:
                    yield checked(self._robot, name, _numbers(_part(message, own.field)), time)
                except InputError as error:
                    self._bus.warn(f"ignored a message on {own.topic}: {error}", name)


def _part(message: Any, field: str) -> Any:
    return attrgetter(field)(message) if field else message


def _numbers(value: Any) -> list[float]:
    if hasattr(value, "get_fields_and_field_types"):
        fields = (key for key in value.get_fields_and_field_types() if key not in _NOT_VALUES)
        value = [getattr(value, key) for key in fields]
    if isinstance(value, (str, bytes)):
        return []
    if hasattr(value, "__len__"):
        return [number for part in value for number in _numbers(part)]
    return [float(value)]
