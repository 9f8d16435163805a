"""Reading a robot's signals from CSV files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.decoding.table import Table
from sim2real_inverse.recordings.streams import (
    COMMAND,
    EFFORT,
    OPTIONAL,
    Log,
    Stream,
    StreamBuilder,
    signals_of,
)
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.log import LogConfig, SignalConfig

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_MOST_ROWS_A_TIME = 20  # On average, which a row for each joint stays below.


def read_tables(paths: Sequence[Path], robot: Robot, log: LogConfig) -> Log:
    """Each signal that the robot needs, from the one file with the columns that `log` names."""
    labels, headings = signals_of(robot), _headings(robot, log)
    tables = [_open(path, headings, log) for path in paths]
    holds = "; ".join(f"the columns are: {', '.join(table.columns)}" for table in tables)
    for key, own in labels.items():
        expected = (getattr(log, key) or SignalConfig()).joints or own
        if key not in headings and key not in OPTIONAL:
            raise InputError(
                f"{paths[0]}: the robot file needs log.{_called(key, log)}, a list of columns;"
                f" {holds}"
            )
        if len(headings.get(key, expected)) != len(expected):
            raise InputError(
                f"log.{_called(key, log)} has {len(headings[key])} columns; give {len(expected)},"
                f" for {', '.join(expected)}"
            )
    streams: dict[str, Stream] = {}
    homes = {
        key: next((t for t in tables if t.has(part)), tables[0]) for key, part in headings.items()
    }
    for table in dict.fromkeys(homes.values()):
        own_headings = {key: part for key, part in headings.items() if homes[key] is table}
        streams |= _read(table, own_headings, labels, log)
    return Log({key: streams[key] for key in headings}, [], holds)


def are_one_log(paths: Sequence[Path], robot: Robot, log: LogConfig) -> bool:
    """Whether they are a file for each topic: each signal is in just one, and none has them all."""
    headings = _headings(robot, log)
    try:
        tables = [_open(path, headings, log) for path in paths]
    except InputError:
        return False
    homes = [[table for table in tables if table.has(part)] for part in headings.values()]
    return all(len(own) == 1 for own in homes) and len({own[0] for own in homes}) > 1


def _called(key: str, log: LogConfig) -> str:
    return EFFORT if key == COMMAND and log.reads_efforts else key


def _headings(robot: Robot, log: LogConfig) -> dict[str, list[str]]:
    configs = {key: getattr(log, key) or SignalConfig() for key in signals_of(robot)}
    return {key: config.columns for key, config in configs.items() if config.columns}


def _open(path: Path, headings: dict[str, list[str]], log: LogConfig) -> Table:
    return Table(path, [log.time, *(h for part in headings.values() for h in part)], log.decimal)


def _read(
    table: Table, headings: dict[str, list[str]], labels: dict[str, list[str]], log: LogConfig
) -> dict[str, Stream]:
    columns = [
        table.index(name, f"log.{_called(key, log)}")
        for key, part in headings.items()
        for name in part
    ]
    edges = np.cumsum([1, *map(len, headings.values())])
    builders = {
        key: StreamBuilder(key, labels[key], getattr(log, key), ", ".join(part))
        for key, part in headings.items()
    }
    rows_read = times_read = 0
    for rows in table.batches(table.index(log.time, "log.time"), columns, SECONDS[log.time_unit]):
        time, parts = rows[:, 0].copy(), np.hsplit(rows, edges)[1:-1]
        rows_read, times_read = rows_read + len(time), times_read + len(np.unique(time))
        for (key, builder), part in zip(builders.items(), parts, strict=True):
            builder.add(
                time, 0 * time, builder.arranged(part, getattr(log, key).joints or labels[key])
            )
    if rows_read > _MOST_ROWS_A_TIME * times_read:
        raise InputError(
            f"{table.path}: {rows_read} rows share {times_read} values of the time, {log.time!r};"
            " a spreadsheet saves only the digits that it shows, so use the original file"
        )
    for builder in builders.values():
        builder.dropped.update(table.skipped)
    return {key: builder.finish() for key, builder in builders.items()}
