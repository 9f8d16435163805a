"""Reading a robot's signals from a dataset."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.recordings.datasets.episodes import Dataset, Episode
from sim2real_inverse.recordings.decoding.table_reader import SECONDS
from sim2real_inverse.recordings.streams import (
    BASE_SIGNALS,
    COMMAND,
    EFFORT,
    OPTIONAL,
    POSITION,
    Log,
    StreamBuilder,
    signals_of,
)
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.log import LogConfig, SignalConfig

_TIMES = ("timestamp", "timestamps", "t")
_APART = 10.0  # s put between episodes, so that nothing is joined across them


@contextmanager
def open_dataset(path: Path) -> Iterator[Dataset]:
    """Meanwhile, what its library raises for a damaged file is an `InputError`."""
    # Each library takes a while to import, and no node needs one.
    kind: type[Dataset]
    if path.suffix.lower() == ".npz":
        from sim2real_inverse.recordings.datasets.npz import Npz as kind
    elif path.is_dir():
        from sim2real_inverse.recordings.datasets.parquet import LeRobot as kind
    elif path.suffix.lower() == ".parquet":
        from sim2real_inverse.recordings.datasets.parquet import Parquet as kind
    else:
        from sim2real_inverse.recordings.datasets.hdf5 import Hdf5 as kind
    try:
        yield kind(path)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as {kind.kind}: {one_line(error)}") from None


class Clock:
    """Gives each episode's rows their times, after those of the episode before."""

    def __init__(self, dataset: Dataset, log: LogConfig, commands_a_second: float | None) -> None:
        named = [log.time, *(_TIMES if log.time == LogConfig().time else ())]
        self.column = None if log.rate else next(filter(None, map(dataset.find, named)), None)
        if len(named) == 1 and not (self.column or log.rate):
            raise InputError(f"{dataset.path}: log.time names {log.time}; {_holds(dataset)}")
        self._unit, self._rate, self._end = SECONDS[log.time_unit], log.rate or dataset.rate, 0.0
        self.notes, self.dropped = [], Counter[str]()
        if not (self.column or self._rate):
            # Nothing is recorded faster than it is commanded.
            self._rate = min(filter(None, (dataset.usual_rate, commands_a_second)), default=None)
            if self._rate is None:
                raise InputError(
                    f"{dataset.path} holds no times; give log.time or log.rate; {_holds(dataset)}"
                )
            self.notes.append(
                f"it holds no times, and was read at {self._rate:g} Hz; log.rate sets another"
            )

    def __call__(self, episode: Episode) -> tuple[Array, Array]:
        """The rows that have a time, in order, and those times."""
        lengths = [len(values) for values in episode.values()]
        if max(lengths) - min(lengths) > 1:
            sizes = ", ".join(f"{name} {len(values)}" for name, values in episode.items())
            raise InputError(f"an episode's arrays differ in their number of rows: {sizes}")
        times = np.arange(min(lengths)) / (self._rate or 1.0)
        if self.column is not None:
            times = episode[self.column][: len(times), 0] * self._unit
        rows = np.flatnonzero(np.isfinite(times))
        self.dropped["rows with no time"] += len(times) - len(rows)
        if not len(rows):
            return rows, times[rows]
        times = times[rows] - times[rows].min() + self._end
        self._end = times.max() + _APART
        return rows, times


def read_dataset(path: Path, robot: Robot, log: LogConfig) -> Log:
    """Each signal that the robot needs, with a gap between episodes."""
    with open_dataset(path) as dataset:
        stated_rate = robot.config.rate if "rate" in robot.config.model_fields_set else None
        clock = Clock(dataset, log, stated_rate)
        signals = [_Signal(dataset, key, own, log) for key, own in signals_of(robot).items()]
        signals = [signal for signal in signals if signal.arrays]
        names = [name for signal in signals for name in signal.arrays]
        for episode in dataset.episodes([*dict.fromkeys([*names, *filter(None, [clock.column])])]):
            rows, times = clock(episode)
            for signal in signals if len(rows) else ():
                signal.take(episode, rows, times)
    for signal in signals:
        signal.builder.dropped.update(clock.dropped)
    notes = [*clock.notes, *(signal.note for signal in signals if signal.note)]
    return Log({own.key: own.builder.finish() for own in signals}, notes, _holds(dataset))


class _Signal:
    def __init__(self, dataset: Dataset, key: str, labels: list[str], log: LogConfig) -> None:
        config: SignalConfig = getattr(log, key) or SignalConfig()
        self.key, self.note, self._path = key, "", dataset.path
        # A velocity that nobody mapped is in the units of positions that somebody did.
        is_doubtful = key in OPTIONAL and log.position is not None and log.position.scale != [1.0]
        is_effort = key == COMMAND and log.reads_efforts
        usual = [dataset.usual.get(called := EFFORT if is_effort else key, called)] * (
            not is_doubtful or config != SignalConfig()
        )
        found = [dataset.find(name) for name in config.columns or usual]
        if None in found and (config.columns or key not in OPTIONAL):
            absent = (config.columns or usual)[found.index(None)]
            cause = f"log.{called} needs an array, and there is no {absent}"
            if key == COMMAND and dataset.no_commands:
                cause = f"{dataset.no_commands}; name other arrays in log.command or log.effort"
            raise InputError(f"{dataset.path}: {cause}; {_holds(dataset)}")
        self.arrays = [name for name in found if name]
        self._order = config.joints or labels
        named = [label for name in self.arrays for label in dataset.labels(name) or ()]
        if named and not config.joints and key not in BASE_SIGNALS:
            self._order = self._by_name(named, labels)
        self.builder = StreamBuilder(key, labels, config, ", ".join(self.arrays))

    def take(self, episode: Episode, rows: Array, times: Array) -> None:
        values = np.hstack([episode[name][rows] for name in self.arrays])
        if values.shape[1] != len(self._order):
            raise InputError(
                f"{self._path}: {', '.join(self.arrays)} has {values.shape[1]} values a row, for"
                f" {', '.join(self._order)}; name each of them in log.{self.key}.joints"
            )
        self.builder.add(times, 0 * times, self.builder.arranged(values, self._order))

    def _by_name(self, named: Sequence[str], joints: list[str]) -> list[str]:
        """`JOINT`, `JOINT.pos`, or with an arm's name before it where only one arm has that."""
        plain, order = [name.casefold().removesuffix(".pos") for name in named], list(named)
        for joint in joints:
            own = joint.casefold()
            places = [i for i, name in enumerate(plain) if name == own]
            places = places or [i for i, name in enumerate(plain) if name.endswith(f"_{own}")]
            if len(places) == 1:
                order[places[0]] = joint
        if not (absent := [joint for joint in joints if joint not in order]):
            return order
        if len(absent) == len(joints) == len(named):
            self.note = f"its names of {self.key}s are not the joints', so they were read in order"
            return joints
        raise InputError(
            f"{self._path}: no one {self.key} is for {absent[0]} among {', '.join(named)}; name"
            f" each of them in log.{self.key}.joints"
        )


def _holds(dataset: Dataset) -> str:
    return f"its arrays are: {', '.join(dataset.names[:100])}"


def times_of(dataset: Dataset, log: LogConfig) -> tuple[list[Array], list[str]]:
    """Each episode's, as far as they are known with no robot file; and notes."""
    try:
        clock = Clock(dataset, log, None)
    except InputError:
        return [], ["it holds no times; log.time or log.rate gives them"]
    counted = clock.column or dataset.find(dataset.usual[POSITION])
    episodes = dataset.episodes([counted]) if counted else ()
    return [clock(episode)[1] for episode in episodes], clock.notes
