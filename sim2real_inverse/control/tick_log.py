"""The last seconds of what a process saw and sent, a row a tick."""

import random
import struct
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

_SECONDS = 5.0
_SCALARS = ("time", "clock_offset", "activity", "sender", "sent")
_PACK_SCALARS = struct.Struct(f"{len(_SCALARS)}d").pack
_PER_JOINT = ("position", "velocity", "effort", "command", "force")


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

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Array) -> "Ticks":
        return Ticks(*(part[rows] for part in vars(self).values()))

    @staticmethod
    def of(rows: Array) -> "Ticks":
        scalars = len(_SCALARS)
        return Ticks(*rows[:, :scalars].T, *np.hsplit(rows[:, scalars:], len(_PER_JOINT)))


def column_names(joints: list[str]) -> list[str]:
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
        self.sent = 0

    @property
    def count(self) -> int:
        return int(self._count[0])

    def add(
        self,
        time: float,
        clock_offset: float,
        activity: Activity,
        state: Array,
        command: Array,
        force: Array,
    ) -> None:
        """`state` has a row each for position, velocity and effort."""
        self.sent += activity in SENDING
        count = int(self._count[0])
        scalars = _PACK_SCALARS(time, clock_offset, activity, self._sender, self.sent)
        start = count % self._length * self._row_size
        row = scalars + state.tobytes() + command.tobytes() + force.tobytes()
        self._bytes[start : start + self._row_size] = row
        self._count[0] = count + 1

    def last(self, rows: int | None = None) -> Array:
        """A copy, oldest first. Default: all that are kept."""
        count, kept = self.count, len(self._ring) - 1
        first = max(0, count - min(kept, kept if rows is None else rows))
        start, end = first % self._length, count % self._length
        if start <= end:
            return self._ring[start:end].copy()
        return np.vstack([self._ring[start:], self._ring[:end]])
