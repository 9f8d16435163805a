"""A robot's signals as they were logged, before they are aligned."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.log import SignalConfig

POSITION, VELOCITY, COMMAND = "position", "velocity", "command"
EFFORT = "effort"
ORIENTATION, ACCELERATION = "orientation", "linear_acceleration"
BASE_SIGNALS = {
    ORIENTATION: "wxyz",
    "angular_velocity": "xyz",
    "linear_velocity": "xyz",
    ACCELERATION: "xyz",
}
OPTIONAL = (VELOCITY, ACCELERATION)
GAINS_TOPIC = "/sim2real/gains"
"""In a run's bags, `JointState`s with `kp` as the position and `kd` as the velocity. Each stands
until the next. Before the first, the gains are those of the segment's origin."""
OBJECTS_TOPIC, TOUCHING = "/sim2real/objects", "touching"
"""In a run's bags, after any namespace: `JointState`s whose position of this name is 1 while the
robot is at a tracked object."""
PICTURES = "pictures/"
"""Before a camera's name, among a run's own topics: its pictures at the policy's size, stamped with
their arrival on the robot's clock."""
TERMS_TOPIC = "/sim2real/model_terms"
"""Marks a run's bags where the driver's signs, offsets or units are not the model's. Unlike the
file's header, a topic outlasts a merge."""
MOST_VALUES = 500_000_000  # In one signal, which is 4 GB of floats.


@dataclass
class Stream:
    """A row a sample, in the order of storage. A missing stamp is zero; a missing value, NaN."""

    source: str
    logged: Array
    stamped: Array
    values: Array
    dropped: Counter[str] = field(default_factory=Counter)
    """Samples that have no row, by the reason."""

    @property
    def publishers(self) -> Array:
        """For each row, a number that tells apart those who publish different joints."""
        return np.asarray(np.isfinite(self.values).argmax(axis=1))

    def drop(self, rows: Array, reason: str) -> None:
        """Those that are true."""
        self.logged, self.stamped, self.values = (
            self.logged[~rows],
            self.stamped[~rows],
            self.values[~rows],
        )
        self.dropped[reason] += int(rows.sum())


@dataclass
class Log:
    streams: dict[str, Stream]
    problems: list[str]
    holds: str
    """What was found, for an error to list."""
    gains: list[tuple[float, Gains]] = field(default_factory=list)
    """When the servo gains changed, and to what."""
    is_own: bool = False
    """Whether a run recorded it, from states that its controller had checked and timed."""
    is_marked: bool = False
    """Whether it has the `TERMS_TOPIC`."""
    touches: list[float] = field(default_factory=list)
    """The times at which the robot was at a tracked object."""


def signals_of(robot: Robot) -> dict[str, list[str]]:
    """The labels of each signal's values."""
    base = {key: list(parts) for key, parts in BASE_SIGNALS.items()} if robot.base.floats else {}
    if robot.base.estimates_velocity and robot.config.log.linear_velocity is None:
        del base["linear_velocity"]
    return dict.fromkeys((POSITION, VELOCITY, COMMAND), robot.joints) | base


class StreamBuilder:
    def __init__(self, key: str, labels: list[str], config: SignalConfig, source: str) -> None:
        self._labels, self._source = labels, source
        self._scale = per_joint(config.scale, labels, f"log.{key}.scale")
        self._offset = per_joint(config.offset, labels, f"log.{key}.offset")
        # These grow in place. Joining pieces at the end would take twice the memory.
        self._buffers = [bytearray(), bytearray(), bytearray()]
        self.dropped: Counter[str] = Counter()

    def arranged(self, values: Array, names: list[str]) -> Array:
        """In the robot's order and units."""
        columns = [names.index(label) if label in names else -1 for label in self._labels]
        padded = np.hstack([values, np.full((len(values), 1), np.nan)])
        with np.errstate(over="ignore", invalid="ignore"):
            return padded[:, columns] * self._scale + self._offset

    def add(self, logged: Array, stamped: Array, values: Array) -> None:
        """Samples that have been `arranged`."""
        for buffer, part in zip(self._buffers, (logged, stamped, values), strict=True):
            buffer += part.astype(float, copy=False).tobytes()
        check_amount(len(self._buffers[2]) // 8)

    def finish(self) -> Stream:
        """All that was added. It can be called once."""
        logged, stamped, values = (np.frombuffer(buffer) for buffer in self._buffers)
        self._buffers = []
        values = values.reshape(-1, len(self._labels))
        return Stream(self._source, logged, stamped, values, self.dropped)


def check_amount(values: int) -> None:
    """Raises for a signal that would not fit in memory."""
    if values > MOST_VALUES:
        raise InputError(f"a signal has over {MOST_VALUES:,} values; split the recording")
