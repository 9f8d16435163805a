"""The robot's joint states, and whether they are still coming."""

from rosgraph_msgs.msg import Clock

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.control.sensing.silence import Silence
from sim2real_inverse.drivers.states import StateFormat
from sim2real_inverse.messages import standard
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import SuiteNode, best_effort
from sim2real_inverse.schema.ros import NETWORK_HINT

_LONGEST_TURN = 0.01


class StateFeed:
    def __init__(self, node: SuiteNode, false_velocities: Array | None = None) -> None:
        self._node = node
        self._ros = ros = node.robot.config.ros
        self.topic = ros.joint_states
        self.joints = JointInput(node.robot, false_velocities)
        self._format = StateFormat(node.robot.config)
        self.type = wire.message_class(self._format.type)
        self._clock = node.inbox(Clock, ros.clock_topic, best_effort(1))
        self._simulated_time: float | None = None
        self._silence = Silence(_LONGEST_TURN)
        self._last = b""
        self._ticked = False
        self.has_ticked = False
        self.is_blind = False
        """No state is fresh enough for feedback, and the robot is not merely paused."""

    def take(self, raw: bytes, arrival: float) -> bool:
        """True if a tick is due."""
        stamp, values = self._format.decode(raw)
        # A driver that has lost its robot may repeat its last message, stamp and all.
        if stamp and raw == self._last:
            return False
        self._last = raw
        if not self.joints.update(stamp, arrival, values):
            return False
        self._ticked = self.has_ticked = True
        return True

    def update(self, now: float) -> None:
        """Call on every turn of the loop."""
        self.joints.check_velocities()
        silence = self._silence.update(now, self._ticked)
        self._ticked = False
        self.is_blind = silence > 0 and silence > self.joints.stale_time and not self._is_paused()

    def problem(self, patience: float, excuse_pause: bool = True) -> str:
        """What is wrong, if no tick has come for `patience` seconds."""
        if self.has_ticked and self._silence.seconds <= max(patience, self.joints.stale_time):
            return ""
        if self._is_paused():
            return "" if excuse_pause else "/clock is paused"
        names, missing = self._format.names_seen, self.joints.missing
        if names and missing:
            absent = self._format.joint_names[self._node.robot.joints.index(missing[0])]
            return f"{self.topic} gives no position for {absent}; it names: {', '.join(names)}"
        if self.has_ticked:
            return f"no new joint states on {self.topic}"
        hint = "" if self._ros.network or self._ros.stand_in else f"; {NETWORK_HINT}"
        return f"no joint states on {self.topic}{hint}"

    def _is_paused(self) -> bool:
        """Whether the stamps are on `/clock`, and that has not moved on without them."""
        for raw, _ in self._clock.take():
            self._simulated_time = standard.stamp_of(raw)
        if self._simulated_time is None:
            return False
        ahead = self._simulated_time - (self.joints.clock.now - self.joints.clock.offset)
        is_level = abs(ahead) < self.joints.stale_time
        return is_level and self._node.count_publishers(self._ros.clock_topic) > 0
