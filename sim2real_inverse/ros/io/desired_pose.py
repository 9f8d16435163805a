"""The plan's first pose as a `JointState`, which `robot_state_publisher` can show in RViz."""

import time

from sensor_msgs.msg import JointState

from sim2real_inverse.control.plan import Plan
from sim2real_inverse.messages import standard
from sim2real_inverse.ros.node import SuiteNode

_PERIOD = 0.03  # s: about a screen's rate


class DesiredPose:
    def __init__(self, node: SuiteNode) -> None:
        self._joints, self._sent = node.robot.joints, 0.0
        self._publisher = node.create_publisher(JointState, "desired_pose", 1)

    def show(self, plan: Plan | None) -> None:
        """Its last row, since the first is the robot's own pose. Nothing, if nobody listens."""
        if plan is not None and (now := time.time()) - self._sent >= _PERIOD:
            self._sent = now
            if self._publisher.get_subscription_count():
                pose = standard.encode_joint_state(plan.stamp, self._joints, plan.position[-1])
                self._publisher.publish(pose)
