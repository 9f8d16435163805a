"""Unitree's messages and checksum, written out the long way."""

import struct

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.robot.drives import Gains
from support.benches import Bench

_HEAD = "uint8[2] head;uint8 level_flag;uint8 frame_reserve;uint32[2] sn;uint32[2] version;"
_HEAD += "uint16 bandwidth;"
_FIELDS = {
    "MotorCmd": "uint8 mode;float32 q;float32 dq;float32 tau;float32 kp;float32 kd;"
    "uint32[3] reserve",
    "BmsCmd": "uint8 off;uint8[3] reserve",
    "LowCmd": _HEAD + "MotorCmd[20] motor_cmd;BmsCmd bms_cmd;uint8[40] wireless_remote;"
    "uint8[12] led;uint8[2] fan;uint8 gpio;uint32 reserve;uint32 crc",
    "MotorState": "uint8 mode;float32 q;float32 dq;float32 ddq;float32 tau_est;float32 q_raw;"
    "float32 dq_raw;float32 ddq_raw;int8 temperature;uint32 lost;uint32[2] reserve",
    "IMUState": "float32[4] quaternion;float32[3] gyroscope;float32[3] accelerometer;"
    "float32[3] rpy;int8 temperature",
    "BmsState": "uint8 version_high;uint8 version_low;uint8 status;uint8 soc;int32 current;"
    "uint16 cycle;int8[2] bq_ntc;int8[2] mcu_ntc;uint16[15] cell_vol",
    # What follows the remote is not read.
    "LowState": _HEAD + "IMUState imu_state;MotorState[20] motor_state;BmsState bms_state;"
    "int16[4] foot_force;int16[4] foot_force_est;uint32 tick;uint8[40] wireless_remote",
}
_HG_FIELDS = {
    "MotorCmd": _FIELDS["MotorCmd"].replace("uint32[3]", "uint32"),
    "LowCmd": "uint8 mode_pr;uint8 mode_machine;MotorCmd[35] motor_cmd;uint32[4] reserve;"
    "uint32 crc",
    "MotorState": "uint8 mode;float32 q;float32 dq;float32 ddq;float32 tau_est;"
    "int16[2] temperature;float32 vol;uint32[2] sensor;uint32 motorstate;uint32[4] reserve",
    "IMUState": _FIELDS["IMUState"].replace("int8", "int16"),
    "LowState": "uint32[2] version;uint8 mode_pr;uint8 mode_machine;uint32 tick;IMUState imu_state;"
    "MotorState[35] motor_state;uint8[40] wireless_remote;uint32[4] reserve;uint32 crc",
}
_API_FIELDS = {
    "RequestIdentity": "int64 id;int64 api_id",
    "RequestLease": "int64 id",
    "RequestPolicy": "int32 priority;bool noreply",
    "RequestHeader": "RequestIdentity identity;RequestLease lease;RequestPolicy policy",
    "Request": "RequestHeader header;string parameter;uint8[] binary",
    "ResponseStatus": "int32 code",
    "ResponseHeader": "RequestIdentity identity;ResponseStatus status",
    "Response": "ResponseHeader header;string data;int8[] binary",
}
_IMU = ("orientation", "angular_velocity", "linear_acceleration")
STATE_BYTES = {"go": 1140, "hg": 2088}


def typestore():
    store = get_typestore(Stores.EMPTY)
    for package, messages in {"go": _FIELDS, "hg": _HG_FIELDS, "api": _API_FIELDS}.items():
        for name, fields in messages.items():
            store.register(
                get_types_from_msg(fields.replace(";", "\n"), f"unitree_{package}/msg/{name}")
            )
    return store


def firmware_crc(command):
    """Bit by bit, over the C struct."""
    head = (*command.head, command.level_flag, command.frame_reserve, *command.sn, *command.version)
    raw = struct.pack("4B4IH2x", *head, command.bandwidth)
    for m in command.motor_cmd:
        raw += struct.pack("B5f3I", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, *m.reserve)
    tail = (command.bms_cmd.off, *command.bms_cmd.reserve, *command.wireless_remote, *command.led)
    raw += struct.pack("59BI", *tail, *command.fan, command.gpio, command.reserve)
    return _crc(raw)


def hg_firmware_crc(command):
    raw = struct.pack("2B2x", command.mode_pr, command.mode_machine)
    for m in command.motor_cmd:
        raw += struct.pack("B5fI", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, m.reserve)
    return _crc(raw + struct.pack("4I", *command.reserve))


def _crc(raw):
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("I", raw):
        crc ^= word
        for _ in range(32):
            crc = ((crc << 1) ^ (0x04C11DB7 * (crc >> 31))) & 0xFFFFFFFF
    return crc


class HgBench(Bench):
    """A stand-in with `unitree_hg` messages between it and the session. The robot's side knows them
    by their definitions alone, and heeds only a command with its `mode_machine` and a right CRC."""

    def __init__(self, robot, gap):
        super().__init__(robot, gap)
        self._store, self._driver = typestore(), load_driver(robot.config)
        self._state = self._store.deserialize_cdr(
            b"\0\1\0\0" + bytes(STATE_BYTES["hg"]), "unitree_hg/msg/LowState"
        )
        self._state.mode_machine = 5
        # The G1's motors are numbered as its model lists them.
        self._joints = np.argsort(robot.dof_index)
        self.gains, self.is_held = robot.drives.gains, True
        """While it is held, someone keeps its pelvis where it stood."""
        self._pelvis = self.plant.data.qpos[:7].copy()

    def read(self):
        own, imu = super().read(), self._state.imu_state
        for motor, joint in zip(self._state.motor_state, self._joints, strict=False):
            motor.q, motor.dq = own["position"][joint], own["velocity"][joint]
        imu.quaternion, imu.gyroscope, imu.accelerometer = (np.float32(own[key]) for key in _IMU)
        raw = bytes(self._store.serialize_cdr(self._state, "unitree_hg/msg/LowState"))
        (q, dq, _), values = self._driver.decode_state(raw)[1], self._driver.read_imu(raw)[1]
        return dict(zip(_IMU, np.split(values, [4, 7]), strict=True), position=q, velocity=dq)

    def send(self, command, gains):
        raw = self._driver.encode_command(self.time, command, gains)
        message = self._store.deserialize_cdr(raw, "unitree_hg/msg/LowCmd")
        assert message.mode_machine == 5 and (
            len(self.commands) % 500 or message.crc == hg_firmware_crc(message)
        )
        values = np.empty((self.robot.size, 3))
        values[self._joints] = [(m.q, m.kp, m.kd) for m in message.motor_cmd if m.mode == 1]
        self.gains = Gains(*values.T[1:])
        super().send(values[:, 0], self.gains)
        if self.is_held:
            self.plant.data.qpos[:7], self.plant.data.qvel[:6] = self._pelvis, 0.0
