"""Standard ROS messages, as bytes on one side and arrays on the other."""

from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags.cdr import Builder, Cursor
from sim2real_inverse.errors import InputError

JOINT_STATE = "sensor_msgs/msg/JointState"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
IMU = "sensor_msgs/msg/Imu"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"


def stamp_of(raw: bytes) -> float:
    """Of any message that begins with a header."""
    return Cursor(raw).time()


class JointSample(NamedTuple):
    """In the reader's order of joints. What the message lacks is NaN."""

    stamp: float
    position: Array
    velocity: Array
    effort: Array


class JointStateReader:
    """Matches joints by name. Names rarely change, so they are parsed only when they do."""

    def __init__(self, joints: list[str]) -> None:
        self._joints = joints
        self._absent = np.full(len(joints), np.nan)
        self._layout = b"\xff" * 4
        self.names: list[str] = []
        """As in the last message."""

    def __call__(self, raw: bytes) -> JointSample:
        cursor = Cursor(raw)
        stamp, start = cursor.time(), cursor.offset
        if not cursor.skip_if(self._layout):
            cursor.text()
            self.names = cursor.texts()
            self._layout = bytes(raw[start : cursor.offset])
            slots = {name: slot for slot, name in enumerate(self.names)}
            self._slots = np.array([slots.get(joint, -1) for joint in self._joints])
            self._complete = bool((self._slots >= 0).all())
        return JointSample(stamp, *(self._ordered(cursor.floats()) for _ in range(3)))

    def _ordered(self, values: Array) -> Array:
        if len(values) != len(self.names):
            return self._absent
        picked: Array = (values if self._complete else np.append(values, np.nan))[self._slots]
        return picked


def encode_joint_state(
    stamp: float,
    names: list[str],
    position: Array | None,
    velocity: Array | None = None,
    effort: Array | None = None,
) -> bytes:
    builder = Builder().time(stamp).text("").texts(names)
    return builder.floats(position).floats(velocity).floats(effort).done()


def encode_float_array(values: Array) -> bytes:
    return Builder().count(0).count(0).floats(values).done()


def decode_float_array(raw: bytes) -> Array:
    cursor = Cursor(raw)
    for _ in range(cursor.count()):
        cursor.text(), cursor.count(), cursor.count()
    cursor.count()
    return cursor.floats()


class JointPath(NamedTuple):
    """A `JointTrajectory`. A field is None unless every point has it."""

    stamp: float
    frame: str
    joints: list[str]
    times: Array
    positions: Array | None = None
    velocities: Array | None = None
    accelerations: Array | None = None
    effort: Array | None = None


def encode_path(path: JointPath) -> bytes:
    builder = Builder().time(path.stamp).text(path.frame).texts(path.joints).count(len(path.times))
    for point, time in enumerate(path.times.tolist()):
        for values in (path.positions, path.velocities, path.accelerations, path.effort):
            builder.floats(None if values is None else values[point])
        builder.time(time)
    return builder.done()


def decode_path(raw: bytes) -> JointPath:
    cursor = Cursor(raw)
    stamp, frame, joints = cursor.time(), cursor.text(), cursor.texts()
    points = [
        (cursor.floats(), cursor.floats(), cursor.floats(), cursor.floats(), cursor.time())
        for _ in range(cursor.count())
    ]
    columns: list[Array | None] = []
    for field in range(4):
        rows: list[Array] = [point[field] for point in points]  # type: ignore[misc]
        lengths = {len(row) for row in rows}
        if lengths - {0, len(joints)}:
            raise InputError(f"each point needs {len(joints)} values, one a joint")
        columns.append(np.array(rows, dtype=float) if lengths == {len(joints)} else None)
    return JointPath(stamp, frame, joints, np.array([point[4] for point in points]), *columns)


def encode_imu(stamp: float, wxyz: Array, angular: Array) -> bytes:
    values = np.zeros(37)
    values[:3], values[3], values[13:16] = wxyz[1:], wxyz[0], angular
    values[28] = -1.0  # The message's way to say that it has no acceleration.
    return Builder().time(stamp).text("base").fixed(values).done()


def decode_imu(raw: bytes) -> tuple[float, Array]:
    """The stamp; the wxyz orientation and angular velocity."""
    cursor = Cursor(raw)
    stamp, _, values = cursor.time(), cursor.text(), cursor.floats(37)
    return stamp, values[[3, 0, 1, 2, 13, 14, 15]]


def encode_odometry(stamp: float, wxyz: Array, linear: Array, angular: Array) -> bytes:
    values = np.zeros(85)
    values[3:6], values[6], values[43:46], values[46:49] = wxyz[1:], wxyz[0], linear, angular
    return Builder().time(stamp).text("odom").text("base").fixed(values).done()


def decode_odometry(raw: bytes) -> tuple[float, Array]:
    """The stamp and the linear velocity."""
    cursor = Cursor(raw)
    stamp, _, _, values = cursor.time(), cursor.text(), cursor.text(), cursor.floats(85)
    return stamp, values[43:46]
