"""Drivers that take their commands in one of ROS's own message types."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import stamped_start
from sim2real_inverse.messages.standard import JointPath
from sim2real_inverse.robot.drives import Gains, as_fields, from_fields
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.ros import STANDARD_COMMANDS


class StandardDriver(Driver):
    """Only the stamp and the values differ from one command to the next, so the rest is kept."""

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        marks = np.pi + np.arange(len(self.names))
        self._template = bytearray(self._message(marks))
        places = [self._template.index(mark.tobytes()) for mark in marks]
        self._bytes = np.frombuffer(self._template, np.uint8)
        self._places = np.add.outer(places, np.arange(8)).ravel()

    def _message(self, command: Array) -> bytes:
        raise NotImplementedError

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        self._bytes[self._places] = np.frombuffer(command.tobytes(), np.uint8)
        return bytes(self._template)

    def encode_state(self, stamp: float, q: Array, dq: Array) -> bytes:
        """As the driver would publish it, for a stand-in."""
        position, velocity = self._calibration.to_driver(np.array([q, dq]), slice(2))
        return standard.encode_joint_state(stamp, self._calibration.names, position, velocity)

    def encode_imu(self, stamp: float, wxyz: Array, angular: Array, felt: Array | None) -> bytes:
        """Likewise."""
        is_turned = self.config.ros.imu_quaternion == "wxyz"
        return standard.encode_imu(stamp, wxyz[[3, 0, 1, 2]] if is_turned else wxyz, angular, felt)


class _ArrayDriver(StandardDriver):
    def _message(self, command: Array) -> bytes:
        return standard.encode_float_array(command)

    def read_command(self, raw: bytes) -> Array:
        values = standard.decode_float_array(raw)
        if len(values) != len(self.names):
            raise InputError(f"a command has {len(values)} values for {len(self.names)} joints")
        return values


class _JointStateDriver(StandardDriver):
    def _message(self, command: Array) -> bytes:
        fields = as_fields(command, self.rows)
        return standard.encode_joint_state(0.0, self.names, *fields)[len(stamped_start(0)) :]

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        return stamped_start(stamp) + super().write_command(stamp, command, gains)

    def read_command(self, raw: bytes) -> Array:
        return from_fields(self.states(raw)[1], self.rows)


class _TrajectoryDriver(StandardDriver):
    def _message(self, command: Array) -> bytes:
        # With no stamp, no delay and no velocity, the controller goes straight to the point.
        return standard.encode_path(JointPath(0.0, "", self.names, np.zeros(1), command[None]))

    def read_command(self, raw: bytes) -> Array:
        path = standard.decode_path(raw)
        if path.positions is None or len(path.times) != 1:
            raise InputError("only a trajectory of one position stands for a command")
        given = dict(zip(path.joints, path.positions[0], strict=True))
        return np.array([given.get(name, np.nan) for name in self.names])


def standard_driver(config: RobotConfig) -> StandardDriver:
    """For a stand-in or a bag, whatever driver the robot file names."""
    kinds = (_ArrayDriver, _JointStateDriver, _TrajectoryDriver)
    by_type = dict(zip(STANDARD_COMMANDS, kinds, strict=True))
    if (kind := config.ros.command.type) not in by_type:
        raise InputError(f"a stand-in takes no {kind}; start it with `run --sim` or `replay`")
    return by_type[kind](config)
