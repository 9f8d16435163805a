"""Reading a robot's topics from a rosbag2 bag."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.bags.commands import CommandFormat
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.robot.model import Robot


@dataclass(frozen=True)
class Stream:
    """One topic's messages, a row each. Times are in seconds; a missing stamp is zero."""

    logged: Array
    stamped: Array
    values: Array


def read_streams(path: Path, robot: Robot) -> dict[str, Stream]:
    """`joint_states` (positions, then velocities) and `command`; for a floating base also `imu`
    and `odometry`."""
    if not path.exists():
        raise InputError(f"no bag at {path}")
    joint_reader = messages.JointStateReader(robot.joints)
    wanted = _wanted_topics(robot, joint_reader)
    rows: dict[str, list[tuple[float, float, Array]]] = {key: [] for key in wanted}
    try:
        with Reader(path) as bag:
            keys: dict[int, str] = {}
            for key, (topic, message_type, _) in wanted.items():
                found = [
                    c for c in bag.connections if (c.topic, c.msgtype) == (topic, message_type)
                ]
                if not any(connection.msgcount for connection in found):
                    held = ", ".join(f"{c.topic} ({c.msgtype})" for c in bag.connections)
                    raise InputError(
                        f"no {message_type} on {topic}, which ros.{key} names;"
                        f" the bag holds: {held or 'nothing'}"
                    )
                keys |= {connection.id: key for connection in found}
            for connection, logged, raw in bag.messages(
                [c for c in bag.connections if c.id in keys]
            ):
                key = keys[connection.id]
                rows[key].append((1e-9 * logged, *wanted[key][2](raw)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # A damaged bag fails anywhere in the storage libraries.
        raise InputError(f"{path} is not a readable rosbag2 bag: {one_line(error)}") from None
    if not all(rows.values()):
        raise InputError(f"{path}: the bag's metadata lists messages that its files do not hold")
    streams = {key: Stream(*map(np.array, zip(*rows[key], strict=True))) for key in rows}
    for key in ("joint_states", "command"):
        absent = np.isnan(streams[key].values[:, : robot.size]).all(axis=0)
        if absent.any():
            raise InputError(
                f"{path}: {wanted[key][0]} has no values for {robot.joints[int(absent.argmax())]};"
                f" the bag's joints are: {', '.join(joint_reader.names)}"
            )
    return streams


def _wanted_topics(
    robot: Robot, joint_reader: messages.JointStateReader
) -> dict[str, tuple[str, str, Callable[[bytes], tuple[float, Array]]]]:
    ros, commands = robot.config.ros, CommandFormat(robot.config)

    def joint_state(raw: bytes) -> tuple[float, Array]:
        sample = joint_reader(raw)
        return sample.stamp, np.concatenate([sample.position, sample.velocity])

    def command(raw: bytes) -> tuple[float, Array]:
        stamped = commands.type == messages.JOINT_STATE
        return messages.stamp_of(raw) if stamped else 0.0, commands.decode(raw)

    wanted: dict[str, tuple[str, str, Callable[[bytes], tuple[float, Array]]]] = {
        "joint_states": (ros.joint_states, messages.JOINT_STATE, joint_state),
        "command": (commands.topic, commands.type, command),
    }
    if robot.floating:
        imu, odometry = ros.base_topics()
        wanted["imu"] = (imu, messages.IMU, messages.decode_imu)
        wanted["odometry"] = (odometry, messages.ODOMETRY, messages.decode_odometry)
    return wanted
