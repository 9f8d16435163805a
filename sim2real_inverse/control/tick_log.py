"""The last seconds of what a process saw and sent, a row a tick."""

import random
import struct
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot

_SECONDS = 5.0  # s, which is what a fault's record shows
_SCALARS = ("time", "clock_offset", "activity", "sender", "sent")
_PACK_SCALARS = struct.Struct(f"{len(_SCALARS)}d").pack
_PER_JOINT = ("position", "velocity", "effort", "command", "force", "pressing", "kp", "kd")


class Activity(IntEnum):
    SILENT = 0
    HOLDING = 1
    """Sent the safe action, or stood up."""
    FOLLOWING = 2
    BLIND = 3
    """Sent the safe action with no new state. The row repeats the last state and its time."""
    SHADOWING = 4
    """The command is the one that would have been sent."""
    OBSERVING = 5
    """In shadow too, and the command is another controller's."""


SENDING = (Activity.HOLDING, Activity.FOLLOWING, Activity.BLIND)


TickRow = tuple[float, float, Activity, Array, Array, Array, Array, Gains]
"""Time, clock offset, activity, rows of position, velocity and effort, command, force, pressing
and gains."""


@dataclass(frozen=True)
class Ticks:
    time: Array
    clock_offset: Array
    """`time` less the robot's own stamp. It changes when the robot's clock jumps."""
    activity: Array
    sender: Array
    """Tells one process from another."""
    sent: Array
    """How many commands that process has sent, so that a reader can count what it missed."""
    q: Array
    dq: Array
    effort: Array
    """NaN where the robot reports none."""
    command: Array
    force: Array
    """The unmodelled joint forces that the command was made to cancel."""
    pressing: Array
    """The part of its torque that was spent against the world."""
    kp: Array
    kd: Array
    """The servo gains that went with the command."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Array) -> "Ticks":
        return Ticks(*(part[rows] for part in vars(self).values()))

    @staticmethod
    def of(rows: Array) -> "Ticks":
        """Views of a log's rows."""
        scalars = len(_SCALARS)
        size = (rows.shape[1] - scalars) // len(_PER_JOINT)
        per_joint = rows[:, scalars:].reshape(len(rows), len(_PER_JOINT), size)
        return Ticks(*rows[:, :scalars].T, *per_joint.swapaxes(0, 1))

    @staticmethod
    def checked(rows: Array) -> "Ticks":
        """As `of`, for rows from another process."""
        ticks = Ticks.of(rows)
        if (
            np.isfinite(rows).sum() - np.isfinite(ticks.effort).sum()
            < rows.size - ticks.effort.size
        ):
            raise InputError("it holds values that are not finite")
        if not 0 <= ticks.activity.min() <= ticks.activity.max() < len(Activity):
            raise InputError("it holds an unknown activity")
        return ticks


def column_names(joints: list[str]) -> list[str]:
    """Of a log's rows, as a fault's record heads them."""
    return [*_SCALARS, *(f"{part}/{joint}" for part in _PER_JOINT for joint in joints)]


def log_shape(robot: Robot) -> tuple[int, int]:
    """The first row holds only the count of rows written."""
    return 1 + max(2, round(_SECONDS / robot.dt)), len(column_names(robot.joints))


class TickLog:
    """A ring of rows. Its `memory` may be shared with a process that reads it."""

    def __init__(self, robot: Robot, memory: Array | None = None) -> None:
        memory = np.zeros(log_shape(robot)) if memory is None else memory
        self._count: Any = memory[0].data
        self._ring, self._bytes = memory[1:], memory[1:].data.cast("B")
        self._length, self._row_size = len(self._ring), memory[0].nbytes
        self._sender = random.getrandbits(48)
        self._gains: Gains | None = None
        self._gain_bytes = b""
        self.sent = 0
        self.placed = 0
        """The `count` when someone else last moved the robot."""

    @property
    def count(self) -> int:
        """Of all rows ever added."""
        return int(self._count[0])

    def add(self, *row: Any) -> None:
        """Appends a `TickRow`."""
        self.sent += row[2] in SENDING
        count = int(self._count[0])
        start = count % self._length * self._row_size
        self._bytes[start : start + self._row_size] = self._packed(*row)
        self._count[0] = count + 1

    def preview(self, *row: Any) -> Array:
        """A `TickRow` as it would be stored. Its command does not count as sent."""
        return np.frombuffer(self._packed(*row))

    def _packed(
        self,
        time: float,
        offset: float,
        activity: int,
        state: Array,
        command: Array,
        force: Array,
        pressing: Array,
        gains: Gains,
    ) -> bytes:
        if gains is not self._gains:
            self._gains, self._gain_bytes = gains, np.array(gains).tobytes()
        scalars = _PACK_SCALARS(time, offset, activity, self._sender, self.sent)
        return b"".join(
            (
                scalars,
                *(part.tobytes() for part in (state, command, force, pressing)),
                self._gain_bytes,
            )
        )

    def last(self, rows: int | None = None) -> Array:
        """A copy, oldest first. Default: all that are kept."""
        count, kept = self.count, len(self._ring) - 1
        first = max(0, count - min(kept, kept if rows is None else rows))
        start, end = first % self._length, count % self._length
        if start <= end:
            return self._ring[start:end].copy()
        return np.vstack([self._ring[start:], self._ring[:end]])


class TickBatches:
    """Passes a log's rows on, at the policy's rate."""

    def __init__(self, robot: Robot, log: TickLog, send: Callable[[Array], None]) -> None:
        self._log, self._send, self._published = log, send, log.count
        self._metronome = Metronome(robot.config.required_policy.rate, robot.dt)
        self.is_due, self.restart = self._metronome.due, self._metronome.restart

    def keep_pace_with(self, robot: Robot) -> None:
        """At the rate of this one's policy, from the batch after next."""
        self._metronome.period = 1 / robot.config.required_policy.rate

    def publish(self, ahead: Array | None = None) -> None:
        """The rows since the last batch, and any that is `ahead` of the log."""
        waiting, self._published = self._log.count - self._published, self._log.count
        rows = self._log.last(waiting)
        self.publish_rows(rows if ahead is None else np.vstack([rows, ahead]))

    def publish_rows(self, rows: Array) -> None:
        """Any rows, if there are any."""
        if len(rows):
            self._send(rows)
