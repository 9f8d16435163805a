"""The way out to the robot, for the controller and for the guard."""

from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.commands import CommandFormat
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.ros import wire

COMMANDERS = ("inverse_dynamics", "guard")
_GAINS_EVERY = 25


def full_name(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def rival_publishers(node: Node, robot: Robot, own: list[str]) -> list[str]:
    """The nodes that publish commands, less one of each of the `own`."""
    command = robot.config.ros.command
    found = node.get_publishers_info_by_topic(command.topic)
    idle = set(command.idle_publishers)
    names = [full_name(info) for info in found if not {full_name(info), info.node_name} & idle]
    for name in set(own) & set(names):
        names.remove(name)
    return names


class CommandPort:
    def __init__(self, node: Node, robot: Robot) -> None:
        self._node, self._robot = node, robot
        self.format = form = CommandFormat(robot.config)
        self.type = wire.message_class(form.type)
        self._commands = node.create_publisher(self.type, form.topic, 1)
        topics = (robot.config.ros.command.kp_topic, robot.config.ros.command.kd_topic)
        self._gains = [node.create_publisher(Float64MultiArray, t, 1) for t in topics if t]
        usual, damping = (robot.drives.kp, robot.drives.kd), (0 * robot.home, robot.fault_damping)
        self._gain_values = (usual, damping)
        self._gain_messages = [list(map(form.encode_gains, gains)) for gains in (usual, damping)]
        self._only_damps, self._countdown = False, 0

    def send(self, stamp: float, command: Array, only_damps: bool) -> None:
        self._commands.publish(self.format.encode(stamp, command, self._gain_values[only_damps]))
        if self._gains:
            self._send_gains(only_damps)

    def _send_gains(self, only_damps: bool) -> None:
        """After the target, so that stiffness never returns on an old one."""
        self._countdown -= 1
        if only_damps != self._only_damps or self._countdown < 0:
            self._only_damps, self._countdown = only_damps, _GAINS_EVERY
            for publisher, message in zip(
                self._gains, self._gain_messages[only_damps], strict=True
            ):
                publisher.publish(message)

    def rivals(self) -> str:
        """Says who else publishes commands, if anyone does."""
        own = [f"{self._node.get_namespace()}/{name}" for name in COMMANDERS]
        names = rival_publishers(self._node, self._robot, own)
        return f"{', '.join(names)} also publishes {self.format.topic}" if names else ""

    def has_gained_rivals(self) -> bool:
        """Cheap enough to ask while commanding."""
        return self._node.count_publishers(self.format.topic) > len(COMMANDERS)
