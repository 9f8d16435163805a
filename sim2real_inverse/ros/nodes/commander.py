"""What the two nodes that command the robot have in common."""

import gc
import sys
import threading
import time

from std_msgs.msg import String

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.guard.heartbeat import Lifeline
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.ros.io.command_port import COMMANDERS, CommandPort
from sim2real_inverse.ros.io.driver_stop import DriverStop
from sim2real_inverse.ros.io.state_feed import StateFeed
from sim2real_inverse.ros.nodes.node import SuiteNode, latched
from sim2real_inverse.run_folder.faults import save_fault

# The longest that a background thread may keep the tick from Python's lock.
_SWITCH_INTERVAL = 0.0002
_SAVE_DELAY = 0.05
BLIND_PERIOD = 0.01
"""Seconds between commands when there are no states to answer."""


class StateBoard:
    """The latched topics that say what state the suite is in, and why."""

    def __init__(self, node: SuiteNode) -> None:
        self._node = node
        self._state = node.create_publisher(String, "state", latched())
        self._reason = node.create_publisher(String, "fault_reason", latched())

    def show(self, state: State, reason: str = "") -> None:
        self._reason.publish(String(data=reason))
        self._state.publish(String(data=state.value))

    def has_rivals(self) -> bool:
        """Another suite's in this very namespace, as when two networks are joined."""
        return bool(self._node.count_publishers(self._reason.topic_name) > len(COMMANDERS))

    def take_down(self) -> None:
        self._node.destroy_publisher(self._state)
        self._node.destroy_publisher(self._reason)


class Commander(SuiteNode):
    def __init__(self, name: str, as_guard: bool) -> None:
        super().__init__(name)
        self.replays = self.setting("replay", False, "The robot is a recording.")
        if self.replays:
            self.leave_the_drivers_topics()
        self._folder = self.run_folder("Pairs controller and guard, and gets faults/.")
        self.safety = self.robot.config.safety
        self.stopping_time = 3.0 + self.safety.stand_time * self.robot.floating
        """Enough to bring the robot to rest."""
        self.lifeline = Lifeline(self._folder.path, self.robot, as_guard)
        self.driver = DriverStop(self, self.simulated, not self.replays)
        self.feed = StateFeed(self, self.lifeline.false_velocities)
        self.port = CommandPort(self, self.robot)
        self.board = StateBoard(self)
        self._savers: list[threading.Thread] = []
        sys.setswitchinterval(_SWITCH_INTERVAL)
        # Cycles are collected once a second instead, and never in the middle of a tick.
        gc.disable()

    def record_fault(self, reason: str, rows: Array) -> None:
        def save() -> None:
            # The safe action goes first.
            time.sleep(_SAVE_DELAY)
            self.get_logger().error(f"fault: {reason}")
            try:
                where = save_fault(self._folder.faults, self.robot.joints, reason, rows)
                self.get_logger().info(f"saved the last seconds in {where}")
            except OSError as error:
                self.get_logger().warning(f"cannot save the last seconds: {error}")

        self._savers = [saver for saver in self._savers if saver.is_alive()]
        self._savers.append(threading.Thread(target=save, daemon=True))
        self._savers[-1].start()

    def close(self) -> None:
        for saver in self._savers:
            saver.join(3.0)
        self.lifeline.close()
        super().close()
