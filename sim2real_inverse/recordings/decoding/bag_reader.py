"""Reading a robot's signals from a bag."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rosbags.interfaces import Nodetype

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers import unitree
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.decoding.definitions import (
    Definitions,
    definitions_for,
    load_msg_files,
)
from sim2real_inverse.recordings.decoding.extract import extract, stamps_of
from sim2real_inverse.recordings.storage.files import scan_bag
from sim2real_inverse.recordings.storage.scan import Scan, Topic
from sim2real_inverse.recordings.streams import (
    ACCELERATION,
    BASE_SIGNALS,
    COMMAND,
    GAINS_TOPIC,
    OBJECTS_TOPIC,
    OPTIONAL,
    ORIENTATION,
    POSITION,
    TERMS_TOPIC,
    TOUCHING,
    VELOCITY,
    Log,
    StreamBuilder,
    signals_of,
)
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.sensor_checks import is_marked_absent
from sim2real_inverse.schema.log import LogConfig, SignalConfig
from sim2real_inverse.schema.ros import LOW_CMD_SLOTS

_ARRAYS = (standard.FLOAT_ARRAY, "std_msgs/msg/Float32MultiArray", "std_msgs/msg/Float64")
_BASE_FIELDS = {
    ("orientation", standard.IMU): "orientation",
    ("orientation", standard.ODOMETRY): "pose.pose.orientation",
    ("angular_velocity", standard.IMU): "angular_velocity",
    ("angular_velocity", standard.ODOMETRY): "twist.twist.angular",
    (ACCELERATION, standard.IMU): "linear_acceleration",
    ("linear_velocity", standard.ODOMETRY): "twist.twist.linear",
}
_UNITREE_FIELDS = {
    "orientation": "imu_state.quaternion",
    "angular_velocity": "imu_state.gyroscope",
    ACCELERATION: "imu_state.accelerometer",
}
_LONGEST_SETPOINT = 0.5  # s to reach a point, beyond which the way there is what was commanded
_ABSENCE = [*(f"orientation.{part}" for part in "xyzw"), "orientation_covariance[0]"]


class _MappingError(Exception):
    """Unlike an `InputError`, this is not taken for the fault of one storage file."""


class _Signal:
    def __init__(self, key: str, robot: Robot, log: LogConfig) -> None:
        ros, self._labels = robot.config.ros, signals_of(robot)[key]
        self._key, self._config = key, _for_bags(getattr(log, key))
        usual: dict[str, Sequence[str | None]] = {
            POSITION: [ros.joint_states],
            VELOCITY: _for_bags(log.position).topic or [ros.joint_states],
            COMMAND: [ros.command.topic],
            "linear_velocity": [ros.odometry],
            ACCELERATION: _for_bags(log.orientation).topic or [ros.imu],
        }
        self.topics = [
            own or ros.imu_topic for own in self._config.topic or usual.get(key, [ros.imu])
        ]
        self.is_optional = key in OPTIONAL and self._config == SignalConfig()
        rows = robot.drives.rows if key == COMMAND else np.full(robot.size, int(key == VELOCITY))
        self._rows = dict(zip(robot.joints, rows.tolist(), strict=True))
        self._used = sorted(set(self._rows.values()))
        """Of position, velocity and effort. Modes that differ by joint use several."""
        in_slots = key == COMMAND or not (ros.is_standard or key in BASE_SIGNALS)
        self._order = robot.config.command_joints if in_slots else self._labels
        if in_slots and ros.command.type in LOW_CMD_SLOTS and len(self.topics) == 1:
            joints = dict(zip(ros.command.slots_of(self._order), self._order, strict=True))
            self._order = [joints.get(slot, f"motor {slot}") for slot in range(max(joints) + 1)]
        self._order = self._config.joints or self._order
        if len(self.topics) not in (1, len(self._order)):
            raise InputError(
                f"log.{key}.topic has {len(self.topics)} topics; give one, or one each for"
                f" {', '.join(self._order)}"
            )
        self._turned = key == "orientation" and ros.imu_quaternion == "wxyz"
        self._renamed: dict[str, str] = {}
        units = self._config
        if key not in BASE_SIGNALS and not (units.topic or units.field):
            # These are the driver's own messages, so they count as it does.
            driver = Calibration(robot.config)
            self._renamed = dict.fromkeys(robot.joints, "")
            self._renamed |= dict(zip(driver.names, robot.joints, strict=True))
            row = rows, np.arange(robot.size)
            if (units.scale, units.offset) == ([1.0], [0.0]):
                own = {"scale": driver.scale[row].tolist(), "offset": driver.offset[row].tolist()}
                units = units.model_copy(update=own)
        self.builder = StreamBuilder(key, self._labels, units, ", ".join(self.topics))
        self.names: dict[str, None] = {}

    def take(self, topic: Topic, known: Definitions, logged: Array, contents: list[bytes]) -> None:
        fields, naming = self._fields(topic)
        if not fields:
            return
        values = np.full((len(logged), len(self._labels)), np.nan)
        kept = np.zeros(len(logged), dtype=bool)
        dropped, whole = self.builder.dropped, 0
        is_imus = (self._key, topic.type) == (ORIENTATION, standard.IMU) and not self._config.field
        order = self._order
        if len(self.topics) > 1:
            order = [order[self.topics.index(_full_name(topic))]]
        if (self._key, topic.type) == (COMMAND, standard.TRAJECTORY) and not self._config.field:
            _check_setpoints(topic, known, logged, contents)
        is_guess = not (naming or self._config.joints or self._key in BASE_SIGNALS)
        naming = _naming_field(topic, known) if is_guess else naming
        for group in extract(topic, known, contents, fields, [naming] if naming else []):
            given, whole = np.hstack(group.values), whole + len(group.rows)
            is_named = bool(naming) and not (
                is_guess
                and (len(group.names[0]) != given.shape[1] or set(order) - set(group.names[0]))
            )
            names = group.names[0] if is_named else order
            self.names |= dict.fromkeys(names if len(self.names) < 1000 else [])
            names = [self._renamed.get(name, name) for name in names] if is_named else names
            if len(self._used) > 1 and given.shape[1] == len(self._used) * len(names):
                own = [self._used.index(self._rows.get(name, self._used[0])) for name in names]
                given = given[:, np.multiply(own, len(names)) + np.arange(len(names))]
            if not set(names) & set(self._labels):
                dropped["for other joints"] += len(given)
            elif given.shape[1] != len(names):
                dropped[f"with {given.shape[1]} values for {len(names)} joints"] += len(given)
            else:
                values[group.rows], kept[group.rows] = self.builder.arranged(given, names), True
        for group in extract(topic, known, contents, _ABSENCE, []) if is_imus else ():
            marks = np.hstack(group.values)
            absent = group.rows[is_marked_absent(marks[:, :4], marks[:, 4])]
            kept[absent] = False
            dropped["marked as absent"] += len(absent)
        dropped["malformed"] += len(logged) - whole
        self.builder.add(logged[kept], stamps_of(topic, known, contents)[kept], values[kept])

    def _fields(self, topic: Topic) -> tuple[list[str], str | None]:
        """The fields of the values, and the one that names their joints."""
        key, config = self._key, self._config
        if topic.type == standard.JOINT_STATE and key not in BASE_SIGNALS:
            usual = [(POSITION, VELOCITY, "effort")[row] for row in self._used]
            return config.field or usual, None if config.joints else "name"
        if not config.field and topic.type in unitree.TYPES:
            if key in BASE_SIGNALS:
                return [_UNITREE_FIELDS.get(key, "")], None
            motors = f"motor_{'cmd' if key == COMMAND else 'state'}[0:{len(self._order)}]"
            return [f"{motors}.{('q', 'dq', 'tau')[row]}" for row in self._used], None
        if not config.field and key == COMMAND and topic.type == standard.TRAJECTORY:
            return ["points[0].positions"], "joint_names"
        if config.field or (self.is_optional and (key, topic.type) not in _BASE_FIELDS):
            return config.field or [], config.names
        if topic.type in _ARRAYS:
            return ["data"], None
        if (key, topic.type) in _BASE_FIELDS:
            parts = "xyzw" if self._turned and topic.type == standard.IMU else self._labels
            return [f"{_BASE_FIELDS[key, topic.type]}.{part}" for part in parts], None
        raise InputError("name the field to read")

    def problem(self, topic: Topic, known: Definitions, error: InputError) -> str:
        fields = [name for name, _ in known[topic.type][1]] if topic.type in known else []
        has = f", with the fields {', '.join(fields)}" if fields else ""
        return f"log.{self._key}.field: {error}; {topic.name} is a {topic.type}{has}"


def read_bag(path: Path, robot: Robot, log: LogConfig) -> Log:
    """Each signal that the robot needs, in the model's order and units."""
    if robot.config.ros.parts and not (
        _for_bags(log.position).topic and _for_bags(log.command).topic
    ):
        raise InputError(
            f"{path}: with ros.parts, only a run's own bags are read as they are; give the topics"
            " of log.position and log.command"
        )
    signals = {key: _Signal(key, robot, log) for key in signals_of(robot)}
    own = load_msg_files(log.messages)

    def readers(topic: Topic) -> list[_Signal]:
        return [signal for signal in signals.values() if _full_name(topic) in signal.topics]

    gains: list[tuple[float, Gains]] = []
    touches: list[float] = []
    read_gains, read_touch = map(standard.JointStateReader, (robot.joints, [TOUCHING]))

    def is_read(topic: Topic) -> bool:
        return bool(readers(topic)) or topic.name.endswith((GAINS_TOPIC, OBJECTS_TOPIC))

    def take(topic: Topic, logged: Array, contents: list[bytes]) -> None:
        if topic.name == GAINS_TOPIC:
            gains.extend((stamp, Gains(*rows[:2])) for stamp, rows in map(read_gains, contents))
        if topic.name.endswith(OBJECTS_TOPIC):
            touches.extend(stamp for stamp, rows in map(read_touch, contents) if rows[0, 0])
        for signal in readers(topic):
            known = definitions_for(topic, own)
            try:
                signal.take(topic, known, logged, contents)
            except InputError as error:
                raise _MappingError(signal.problem(topic, known, error)) from None

    scan = Scan(lambda topic: sys.maxsize * is_read(topic), take)
    try:
        scan_bag(path, scan)
    except _MappingError as error:
        raise InputError(f"{path}: {error}") from None
    topics = dict.fromkeys(f"{t.name} ({t.type})" for t, count in scan.counts.items() if count)
    holds = f"the bag holds: {', '.join(topics) or 'nothing'}"
    if names := signals[POSITION].names:
        holds += f"; its joints are: {', '.join(names)}"
    streams = {key: signal.builder.finish() for key, signal in signals.items()}
    # Drivers leave what they do not measure empty, or fill it with NaN or with zeros.
    for key, signal in signals.items():
        values = streams[key].values
        if signal.is_optional and not ((values > 0).any() or (values < 0).any()):
            del streams[key]
    is_marked = any(topic.name == TERMS_TOPIC for topic in scan.counts)
    return Log(streams, scan.problems, holds, gains, is_marked=is_marked, touches=touches)


