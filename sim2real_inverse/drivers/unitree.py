"""Unitree's `LowCmd` and `LowState`, as bytes: `unitree_go`'s, and the humanoids' `unitree_hg`."""

import struct
import zlib
from typing import ClassVar, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.drivers.held_motors import HeldMotors
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.standard import PadState
from sim2real_inverse.robot.calibration import EFFORT, POSITION, VELOCITY
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.ros import LOW_CMD_SLOTS

TYPES = [f"unitree_{family}/msg/Low{kind}" for family in ("go", "hg") for kind in ("Cmd", "State")]
_PREAMBLE = b"\x00\x01\x00\x00"
_KP, _KD = 3, 4  # After a motor's position, velocity and effort.
_SERVO_MODE = 1  # A motor's `mode` when it is on.
# These targets tell a `unitree_go` motor that it has none.
_NO_POSITION, _NO_VELOCITY = 2.146e9, 16000.0
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_REMOTE = struct.Struct("<2xH3f4xf")  # The buttons as bits; left x, right x, right y, and left y.


class _Layout(NamedTuple):
    """In 32-bit words. The CRC is over the firmware's C struct: a head, the motors, and a tail."""

    head: int
    motor: int
    tail: int
    # In a LowState, from the end of the preamble:
    imu_at: int
    motors_at: int
    motor_state: int
    remote_at: int


def checksum(words: Array) -> int:
    """CRC-32 from each word's top bit down, never inverted. zlib computes its mirror image."""
    mirrored = zlib.crc32(words.astype(">u4").tobytes().translate(_MIRRORED)) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_MIRRORED), "big")


class _Unitree(Driver):
    """A `LowState` has no stamp, and holds the IMU and the remote too."""

    sends_gains = True
    _layout: ClassVar[_Layout]

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.imu_type = self.imu_type if config.ros.imu else self.state_type
        at, command = self._layout, config.ros.command
        slots, self._used = (
            LOW_CMD_SLOTS[command.type],
            np.array(command.slots_of(config.main_joints)),
        )
        fields = np.array([[0], [1], [3]])
        self._state_words: Array = at.motors_at + at.motor_state * self._used + fields
        self._state_bytes = 4 * (at.motors_at + slots * at.motor_state)
        self._words = np.zeros(at.head + slots * at.motor + at.tail, "<u4")
        self._slots = self._words[at.head : -at.tail].reshape(slots, at.motor)
        self._values = self._slots[:, 1:6].view("<f4")
        self._blank()
        self._slots[self._used, 0] = _SERVO_MODE
        self._slots[: len(command.motors), 0] = [motor.mode for motor in command.motors]
        self._held = HeldMotors(config, self._used.tolist())
        self._values[[*self._used[self.rows != EFFORT], *self._held.slots], VELOCITY] = 0.0
        self._values[self._held.slots, _KD] = self._held.kd

    def _blank(self) -> None:
        """Writes what a command holds before any motor is given one."""

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        values, used, held = self._values, self._used, self._held
        values[used, self.rows], values[used, _KP], values[used, _KD] = command, *gains
        if held.slots:
            values[held.slots, POSITION], values[held.slots, _KP] = held.command(gains)
        raw, head = self._words.tobytes(), 4 * self._layout.head
        # CDR puts the first motor's mode straight after the head, where C pads.
        packed = raw[: head - 2] + raw[head : head + 2] + raw[head + 4 :]
        return _PREAMBLE + packed + struct.pack("<I", checksum(self._words))

    def read_command(self, raw: bytes) -> Array:
        words = _words(raw, 4 * len(self._words), self.command_type)[self._layout.head :]
        return words[self.rows + self._layout.motor * self._used].astype(float)

    def read_state(self, raw: bytes) -> tuple[float, Array]:
        at, words = self._layout, _words(raw, self._state_bytes, self.state_type)
        if self._held.slots:
            self._held.sense(words[at.motors_at :: at.motor_state][self._held.slots])
        return 0.0, words[self._state_words].astype(float)

    def read_imu(self, raw: bytes) -> tuple[float, Array]:
        if self.imu_type != self.state_type:
            return super().read_imu(raw)
        words = _words(raw, self._state_bytes, self.state_type)
        return 0.0, words[self._layout.imu_at :][:10].astype(float)

    def read_remote(self, raw: bytes) -> PadState:
        at = self._layout.remote_at
        words = _words(raw, 4 + 4 * at + _REMOTE.size, self.state_type)
        keys, left_x, right_x, right_y, left_y = _REMOTE.unpack_from(words[at:].tobytes())
        # Its sticks count to the right, and a `Joy`'s to the left.
        return PadState(np.array([-left_x, left_y, -right_x, right_y]), keys >> np.arange(16) & 1)


class UnitreeGo(_Unitree):
    state_type, _layout = "unitree_go/msg/LowState", _Layout(6, 9, 16, 6, 20, 12, 275)

    def _blank(self) -> None:
        self._words[0] = int.from_bytes(b"\xfe\xef\xff\x00", "little")
        self._slots[:, 0] = _SERVO_MODE
        self._values[:, :2] = _NO_POSITION, _NO_VELOCITY


class UnitreeHg(_Unitree):
    """`mode_pr` stays 0, under which ankles and waist go by pitch and roll, as in a model."""

    state_type, _layout = "unitree_hg/msg/LowState", _Layout(1, 7, 4, 4, 18, 14, 507)

    def read_state(self, raw: bytes) -> tuple[float, Array]:
        state = super().read_state(raw)
        # The robot heeds only commands that repeat its own `mode_machine`.
        self._words[0] = raw[len(_PREAMBLE) + 9] << 8
        return state


def _words(raw: bytes, least: int, kind: str) -> Array:
    if len(raw) < least or raw[:2] != _PREAMBLE[:2]:
        raise InputError(f"the message is not a little-endian {kind.replace('/msg', '')}")
    return np.frombuffer(raw, "<f4", (len(raw) - 4) // 4, 4)
