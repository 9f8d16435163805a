"""The robot's own topics, for the nodes that command it."""

import math
import time
from collections import deque
from collections.abc import Iterator

import numpy as np
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.ros.io.parts import driver_on, part_outputs
from sim2real_inverse.ros.io.rivals import Rivals
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import REPLAY_DEPTH, Inbox, best_effort, message_class
from sim2real_inverse.schema.ros import NETWORK_HINT

_GAINS_EVERY = 25  # commands, for a driver that came late or lost one


class RobotTopics(RobotLink):
    def __init__(self, node: SuiteNode) -> None:
        self._node, self._ros = node, node.robot.config.ros
        self.driver = driver = driver_on(node)
        self.parts = part_outputs(node)
        self.source, command = self._ros.joint_states, self._ros.command
        self.state_type, self._type = map(message_class, (driver.state_type, driver.command_type))
        self._commands = node.create_publisher(self._type, command.topic, 1)
        topics = filter(None, (command.kp_topic, command.kd_topic))
        self._gain_topics = [node.create_publisher(Float64MultiArray, name, 1) for name in topics]
        self.sends_gains = driver.sends_gains or bool(self._gain_topics)
        self._gains: Gains | None = None
        self._countdown = 0
        self.sent_at = 0.0
        """When the last command left, by `time.perf_counter`."""
        self._clock = node.inbox(Clock, self._ros.clock_topic, best_effort(1))
        self._simulated_time: float | None = None
        self._watched: list[tuple[Inbox, deque[tuple[bytes, float]]]] = []
        self._newest = b""
        self._rivals = Rivals(node, self._guard_has_sent)

    def decode(self, raw: bytes) -> tuple[float, Array]:
        """The joint state that is to be answered next."""
        self._newest = raw
        return self.driver.decode_state(raw)

    def states(self, inbox: Inbox) -> Iterator[tuple[float, Array, float]]:
        """Those that wait in an inbox, as `JointFeed.take` takes them."""
        for raw, arrival in inbox.take():
            try:
                yield *self.decode(raw), arrival
            except InputError as error:
                self._node.bus.warn(f"ignored a message on {self.source}: {error}", "states")

    def send(self, stamp: float, command: Array, gains: Gains) -> None:
        self._commands.publish(raw := self.driver.encode_command(stamp, command, gains))
        self.sent_at, self._countdown = time.perf_counter(), self._countdown - 1
        for part in self.parts:
            part.send(stamp, command, gains)
        self._rivals.sent(raw)
        # After the target, so that stiffness never returns on an old one.
        if self._gain_topics and (gains is not self._gains or self._countdown < 0):
            self._gains, self._countdown = gains, _GAINS_EVERY
            for topic, values in zip(self._gain_topics, self.driver.in_order(gains), strict=True):
                topic.publish(standard.encode_float_array(values))

    def rivals(self, quickly: bool = False) -> str:
        return self._rivals.found(quickly)

    def _guard_has_sent(self) -> bool:
        """Since the look before last. Its commands cannot be told from a rival's."""
        return False

    def explain_silence(self, missing: list[str], has_ticked: bool) -> str:
        if missing and (names := self.driver.states.names):
            absent = self.driver.names[self.driver.config.command_joints.index(missing[0])]
            for topic, joints in self.driver.config.state_topics.items():
                if missing[0] in joints and topic != self.source:
                    return f"{topic} gives no new position for {absent}"
            return f"{self.source} gives no position for {absent}; it names: {', '.join(names)}"
        if has_ticked:
            return f"no new joint states on {self.source}"
        hint = "" if self._ros.network or self._ros.stand_in else f"; {NETWORK_HINT}"
        return f"no joint states on {self.source}{hint}"

    def is_paused(self, stamp: float, within: float) -> bool:
        for raw, _ in self._clock.take():
            self._simulated_time = standard.stamp_of(raw)
        is_level = self._simulated_time is not None and abs(self._simulated_time - stamp) < within
        return is_level and self._node.count_publishers(self._ros.clock_topic) > 0

    def watch_others(self) -> None:
        """Only now, or the controller would be sent every command of its own."""
        topics = ((self.state_type, self.source), (self._type, self._ros.command.topic))
        self._watched = self._watched or [
            (self._node.inbox(*topic, best_effort(REPLAY_DEPTH)), deque()) for topic in topics
        ]
        for inbox, _ in self._watched:
            inbox.clear()

    def others_command(self) -> Array | None:
        """Only one that arrived before the newest state, which may have waited in a queue."""
        for inbox, waiting in self._watched:
            waiting.extend(inbox.take())
        (_, states), (_, commands) = self._watched
        arrival, theirs = math.inf, None
        while states and arrival == math.inf:
            seen, at = states.popleft()
            arrival = at if seen == self._newest else math.inf
        while commands and commands[0][1] < arrival:
            try:
                command = self.driver.decode_command(commands.popleft()[0])
                theirs = command if np.isfinite(command).all() else theirs
            except InputError as error:
                topic = self._ros.command.topic
                self._node.bus.warn(f"ignored a message on {topic}: {error}", "shadow")
        return theirs
