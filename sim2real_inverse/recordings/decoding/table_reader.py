"""Reading a robot's signals from a CSV file."""

from pathlib import Path

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.decoding.table import Table
from sim2real_inverse.recordings.streams import OPTIONAL, Log, StreamBuilder, signals_of
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.log import LogConfig, SignalConfig

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


def read_table(path: Path, robot: Robot, log: LogConfig) -> Log:
    """Each signal that the robot needs, from the columns that `log` names."""
    labels = signals_of(robot)
    configs: dict[str, SignalConfig] = {key: getattr(log, key) or SignalConfig() for key in labels}
    headings = {key: config.columns for key, config in configs.items() if config.columns}
    table = Table(path, [log.time, *(h for part in headings.values() for h in part)], log.decimal)
    holds = f"the columns are: {', '.join(table.columns)}"
    for key, config in configs.items():
        expected = config.joints or labels[key]
        if key not in headings and key not in OPTIONAL:
            raise InputError(f"{path}: the robot file needs log.{key}, a list of columns; {holds}")
        if len(headings.get(key, expected)) != len(expected):
            raise InputError(
                f"log.{key} has {len(headings[key])} columns; give {len(expected)},"
                f" for {', '.join(expected)}"
            )
    columns = [table.index(name, f"log.{key}") for key, part in headings.items() for name in part]
    edges = np.cumsum([1, *map(len, headings.values())])
    builders = {
        key: StreamBuilder(key, labels[key], configs[key], ", ".join(part))
        for key, part in headings.items()
    }
    for rows in table.batches(table.index(log.time, "log.time"), columns, SECONDS[log.time_unit]):
        time, parts = rows[:, 0].copy(), np.hsplit(rows, edges)[1:-1]
        for (key, builder), part in zip(builders.items(), parts, strict=True):
            builder.add(time, 0 * time, builder.arranged(part, configs[key].joints or labels[key]))
    for builder in builders.values():
        builder.dropped.update(table.skipped)
    return Log({key: builder.finish() for key, builder in builders.items()}, [], holds)
