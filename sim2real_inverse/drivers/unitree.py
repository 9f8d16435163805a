"""The Go2's `unitree_go/LowCmd` and `LowState`, as bytes."""

import struct
import zlib

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.calibration import EFFORT, VELOCITY
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.schema.robot_file import RobotConfig

LOW_CMD = "unitree_go/msg/LowCmd"
LOW_STATE = "unitree_go/msg/LowState"
_PREAMBLE = b"\x00\x01\x00\x00"
_SLOTS = 20  # Motors in each message, used or not.
# The CRC is over the firmware's C struct, in 32-bit words: a head, the motors, and a tail.
_HEAD_WORDS, _MOTOR_WORDS, _TAIL_WORDS = 6, 9, 16
_HEAD = b"\xfe\xef\xff\x00"
_SERVO_MODE = 1  # A motor's `mode` when it is on.
# These targets tell a motor that it has none.
_NO_POSITION, _NO_VELOCITY = 2.146e9, 16000.0
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
# In a LowState, counted in words from the end of the preamble.
_IMU_AT, _MOTORS_AT, _STATE_WORDS = 6, 20, 12
_STATE_BYTES = 4 + 4 * (_MOTORS_AT + _SLOTS * _STATE_WORDS)


def checksum(words: Array) -> int:
    """CRC-32 from each word's top bit down, never inverted. zlib computes its mirror image."""
    mirrored = zlib.crc32(words.astype(">u4").tobytes().translate(_MIRRORED)) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")


class UnitreeGo(Driver):
    """A `LowState` has no stamp, and holds the IMU too."""

    state_type, sends_gains = LOW_STATE, True

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.imu_type = self.imu_type if config.ros.imu else LOW_STATE
        motors = len(self.names)
        self._state_words = (
            _MOTORS_AT + _STATE_WORDS * np.arange(motors) + np.array([[0], [1], [3]])
        )
        self._words = np.zeros(_HEAD_WORDS + _SLOTS * _MOTOR_WORDS + _TAIL_WORDS, "<u4")
        self._words[0] = int.from_bytes(_HEAD, "little")
        slots = self._words[_HEAD_WORDS:-_TAIL_WORDS].reshape(_SLOTS, _MOTOR_WORDS)
        slots[:, 0] = _SERVO_MODE
        values = slots[:, 1:6].view("<f4")
        values[:, :2] = _NO_POSITION, _NO_VELOCITY
        values[:motors, VELOCITY] = np.where(self.rows == EFFORT, _NO_VELOCITY, 0.0)
        self._values, self._commands = values, (np.arange(motors), self.rows)
        self._kp, self._kd = values[:motors, 3:].T

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        self._values[self._commands], self._kp[:], self._kd[:] = command, *gains
        raw = self._words.tobytes()
        # CDR puts the first motor's mode straight after the head, where C pads.
        return (
            _PREAMBLE + raw[:22] + raw[24:26] + raw[28:] + struct.pack("<I", checksum(self._words))
        )

    def read_command(self, raw: bytes) -> Array:
        words = _words(raw, 4 * len(self._words), "LowCmd")[_HEAD_WORDS:]
        return words[self.rows + _MOTOR_WORDS * np.arange(len(self.names))].astype(float)

    def read_state(self, raw: bytes) -> tuple[float, Array]:
        return 0.0, _words(raw, _STATE_BYTES, "LowState")[self._state_words].astype(float)

    def read_imu(self, raw: bytes) -> tuple[float, Array]:
        if self.imu_type != LOW_STATE:
            return super().read_imu(raw)
        return 0.0, _words(raw, _STATE_BYTES, "LowState")[_IMU_AT : _IMU_AT + 10].astype(float)


def _words(raw: bytes, least: int, kind: str) -> Array:
    if len(raw) < least or raw[:2] != _PREAMBLE[:2]:
        raise InputError(f"the message is not a little-endian unitree_go/{kind}")
    return np.frombuffer(raw, "<f4", (len(raw) - 4) // 4, 4)
