"""Shadow mode: showing what would be commanded, and watching what someone else commands."""

import math
from collections import deque
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import Activity
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.io.command_port import CommandPort
from sim2real_inverse.ros.nodes.node import Inbox, SuiteNode, best_effort

# Another controller's command is taken to stand this long, so that a slow one leaves no gaps.
_STANDS = 0.2


class Shadow:
    def __init__(self, node: SuiteNode, port: CommandPort, state_type: Any) -> None:
        self._state_type = state_type
        self._node, self._port, self._robot = node, port, node.robot
        self._shown = node.create_publisher(JointState, "shadow_commands", 10)
        self._inboxes: list[Inbox] = []
        self._states: deque[tuple[bytes, float]] = deque()
        self._commands: deque[tuple[bytes, float]] = deque()
        self._theirs, self._heard = np.zeros(node.robot.size), -math.inf

    def listen(self) -> None:
        """Only now, or the controller would be sent every command of its own."""
        topics = (
            (self._state_type, self._robot.config.ros.joint_states),
            (self._port.type, self._port.format.topic),
        )
        self._inboxes = self._inboxes or [
            self._node.inbox(*topic, best_effort(wire.REPLAY_DEPTH)) for topic in topics
        ]
        for inbox in self._inboxes:
            list(inbox.take())

    def tick(
        self, now: float, state: bytes, own: Array | None
    ) -> tuple[Activity, Array | None, Array | None]:
        """The activity and the command to keep, and the command that the robot really has."""
        if own is not None:
            fields = (None, None, own) if self._robot.effort_mode else (own,)
            self._shown.publish(standard.encode_joint_state(now, self._robot.joints, *fields))
        self._take_theirs(now, state)
        if now - self._heard < _STANDS:
            return Activity.OBSERVING, self._theirs, self._theirs
        return Activity.SHADOWING, self._robot.home * 0 if own is None else own, None

    def _take_theirs(self, now: float, state: bytes) -> None:
        """Only those that arrived before this state, which may have waited in a queue."""
        self._states.extend(self._inboxes[0].take())
        self._commands.extend(self._inboxes[1].take())
        arrival = math.inf
        while self._states and arrival == math.inf:
            seen, at = self._states.popleft()
            arrival = at if seen == state else math.inf
        while self._commands and self._commands[0][1] < arrival:
            try:
                command = self._port.format.decode(self._commands.popleft()[0])
            except InputError as error:
                topic = self._port.format.topic
                self._node.warn(f"ignored a message on {topic}: {error}", "shadow")
                continue
            if np.isfinite(command).all():
                self._theirs, self._heard = command, now
