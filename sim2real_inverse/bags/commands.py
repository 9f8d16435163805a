"""Joint commands in the message type and order that the driver expects."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.bags.cdr import stamped_start
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.config import RobotConfig


class CommandFormat:
    def __init__(self, config: RobotConfig) -> None:
        self.topic = config.ros.command.topic
        self.type = config.ros.command.type.replace("/", "/msg/")
        self._names = config.command_joints
        self._to_driver = np.array([config.joints.index(name) for name in self._names])
        self._from_driver = np.argsort(self._to_driver)
        self._reordered = self._names != config.joints
        self._effort = config.actuation.mode == "effort"
        self._reader = messages.JointStateReader(config.joints)
        # Only the stamp and the values differ from one message to the next.
        self._head, self._tail = messages.float_array_head(len(self._names)), b""
        if self.type == messages.JOINT_STATE:
            marks = np.full(len(self._names), np.pi)
            fields = (None, None, marks) if self._effort else (marks,)
            sample = messages.encode_joint_state(0.0, self._names, *fields)
            self._head, _, self._tail = sample[len(stamped_start(0)) :].partition(marks.tobytes())

    def encode(self, stamp: float, command: Array) -> bytes:
        values = command[self._to_driver] if self._reordered else command
        if self.type == messages.FLOAT_ARRAY:
            return self._head + values.tobytes()
        return stamped_start(stamp) + self._head + values.tobytes() + self._tail

    def encode_gains(self, gains: Array) -> bytes:
        return messages.encode_float_array(gains[self._to_driver])

    def decode(self, raw: bytes) -> Array:
        """In the order of the robot's joints, with NaN for any that the message lacks."""
        if self.type == messages.JOINT_STATE:
            sample = self._reader(raw)
            return sample.effort if self._effort else sample.position
        values = messages.decode_float_array(raw)
        if len(values) != len(self._names):
            raise InputError(f"a command has {len(values)} values for {len(self._names)} joints")
        ordered: Array = values[self._from_driver]
        return ordered
