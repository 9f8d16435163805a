"""The least that any rclpy controller can cost: the same executor and subscriptions, no work."""

from sensor_msgs.msg import JointState

from sim2real_inverse.core.plan_input import INPUTS
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class, qos_of
from sim2real_inverse.ros.nodes.inverse_dynamics import STATE_DEPTH


class Floor(SuiteNode):
    raw = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        ros, depth = self.robot.config.ros, best_effort(STATE_DEPTH)
        echo = self.create_publisher(JointState, ros.command.topic, 1).publish
        self.create_subscription(
            JointState, ros.joint_states, lambda m: echo(m), depth, raw=self.raw
        )
        for topic, newest in INPUTS:
            kind, qos = message_class(topic.type), qos_of(topic, newest)
            self.create_subscription(kind, topic.name, lambda m: None, qos, raw=self.raw)


class MessageEcho(Floor):
    """The same, with rclpy's message classes in place of bytes."""

    raw = False
