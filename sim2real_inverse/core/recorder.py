"""Collecting what the controller saw and sent into bag segments."""

import fcntl
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from sim2real_inverse.control.sensing.joint_input import STALE_TIME
from sim2real_inverse.control.tick_log import SENDING, Activity, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus, Mailbox, T, Topic
from sim2real_inverse.drivers.standard import standard_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.recordings.streams import GAINS_TOPIC
from sim2real_inverse.recordings.writing.command_count import CommandCount
from sim2real_inverse.recordings.writing.interrupted import finish_interrupted
from sim2real_inverse.recordings.writing.segment_recorder import DiskBudget, SegmentRecorder
from sim2real_inverse.recordings.writing.writer import Entry, message_definition
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import Record
from sim2real_inverse.run_folder.folder import RunFolder

_FOREIGN_CLOCK = 10.0  # s from the ticks' time, beyond which a message's stamp is not believed
_QUIET = 0.5  # s without a batch, after which the controller is taken to have gone
_COUNT_PERIOD = 2.0  # s between saves of the count of commands


class Recorder:
    """It hears the robot only through the suite's own batches. So a bag holds the states as the
    controller used them, on its clock, and a workstation never loads the robot's driver."""

    def __init__(
        self, robot: Robot, bus: Bus, folder: RunFolder, namespace: str = "/sim2real"
    ) -> None:
        """`namespace` goes before the names of the suite's own topics in the bags."""
        self._robot, self._bus, config = robot, bus, robot.config
        self.folder, self._lock = folder, _lock(folder.bags)
        try:
            for path in finish_interrupted(folder.bags):
                bus.log(logging.INFO, f"finished {path}, which was interrupted")
        except OSError as error:
            bus.warn(f"cannot finish an interrupted bag: {error}")
        learning = config.learning
        self._budget = DiskBudget(folder.bags, learning.disk_budget, learning.when_full != "stop")
        self._segments = SegmentRecorder(folder.bags, learning.segment_time, self._budget)
        self._count = CommandCount(folder.commands_file)
        self._ros = config.ros.as_recorded()
        recorded = config.changed(ros=self._ros)
        self._driver, goals = standard_driver(recorded), goal_kind(recorded)
        self._ticks, self._guard_ticks = bus.mailbox(topics.TICKS), bus.mailbox(topics.GUARD_TICKS)
        self._base, self._goal_topic = bus.mailbox(topics.BASE_STATES), goals.topic
        self._verbatim = [(goals.topic, goals.type, bus.mailbox(topics.goal_topic(goals)))]
        kept: list[Topic[Any]] = [topics.DESIRED_STATES, topics.SHADOW_COMMANDS]
        kept += [topics.OBJECTS] * bool(config.tracked_objects)
        for own in (*kept, *map(topics.pictures, config.cameras)):
            self._verbatim.append((f"{namespace}/{own.name}", own.type, bus.mailbox(own)))
        self._had_usual_gains = True
        for kind in standard.TYPES:
            message_definition(kind)
        self._active = False
        self._heard = self._saved = self._commanded = self._last_state = 0.0
        self.now = 0.0
        """The robot's time at the last tick."""
        self.problem = ""

    @property
    def hears_commands(self) -> bool:
        """Whether the robot was being commanded a moment ago."""
        return self._bus.now() - self._commanded < _QUIET

    @property
    def figures(self) -> dict[str, float]:
        """For `/diagnostics`."""
        counts = {f"commands_{name}": count for name, count in self._count.figures.items()}
        return {**counts, "bag_megabytes": self._budget.megabytes}

    def describe_source(self, origin: Record) -> None:
        """For the segments to come. The stand-in's whole model stays in the run folder."""
        self._segments.origin = {key: value for key, value in origin.items() if key != "model"}

    def collect(self, keep: bool, end_segment: bool = False) -> None:
        """Take what has arrived, and write it if `keep` and the controller is at work."""
        entries, commands = self._take_ticks(keep)
        for mailbox in () if keep else (self._base, *(box for _, _, box in self._verbatim)):
            mailbox.clear()
        others = [*self._take_base(), *self._take_verbatim()]
        active = self._active and self._bus.now() - self._heard < _QUIET
        try:
            if not keep:
                self._count.skipped += commands
            elif entries or self._segments.is_open:
                self._count.unflushed += commands
                if self._segments.write(entries + others):
                    self._count.commit()
                self.problem = ""
            if end_segment or not (keep and active):
                self._segments.finish()
                self._count.commit()
        except (OSError, InputError) as error:
            self._count.unflushed, self.problem = 0, str(error)
        self._save_count(end_segment)

    def close(self) -> None:
        """Lets another recorder have the folder."""
        self._lock.close()

    def _save_count(self, at_once: bool) -> None:
        if at_once or self._bus.now() - self._saved > _COUNT_PERIOD:
            self._saved = self._bus.now()
            try:
                self._count.save()
            except OSError as error:
                self.problem = self.problem or str(error)

    def _take_ticks(self, keep: bool) -> tuple[list[Entry], int]:
        entries: list[Entry] = []
        commands = 0
        for mailbox in (self._ticks, self._guard_ticks):
            for ticks in self._decoded(mailbox, self._decode_ticks):
                sending = np.isin(ticks.activity, SENDING)
                new = self._count.are_new(ticks.sender, ticks.sent) & sending
                # The guard repeats the controller's last ticks, in case they never left.
                shadow = ~sending & (ticks.activity != Activity.SILENT) & (mailbox is self._ticks)
                entries += self._entries(ticks[(new | shadow) & keep])
                commands += int(new.sum())
                self.now, self._heard = float(ticks.time[-1]), self._bus.now()
                self._active = ticks.activity[-1] != Activity.SILENT
                self._commanded = self._heard if sending[-1] else 0.0
        return entries, commands

    def _entries(self, ticks: Ticks) -> Iterator[Entry]:
        driver, joints, topic = self._driver, self._robot.joints, self._ros.joint_states
        has_effort, usual = not np.isnan(ticks.effort).all(), self._robot.drives.gains
        are_usual = ((ticks.kp == usual.kp) & (ticks.kd == usual.kd)).all(axis=1).tolist()
        rows = zip(ticks.time.tolist(), ticks.activity.tolist(), strict=True)
        for row, (now, activity) in enumerate(rows):
            if activity != Activity.BLIND:
                state = (ticks.q[row], ticks.dq[row], ticks.effort[row] if has_effort else None)
                raw = standard.encode_joint_state(now, joints, *state)
                yield nanoseconds(now), topic, standard.JOINT_STATE, raw
            # Another controller's command came before this state, in answer to the last.
            sent = self._last_state if activity == Activity.OBSERVING else now
            if activity != Activity.SHADOWING and 0 <= now - sent < STALE_TIME:
                raw = driver.encode_command(sent, ticks.command[row], usual)
                yield nanoseconds(sent), self._ros.command.topic, driver.command_type, raw
            if not (are_usual[row] and self._had_usual_gains):
                raw = standard.encode_joint_state(now, joints, ticks.kp[row], ticks.kd[row])
                yield nanoseconds(now), GAINS_TOPIC, standard.JOINT_STATE, raw
            self._had_usual_gains = are_usual[row]
            self._last_state = now

    def _take_base(self) -> Iterator[Entry]:
        for rows in self._decoded(self._base, topics.BASE_STATES.decode):
            imu, odometry = self._ros.imu_topic, self._ros.odometry
            for now, row in zip(rows[:, 0].tolist(), rows[:, 1:], strict=True):
                wxyz, angular, linear = row[:4], row[4:7], row[7:10]
                raw = standard.encode_imu(now, wxyz, angular, row[10:])
                yield nanoseconds(now), imu, standard.IMU, raw
                if odometry is not None:
                    raw = standard.encode_odometry(now, wxyz, linear, angular)
                    yield nanoseconds(now), odometry, standard.ODOMETRY, raw

    def _take_verbatim(self) -> Iterator[Entry]:
        for topic, kind, mailbox in self._verbatim:
            for raw, _ in mailbox.take():
                now = self.now if topic == self._goal_topic else standard.stamp_of(raw)
                now = now if abs(now - self.now) < _FOREIGN_CLOCK else self.now
                yield nanoseconds(now), topic, kind, raw

    @staticmethod
    def _decode_ticks(raw: bytes, robot: Robot) -> Ticks:
        return Ticks.checked(topics.TICKS.decode(raw, robot))

    def _decoded(self, mailbox: Mailbox, decode: Callable[[bytes, Robot], T]) -> Iterator[T]:
        for raw, _ in mailbox.take():
            try:
                yield decode(raw, self._robot)
            except InputError as error:
                self._bus.warn(f"ignored a batch: {error}", "batch")


def _lock(folder: Path) -> IO[str]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stream = (folder.parent / ".recording").open("w")
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(f"another run is recording in {folder.parent}") from None
    except OSError as error:
        raise InputError(f"cannot record in {folder}: {error.strerror}") from None
    return stream
