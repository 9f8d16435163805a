"""The way out to the robot, for the controller and for the guard."""

from std_msgs.msg import Float64MultiArray

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags.commands import CommandFormat
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.node import NAMESPACE, SuiteNode

_OWN_NODES = (f"{NAMESPACE}/inverse_dynamics", f"{NAMESPACE}/guard")
_GAINS_EVERY = 25


class CommandPort:
    def __init__(self, node: SuiteNode) -> None:
        self._node, robot = node, node.robot
        self.format = form = CommandFormat(robot.config)
        self.type = wire.COMMAND_TYPES[form.type]
        self._commands = node.create_publisher(self.type, form.topic, 1)
        topics = (robot.config.ros.command.kp_topic, robot.config.ros.command.kd_topic)
        self._gains = [node.create_publisher(Float64MultiArray, t, 1) for t in topics if t]
        usual, damping = (robot.drives.kp, robot.drives.kd), (0 * robot.home, robot.fault_damping)
        self._gain_messages = [list(map(form.encode_gains, gains)) for gains in (usual, damping)]
        self._only_damps, self._countdown = False, 0

    def send(self, stamp: float, command: Array, only_damps: bool) -> None:
        self._commands.publish(self.format.encode(stamp, command))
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
        found = self._node.get_publishers_info_by_topic(self.format.topic)
        names = [f"{info.node_namespace.rstrip('/')}/{info.node_name}" for info in found]
        for own in set(_OWN_NODES) & set(names):
            names.remove(own)
        return f"{', '.join(names)} also publishes {self.format.topic}" if names else ""

    def has_gained_rivals(self) -> bool:
        """Cheap enough to ask while commanding."""
        return self._node.count_publishers(self.format.topic) > len(_OWN_NODES)