def _full_name(topic: Topic) -> str:
    """ROS 1 records a topic's name as it was typed."""
    return "/" + topic.name.lstrip("/")


def _naming_field(topic: Topic, known: Definitions) -> str | None:
    """A list of texts that, by its name, says which joints the values are for."""
    for name, (kind, detail) in known[topic.type][1] if topic.type in known else []:
        is_list = kind in (Nodetype.ARRAY, Nodetype.SEQUENCE)
        if name in ("joint_names", "name", "names") and is_list and detail[0][1][0] == "string":
            return str(name)
    return None


def _check_setpoints(
    topic: Topic, known: Definitions, logged: Array, contents: list[bytes]
) -> None:
    """Only each first point is read, so a controller must have had no time for more than that."""
    interval = np.median(np.diff(logged)) if len(logged) > 1 else np.inf
    times = [f"points[0:2].time_from_start.{part}" for part in ("sec", "nanosec")]
    for group in extract(topic, known, contents, times, []):
        due = np.median(group.values[0] + 1e-9 * group.values[1], axis=0)
        if len(due) and (due[0] > _LONGEST_SETPOINT or (len(due) > 1 and due[1] < interval)):
            raise InputError(
                "its points are paths for a controller to follow, and not setpoints; map"
                " log.command to the reference in that controller's state"
            )


def _for_bags(config: SignalConfig | None) -> SignalConfig:
    """The units and order that were given for columns alone say nothing of a bag."""
    if config is None or (config.columns and not (config.topic or config.field)):
        return SignalConfig()
    return config
