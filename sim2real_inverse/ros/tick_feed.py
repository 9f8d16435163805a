"""Passing a process's ticks on to the planner and the recorder."""

from std_msgs.msg import Float64MultiArray

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.control.tick_log import TickLog
from sim2real_inverse.messages import standard
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import SuiteNode


class TickFeed:
    def __init__(self, node: SuiteNode, log: TickLog, topic: str) -> None:
        self._log, self._published = log, log.count
        self._publisher = node.create_publisher(Float64MultiArray, topic, wire.TICKS_DEPTH)
        self._batches = Metronome(node.robot.config.required_policy.rate, node.robot.dt)

    def publish_if_due(self, time: float) -> None:
        if self._batches.due(time):
            self.publish()

    def publish(self) -> None:
        waiting, self._published = self._log.count - self._published, self._log.count
        self.publish_rows(self._log.last(waiting))

    def publish_rows(self, rows: Array) -> None:
        if len(rows):
            self._publisher.publish(standard.encode_float_array(rows))
