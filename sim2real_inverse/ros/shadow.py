"""Shadow mode: showing what would be commanded, and watching what someone else commands."""

import math
import time

import numpy as np
from sensor_msgs.msg import JointState

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.control.tick_log import Activity
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.command_port import CommandPort
from sim2real_inverse.ros.node import Inbox, SuiteNode, best_effort

# Another controller's command is taken to stand this long, so that a slow one leaves no gaps.
_STANDS = 0.2


class Shadow:
    def __init__(self, node: SuiteNode, port: CommandPort) -> None:
        self._node, self._port, self._robot = node, port, node.robot
        self._shown = node.create_publisher(JointState, "shadow_commands", 10)
        self._inbox: Inbox | None = None
        self._theirs, self._heard = np.zeros(node.robot.size), -math.inf

    def listen(self) -> None:
        """Only now, or the controller would be sent every command of its own."""
        if self._inbox is None:
            self._inbox = self._node.inbox(self._port.type, self._port.format.topic, best_effort(1))
        list(self._inbox.take())

    def tick(self, now: float, own: Array | None) -> tuple[Activity, Array | None, Array | None]:
        """The activity and the command to keep, and the command that the robot really has."""
        if own is not None:
            fields = (None, None, own) if self._robot.effort_mode else (own,)
            self._shown.publish(messages.encode_joint_state(now, self._robot.joints, *fields))
        self._take_theirs()
        if time.monotonic() - self._heard < _STANDS:
            return Activity.OBSERVING, self._theirs, self._theirs
        return Activity.SHADOWING, self._robot.home * 0 if own is None else own, None

    def _take_theirs(self) -> None:
        assert self._inbox is not None
        try:
            for raw, _ in self._inbox.take():
                command = self._port.format.decode(raw)
                if np.isfinite(command).all():
                    self._theirs, self._heard = command, time.monotonic()
        except InputError as error:
            self._node.warn(f"ignored a message on {self._port.format.topic}: {error}", "shadow")
