"""Collecting the robot's topics and the suite's into bag segments."""

import fcntl
from pathlib import Path

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.bags import messages
from sim2real_inverse.bags.cdr import nanoseconds
from sim2real_inverse.bags.commands import CommandFormat
from sim2real_inverse.bags.segments import Entry, SegmentRecorder
from sim2real_inverse.bags.writer import message_definition
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.node import SuiteNode, best_effort

_CLASSES = {
    messages.JOINT_STATE: JointState,
    messages.TRAJECTORY: JointTrajectory,
    messages.IMU: Imu,
    messages.ODOMETRY: Odometry,
    messages.TWIST: Twist,
}
_DEPTH = 2000
_SAME_CLOCK = 10.0


class Recorder:
    """Log times are on the robot's clock, and a command has the time of the state it answered."""

    def __init__(self, node: SuiteNode, folder: Path) -> None:
        self._node, config = node, node.robot.config
        self._lock = _lock(folder)
        self._segments = SegmentRecorder(folder, config.learning.segment_time)
        self._format = CommandFormat(config)
        measured = {
            config.ros.joint_states: messages.JOINT_STATE,
            config.ros.imu: messages.IMU,
            config.ros.odometry: messages.ODOMETRY,
            "desired_states": messages.TRAJECTORY,
        }
        asked = {config.ros.velocity_command: messages.TWIST}
        if config.required_policy.type == "computed_torque":
            asked = {config.ros.trajectory: messages.TRAJECTORY}
        copies = {config.ros.trajectory: "goal"}
        self._inboxes = [
            (
                node.resolve_topic_name(topic),
                kind,
                topic in measured,
                node.inbox(_CLASSES[kind], copies.get(topic, topic), best_effort(_DEPTH)),
            )
            for topic, kind in (measured | asked).items()
            if topic is not None
        ]
        for kind in (*_CLASSES, self._format.type):
            message_definition(kind)
        self._ticks = node.inbox(Float64MultiArray, "ticks", _DEPTH)
        self._early: list[Entry] = []
        self.now = 0.0
        """The robot's time at the last tick."""
        self.commanding = False

    def collect(self, keep: bool) -> None:
        """Take what has arrived, and write it if `keep` and the robot is being commanded."""
        commands = self._take_commands()
        entries, self._early = self._early, []
        for topic, kind, stamped, inbox in self._inboxes:
            for raw, arrived in inbox.take():
                time = (messages.stamp_of(raw) or arrived) if stamped else self.now
                time = time if abs(time - self.now) < _SAME_CLOCK else self.now
                entries.append((nanoseconds(time), topic, kind, raw))
        # States run ahead of the batch that holds their commands, and wait for it.
        latest = nanoseconds(self.now)
        self._early = [entry for entry in entries if entry[0] > latest][-_DEPTH:]
        if keep and (commands or self.commanding):
            self._segments.write([entry for entry in entries if entry[0] <= latest] + commands)
        if not (keep and self.commanding):
            self.end_segment()

    def end_segment(self) -> None:
        self._segments.finish()

    def _take_commands(self) -> list[Entry]:
        commands, form = [], self._format
        for raw, _ in self._ticks.take():
            ticks = wire.Ticks.decode(raw, self._node.robot.size)
            sent = ticks.activity != wire.SILENT
            for time, command in zip(ticks.time[sent].tolist(), ticks.command[sent], strict=True):
                commands.append(
                    (nanoseconds(time), form.topic, form.type, form.encode(time, command))
                )
            self.now, self.commanding = float(ticks.time[-1]), bool(sent[-1])
        return commands


def _lock(folder: Path) -> object:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stream = (folder.parent / ".recording").open("w")
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another run is recording in {folder.parent}") from None
    except OSError as error:
        raise InputError(f"cannot record in {folder}: {error.strerror}") from None
    return stream
