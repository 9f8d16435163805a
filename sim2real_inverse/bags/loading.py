"""From whatever people have recorded to recordings at the control rate."""

from collections.abc import Sequence
from pathlib import Path

from sim2real_inverse.bags.align import Aligned, align
from sim2real_inverse.bags.reader import read_bag
from sim2real_inverse.bags.segments import is_segment
from sim2real_inverse.bags.storage.files import find_bags, is_table
from sim2real_inverse.bags.table_reader import read_table
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.log_config import LogConfig
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, join_adjacent


def load_logs(paths: Sequence[Path], robot: Robot) -> Aligned:
    """Each path must give something. In a folder of bags, one that does not is noted."""
    result = Aligned()
    for path in paths:
        found, refusals = Aligned(), []
        for bag in find_bags(path):
            try:
                found.extend(_load(bag, robot))
            except InputError as error:
                refusals.append(error)
        if not found.recordings:
            raise refusals[0]
        found.notes += [f"skipped {error}" for error in refusals]
        found.recordings = join_adjacent(found.recordings, robot.dt)
        result.extend(found)
    return result


def read_recordings(path: Path, robot: Robot) -> list[Recording]:
    return load_logs([path], robot).recordings


def _load(bag: Path, robot: Robot) -> Aligned:
    config = LogConfig() if is_segment(bag) else robot.config.log
    log = (read_table if is_table(bag) else read_bag)(bag, robot, config)
    try:
        return align(log, robot, config)
    except InputError as error:
        raise InputError("; ".join([f"{bag}: {error}", *log.problems, log.holds])) from None
