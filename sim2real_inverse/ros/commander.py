"""What the two nodes that command the robot have in common."""

import gc
from collections import deque
from collections.abc import Callable
from typing import Any

from std_msgs.msg import String

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.guard.heartbeat import TAKEOVERS, TAKEOVERS_SEEN, Heartbeat
from sim2real_inverse.control.safety.safe_action import SafeAction
from sim2real_inverse.core import topics
from sim2real_inverse.drivers.loading import require_gains
from sim2real_inverse.process import quick_thread_switches
from sim2real_inverse.ros.io.rivals import COMMANDERS
from sim2real_inverse.ros.io.robot_topics import RobotTopics
from sim2real_inverse.ros.io.stop_services import stop_service_for
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import qos_of
from sim2real_inverse.run_folder.faults import FaultRecords

_BRAKING_TIME = 3.0  # s, for the hold to bring the robot to rest and for its driver to stop


class CommanderLink(RobotTopics):
    """With the latched topics that say what state the suite is in, and why."""

    def __init__(self, node: "Commander") -> None:
        super().__init__(node)
        require_gains(node.robot)
        self._replays = node.replays
        self.faults = FaultRecords(node.folder.faults, node.robot.joints, node.bus.log)
        self._shared, self._takeovers = node.heartbeat.fields, deque([0.0], maxlen=3)
        self._boards: list[Any] = []
        self.withdraw()

    def withdraw(self) -> None:
        """Takes back what was shown, which a latched topic would go on telling newcomers."""
        for board in self._boards:
            self._node.destroy_publisher(board)
        own = (topics.FAULT_REASON, topics.STATE)
        self._boards = [self._node.create_publisher(String, t.name, qos_of(t)) for t in own]

    def show(self, state: str, reason: str) -> None:
        for board, text in zip(self._boards, (reason, state), strict=True):
            board.publish(String(data=text))

    def record_fault(self, reason: str, rows: Array) -> None:
        self.faults.save(reason, rows)

    def _guard_has_sent(self) -> bool:
        self._takeovers.append(self._shared[TAKEOVERS])
        return self._takeovers[0] != self._takeovers[-1] or (
            self._shared[TAKEOVERS] != self._shared[TAKEOVERS_SEEN]
        )

    def refusal(self) -> str:
        node = self._node
        if self._replays:
            return "this is a replay, which never commands"
        # As when two networks are joined.
        if node.count_publishers(self._boards[0].topic_name) > len(COMMANDERS):
            return f"another suite's controller is in {node.get_namespace()} too; stop one of them"
        if not node.simulated:
            node.robot.config.require_stop_service()
        return "; ".join(filter(None, (part.deafness for part in self.parts)))


class Commander(SuiteNode):
    def __init__(self, name: str, as_guard: bool) -> None:
        super().__init__(name)
        self.replays = self.setting("replay", False, "The robot is a recording.")
        if self.replays:
            self.leave_the_drivers_topics()
        self.folder = self.run_folder("Pairs controller and guard, and gets faults/.")
        self.heartbeat = Heartbeat(self.folder.path, self.robot, as_guard)
        self.stop_service = None if self.replays else stop_service_for(self)
        self.link = CommanderLink(self)
        self.closing.enter_context(quick_thread_switches())
        self.closing.callback(self.heartbeat.close)
        self.closing.callback(self.link.faults.close)
        # Cycles are collected once a second instead, and never in the middle of a tick.
        gc.disable()

    def work_until_at_rest(self, condition: Callable[[], bool], safe: SafeAction) -> None:
        """For no longer than that action takes to bring the robot to rest."""
        self.work_until(condition, _BRAKING_TIME + safe.travel_time)
