"""Standard ROS messages, as bytes on one side and arrays on the other."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.cdr import Builder, Cursor
from sim2real_inverse.messages.layouts import Layouts
from sim2real_inverse.robot.poses import TO_XYZW
from sim2real_inverse.robot.sensor_checks import is_marked_absent

JOINT_STATE = "sensor_msgs/msg/JointState"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
JOY = "sensor_msgs/msg/Joy"
IMU = "sensor_msgs/msg/Imu"
ODOMETRY = "nav_msgs/msg/Odometry"
TWIST = "geometry_msgs/msg/Twist"
TWIST_STAMPED = "geometry_msgs/msg/TwistStamped"
POSE_STAMPED = "geometry_msgs/msg/PoseStamped"
FLOAT = "std_msgs/msg/Float64"
STRING = "std_msgs/msg/String"
TYPES = (
    JOINT_STATE,
    FLOAT_ARRAY,
    TRAJECTORY,
    IMU,
    ODOMETRY,
    TWIST,
    TWIST_STAMPED,
    POSE_STAMPED,
    FLOAT,
)
_MOST_NAMES = 1000  # Kept for error messages, from a publisher that may invent new ones.


def stamp_of(raw: bytes) -> float:
    """Of any message that begins with a header."""
    return Cursor(raw).time()


class JointStateReader:
    """Matches joints by name. A publisher's layout rarely changes, so each is parsed once."""

    def __init__(self, joints: list[str]) -> None:
        self._joints = joints
        self._layouts: Layouts[Array | None] = Layouts(self._parse)
        self.names: list[str] = []
        """All that have been seen."""

    def __call__(self, raw: bytes) -> tuple[float, Array]:
        """The stamp; and rows of position, velocity and effort, with NaN for what it lacks."""
        stamp, values, absent = self._layouts.read(raw)
        if absent is not None:
            values += absent
        return stamp, values

    def _parse(self, cursor: Cursor) -> tuple[Array, Array | None]:
        cursor.text()
        names = cursor.texts()
        self.names = list(dict.fromkeys(self.names + names))[-_MOST_NAMES:]
        columns = [names.index(joint) if joint in names else -1 for joint in self._joints]
        slots = np.full((3, len(self._joints)), -1)
        for row in slots:
            found = cursor.float_slots()
            if len(found) == len(names):
                row[:] = np.append(found, -1)[columns]
        absent = slots < 0
        return np.maximum(slots, 0), np.where(absent, np.nan, 0.0) if absent.any() else None


def encode_joint_state(
    stamp: float,
    names: list[str],
    position: Array | None = None,
    velocity: Array | None = None,
    effort: Array | None = None,
) -> bytes:
    """A field that is None is left empty."""
    builder = Builder().time(stamp).verbatim(_unnamed_frame_and(tuple(names)))
    return builder.floats(position).floats(velocity).floats(effort).done()


@lru_cache(maxsize=8)
def _unnamed_frame_and(names: tuple[str, ...]) -> bytes:
    return Builder().time(0).text("").texts(list(names)).done()[12:]


def encode_float_array(values: Array) -> bytes:
    """A flat `Float64MultiArray`."""
    return float_array_head(values.size) + values.astype("<f8", copy=False).tobytes()


@lru_cache(maxsize=64)
def float_array_head(count: int) -> bytes:
    """All of a `Float64MultiArray` that comes before its values."""
    return Builder().count(0).count(0).count(count).verbatim(bytes(4 if count else 0)).done()


def decode_float_array(raw: bytes) -> Array:
    """The values of a `Float64MultiArray`, whatever its layout."""
    return _past_array_layout(raw).floats()


def encode_byte_array(content: bytes) -> bytes:
    """A `UInt8MultiArray`."""
    return Builder().count(0).count(0).count(len(content)).verbatim(content).done()


def decode_byte_array(raw: bytes) -> bytes:
    """The content of a `UInt8MultiArray`."""
    return _past_array_layout(raw).octets()


