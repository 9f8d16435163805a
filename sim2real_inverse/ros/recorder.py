"""Collecting what the controller saw and sent into bag segments."""

import fcntl
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.control.sensing.joint_input import STALE_TIME
from sim2real_inverse.control.tick_log import SENDING, Activity, Ticks
from sim2real_inverse.drivers.commands import CommandFormat
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.policy.goals import GoalFormat
from sim2real_inverse.recordings.writing.command_count import CommandTally
from sim2real_inverse.recordings.writing.interrupted import finish_interrupted
from sim2real_inverse.recordings.writing.segment_recorder import DiskBudget, SegmentRecorder
from sim2real_inverse.recordings.writing.writer import Entry, message_definition
from sim2real_inverse.robot.provenance import Record
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import Inbox, SuiteNode, best_effort
from sim2real_inverse.run_folder.folder import RunFolder

Decoded = TypeVar("Decoded")

_DEPTH = 2000
_SAME_CLOCK = 10.0
_QUIET = 0.5
_TALLY_PERIOD = 2.0


class Recorder:
    """It hears the robot only through the suite's own batches. So a bag holds the states as the
    controller used them, on its clock, and a workstation never loads the robot's driver."""

    def __init__(self, node: SuiteNode, folder: RunFolder) -> None:
        self._node, self._robot, config = node, node.robot, node.robot.config
        self._lock = _lock(folder.bags)
        try:
            for path in finish_interrupted(folder.bags):
                node.get_logger().info(f"finished {path}, which was interrupted")
        except OSError as error:
            node.warn(f"cannot finish an interrupted bag: {error}")
        learning = config.learning
        self._budget = DiskBudget(folder.bags, learning.disk_budget, learning.when_full != "stop")
        self._segments = SegmentRecorder(folder.bags, learning.segment_time, self._budget)
        self._tally = CommandTally(folder.commands_file)
        self._ros = config.ros.as_recorded()
        recorded = config.changed(ros=self._ros)
        self._format, goals = CommandFormat(recorded), GoalFormat(recorded)
        self._ticks = node.inbox(Float64MultiArray, "ticks", _DEPTH)
        self._guard_ticks = node.inbox(Float64MultiArray, "guard_ticks", _DEPTH)
        self._base = node.inbox(Float64MultiArray, "base_states", _DEPTH)
        verbatim = [
            ("desired_states", "desired_states", standard.TRAJECTORY, JointTrajectory),
            ("shadow_commands", "shadow_commands", standard.JOINT_STATE, JointState),
            (goals.topic, "goal", goals.type, wire.message_class(goals.type)),
        ]
        self._verbatim = [
            (node.resolve_topic_name(topic), kind, node.inbox(cls, source, best_effort(_DEPTH)))
            for topic, source, kind, cls in verbatim
        ]
        self._goal_topic = self._verbatim[-1][0]
        for kind in standard.TYPES:
            message_definition(kind)
        self._active = False
        self._heard = self._saved = self._commanded = self._last_state = 0.0
        self.now = 0.0
        """The robot's time at the last tick."""
        self.problem = ""

    @property
    def hears_commands(self) -> bool:
        return time.monotonic() - self._commanded < _QUIET

    @property
    def figures(self) -> dict[str, float]:
        counts = {f"commands_{name}": count for name, count in self._tally.figures.items()}
        return {**counts, "bag_megabytes": self._budget.megabytes}

    def describe_source(self, origin: Record) -> None:
        """For the segments to come. The stand-in's whole model stays in the run folder."""
        self._segments.origin = {key: value for key, value in origin.items() if key != "model"}

    def collect(self, keep: bool, end_segment: bool = False) -> None:
        """Take what has arrived, and write it if `keep` and the controller is at work."""
        entries, commands = self._take_ticks()
        others = [*self._take_base(), *self._take_verbatim()]
        active = self._active and time.monotonic() - self._heard < _QUIET
        try:
            if not keep:
                self._tally.skipped += commands
            elif entries or self._segments.is_open:
                self._tally.unflushed += commands
                if self._segments.write(entries + others):
                    self._tally.commit()
                self.problem = ""
            if end_segment or not (keep and active):
                self._segments.finish()
                self._tally.commit()
        except (OSError, InputError) as error:
            self._tally.unflushed, self.problem = 0, str(error)
        self._save_tally(end_segment)

    def _save_tally(self, at_once: bool) -> None:
        if at_once or time.monotonic() - self._saved > _TALLY_PERIOD:
            self._saved = time.monotonic()
            try:
                self._tally.save()
            except OSError as error:
                self.problem = self.problem or str(error)

    def _take_ticks(self) -> tuple[list[Entry], int]:
        entries: list[Entry] = []
        commands = 0
        for inbox in (self._ticks, self._guard_ticks):
            for ticks in self._decoded(inbox, lambda raw: wire.decode_ticks(raw, self._robot)):
                sending = np.isin(ticks.activity, SENDING)
                new = self._tally.are_new(ticks.sender, ticks.sent) & sending
                # The guard repeats the controller's last ticks, in case they never left.
                shadow = ~sending & (ticks.activity != Activity.SILENT) & (inbox is self._ticks)
                entries += self._entries(ticks[new | shadow])
                commands += int(new.sum())
                self.now, self._heard = float(ticks.time[-1]), time.monotonic()
                self._active = ticks.activity[-1] != Activity.SILENT
                self._commanded = self._heard if sending[-1] else 0.0
        return entries, commands

    def _entries(self, ticks: Ticks) -> Iterator[Entry]:
        form, joints, topic = self._format, self._robot.joints, self._ros.joint_states
        has_effort = not np.isnan(ticks.effort).all()
        rows = zip(ticks.time.tolist(), ticks.activity.tolist(), strict=True)
        for row, (now, activity) in enumerate(rows):
            if activity != Activity.BLIND:
                state = (ticks.q[row], ticks.dq[row], ticks.effort[row] if has_effort else None)
                raw = standard.encode_joint_state(now, joints, *state)
                yield nanoseconds(now), topic, standard.JOINT_STATE, raw
            # Another controller's command came before this state, in answer to the last.
            sent = self._last_state if activity == Activity.OBSERVING else now
            if activity != Activity.SHADOWING and 0 <= now - sent < STALE_TIME:
                raw = form.encode(sent, ticks.command[row])
                yield nanoseconds(sent), form.topic, form.type, raw
            self._last_state = now

    def _take_base(self) -> Iterator[Entry]:
        for times, rows in self._decoded(self._base, wire.decode_base):
            imu, odometry = self._ros.imu_topic, self._ros.odometry
            for now, row in zip(times.tolist(), rows, strict=True):
                wxyz, angular, linear = row[:4], row[4:7], row[7:]
                yield nanoseconds(now), imu, standard.IMU, standard.encode_imu(now, wxyz, angular)
                if odometry is not None:
                    raw = standard.encode_odometry(now, wxyz, linear, angular)
                    yield nanoseconds(now), odometry, standard.ODOMETRY, raw

    def _take_verbatim(self) -> Iterator[Entry]:
        for topic, kind, inbox in self._verbatim:
            for raw, _ in inbox.take():
                now = self.now if topic == self._goal_topic else standard.stamp_of(raw)
                now = now if abs(now - self.now) < _SAME_CLOCK else self.now
                yield nanoseconds(now), topic, kind, raw

    def _decoded(self, inbox: Inbox, decode: Callable[[bytes], Decoded]) -> Iterator[Decoded]:
        for raw, _ in inbox.take():
            try:
                yield decode(raw)
            except InputError as error:
                self._node.warn(f"ignored a batch: {error}", "batch")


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
