"""The least that any rclpy controller can cost: the same executor and subscriptions, no work."""

from sensor_msgs.msg import JointState

from sim2real_inverse.ros.guidance import TOPICS
from sim2real_inverse.ros.nodes.inverse_dynamics import STATE_DEPTH
from sim2real_inverse.ros.nodes.node import SuiteNode, best_effort


class Floor(SuiteNode):
    raw = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        ros, depth = self.robot.config.ros, best_effort(STATE_DEPTH)
        echo = self.create_publisher(JointState, ros.command.topic, 1).publish
        self.create_subscription(
            JointState, ros.joint_states, lambda m: echo(m), depth, raw=self.raw
        )
        for kind, topic, qos in TOPICS:
            self.create_subscription(kind, topic, lambda m: None, qos, raw=self.raw)


class MessageEcho(Floor):
    """The same, with rclpy's message classes in place of bytes."""

    raw = False
