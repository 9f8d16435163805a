"""Joint commands in the message type, order and units that the driver expects."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers import unitree
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import stamped_start
from sim2real_inverse.robot.calibration import EFFORT, POSITION, Calibration
from sim2real_inverse.schema.robot_file import RobotConfig

Gains = tuple[Array, Array]


class CommandFormat:
    def __init__(self, config: RobotConfig) -> None:
        self.topic = config.ros.command.topic
        self.type = config.ros.command.type.replace("/", "/msg/")
        self._calibration = Calibration(config)
        self._to_driver = np.array([config.joints.index(name) for name in config.command_joints])
        self._from_driver = np.argsort(self._to_driver)
        self._names = [self._calibration.names[joint] for joint in self._to_driver]
        self._reordered = config.command_joints != config.joints
        self._row = EFFORT if config.actuation.mode == "effort" else POSITION
        self._reader = standard.JointStateReader(self._calibration.names)
        self._low_cmd = unitree.LowCmdWriter(len(self._names)) if config.ros.is_unitree else None
        # Only the stamp and the values differ from one message to the next.
        marks = np.full(len(self._names), np.pi)
        self._head, _, self._tail = self._example(marks).partition(marks.tobytes())

    def _example(self, values: Array) -> bytes:
        if self.type == standard.JOINT_STATE:
            fields = (None, None, values) if self._row == EFFORT else (values,)
            return standard.encode_joint_state(0.0, self._names, *fields)[len(stamped_start(0)) :]
        if self.type == standard.TRAJECTORY:
            # With no stamp, no delay and no velocity, the controller goes straight to the point.
            path = standard.JointPath(0.0, "", self._names, np.zeros(1), values[None])
            return standard.encode_path(path)
        return standard.encode_float_array(values)

    def encode(self, stamp: float, command: Array, gains: Gains | None = None) -> bytes:
        """Only a `LowCmd` in position mode needs the `gains`."""
        values = self._calibration.to_driver(command, self._row)
        values = values[self._to_driver] if self._reordered else values
        if self._low_cmd is not None:
            if self._row == EFFORT:
                return self._low_cmd.torques(values)
            assert gains is not None
            return self._low_cmd.positions(values, *(gain[self._to_driver] for gain in gains))
        body = self._head + values.tobytes() + self._tail
        return stamped_start(stamp) + body if self.type == standard.JOINT_STATE else body

    def encode_gains(self, gains: Array) -> bytes:
        return standard.encode_float_array(gains[self._to_driver])

    def decode(self, raw: bytes) -> Array:
        """In the model's order and units, with NaN for any joint that the message lacks."""
        return self._calibration.to_model(self._values(raw), self._row)

    def _values(self, raw: bytes) -> Array:
        if self.type == standard.JOINT_STATE:
            return self._reader(raw).values[self._row]
        if self.type == standard.TRAJECTORY:
            path = standard.decode_path(raw)
            if path.positions is None or len(path.times) != 1:
                raise InputError("only a trajectory of one position stands for a command")
            given = dict(zip(path.joints, path.positions[0], strict=True))
            return np.array([given.get(name, np.nan) for name in self._calibration.names])
        if self._low_cmd is not None:
            return unitree.decode_low_cmd(raw, len(self._names))[self._row][self._from_driver]
        values = standard.decode_float_array(raw)
        if len(values) != len(self._names):
            raise InputError(f"a command has {len(values)} values for {len(self._names)} joints")
        return values[self._from_driver]
