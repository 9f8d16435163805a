"""The Go2's messages and checksum, written out the long way."""

import struct

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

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
    # What follows the motors is not read.
    "LowState": _HEAD + "IMUState imu_state;MotorState[20] motor_state;uint32 rest",
}


def typestore():
    store = get_typestore(Stores.EMPTY)
    for name, fields in _FIELDS.items():
        store.register(get_types_from_msg(fields.replace(";", "\n"), f"unitree_go/msg/{name}"))
    return store


def firmware_crc(command):
    """Bit by bit, over the C struct."""
    head = (*command.head, command.level_flag, command.frame_reserve, *command.sn, *command.version)
    raw = struct.pack("4B4IH2x", *head, command.bandwidth)
    for m in command.motor_cmd:
        raw += struct.pack("B5f3I", m.mode, m.q, m.dq, m.tau, m.kp, m.kd, *m.reserve)
    tail = (command.bms_cmd.off, *command.bms_cmd.reserve, *command.wireless_remote, *command.led)
    raw += struct.pack("59BI", *tail, *command.fan, command.gpio, command.reserve)
    crc = 0xFFFFFFFF
    for (word,) in struct.iter_unpack("I", raw):
        crc ^= word
        for _ in range(32):
            crc = ((crc << 1) ^ (0x04C11DB7 * (crc >> 31))) & 0xFFFFFFFF
    return crc