def _past_array_layout(raw: bytes) -> Cursor:
    cursor = Cursor(raw)
    for _ in range(cursor.count()):
        cursor.text(), cursor.count(), cursor.count()
    cursor.count()
    return cursor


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
    """A `JointTrajectory`."""
    builder = Builder().time(path.stamp).text(path.frame).texts(path.joints).count(len(path.times))
    for point, time in enumerate(path.times.tolist()):
        for values in (path.positions, path.velocities, path.accelerations, path.effort):
            builder.floats(None if values is None else values[point])
        builder.time(time)
    return builder.done()


class PathReader:
    """For a stream of trajectories of one shape, such as plans, this parses only the first."""

    def __init__(self) -> None:
        self._layouts: Layouts[_PathShape] = Layouts(self._parse)

    def __call__(self, raw: bytes) -> JointPath:
        stamp, values, shape = self._layouts.read(raw)
        fields = (None if place is None else values[place] for place in shape.places)
        return JointPath(stamp, shape.frame, shape.joints, shape.times, *fields)

    def _parse(self, cursor: Cursor) -> tuple[Array, "_PathShape"]:
        frame, joints = cursor.text(), cursor.texts()
        points, times = [], []
        for _ in range(cursor.count()):
            points.append([cursor.float_slots() for _ in range(4)])
            times.append(cursor.time())
        slots: list[list[Array]] = []
        places: list[int | None] = []
        for field in range(4):
            rows = [point[field] for point in points]
            lengths = {len(row) for row in rows}
            if lengths - {0, len(joints)}:
                raise InputError(f"each point needs {len(joints)} values, one a joint")
            whole = lengths == {len(joints)}
            places.append(len(slots) if whole else None)
            slots += [rows] * whole
        return np.array(slots, dtype=int), _PathShape(frame, joints, np.array(times), places)


class _PathShape(NamedTuple):
    frame: str
    joints: list[str]
    times: Array
    places: list[int | None]


def decode_path(raw: bytes) -> JointPath:
    """One `JointTrajectory`. For a stream of them, use `PathReader`."""
    return PathReader()(raw)


def encode_imu(stamp: float, wxyz: Array, angular: Array, felt: Array | None = None) -> bytes:
    """An `Imu`. An acceleration of zeros is none."""
    values = np.zeros(37)
    values[:3], values[3], values[13:16] = wxyz[1:], wxyz[0], angular
    values[25:28] = 0.0 if felt is None else felt
    values[28] = -float(not values[25:28].any())  # The message's way to say that it has none.
    return Builder().time(stamp).text("base").fixed(values).done()


def decode_imu(raw: bytes) -> tuple[float, Array]:
    """The stamp; the wxyz orientation, angular velocity and acceleration, or zeros for none."""
    cursor = Cursor(raw)
    stamp, _, values = cursor.time(), cursor.text(), cursor.floats(37)
    imu = values[[3, 0, 1, 2, 13, 14, 15, 25, 26, 27]]
    if values[4] == -1 and is_marked_absent(values[:4], values[4]):
        imu[:4] = 0.0
    if values[28] == -1 or not math.isfinite(sum(imu[7:].tolist())):
        imu[7:] = 0.0
    return stamp, imu


def encode_pose(stamp: float, pose: Array) -> bytes:
    """A `PoseStamped` with no frame, from a position and a wxyz quaternion."""
    return Builder().time(stamp).text("").fixed(pose[TO_XYZW]).done()


def encode_odometry(stamp: float, wxyz: Array, linear: Array, angular: Array) -> bytes:
    """An `Odometry` with no position."""
    values = np.zeros(85)
    values[3:6], values[6], values[43:46], values[46:49] = wxyz[1:], wxyz[0], linear, angular
    return Builder().time(stamp).text("odom").text("base").fixed(values).done()


def decode_odometry(raw: bytes) -> tuple[float, Array]:
    """The stamp and the linear velocity."""
    cursor = Cursor(raw)
    stamp, _, _, values = cursor.time(), cursor.text(), cursor.text(), cursor.floats(85)
    return stamp, values[43:46]


class PadState(NamedTuple):
    axes: Array
    """From -1 to 1, to the left and forward."""
    buttons: Array


def decode_joy(raw: bytes) -> PadState:
    """A `Joy`, without its stamp, which its sender's clock need not share."""
    cursor = Cursor(raw).past_header()
    return PadState(cursor.words("f4").astype(float), cursor.words("i4"))
