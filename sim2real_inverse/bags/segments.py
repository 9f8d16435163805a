"""A run's recording, as numbered bags that the trainer can read while more are written."""

import os
import re
from pathlib import Path

from sim2real_inverse.bags.storage.files import METADATA, storage_files
from sim2real_inverse.bags.writer import BagWriter
from sim2real_inverse.errors import InputError

_PREFIX = "segment_"
_FORMAT = 1
_MARK = re.compile(rb"\x89MCAP.*sim2real_inverse \S+, segment format ([0-9]+)", re.DOTALL)
_HEADER_BYTES = 128


def numbered_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    # A long run has thousands, and the trainer asks ten times a second.
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    numbers = ((name.removeprefix(_PREFIX), name) for name in names if name.startswith(_PREFIX))
    wanted = sorted((int(n), name) for n, name in numbers if n.isdecimal() and int(n) > after)
    return {number: folder / name for number, name in wanted}


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"{_PREFIX}{number:06}"


def begin_segment(path: Path) -> BagWriter:
    return BagWriter(path, f", segment format {_FORMAT}")


def is_segment(bag: Path) -> bool:
    """A segment holds the model's terms, not the driver's. Its header says so, under any name."""
    try:
        with next(filter(Path.is_file, storage_files(bag))).open("rb") as stream:
            found = _MARK.match(stream.read(_HEADER_BYTES))
    except (OSError, StopIteration):
        return False
    if found and int(found[1]) != _FORMAT:
        raise InputError(f"{bag} has format {int(found[1])}; this release reads {_FORMAT}")
    return bool(found)


def finished_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    """By number, oldest first."""
    segments = numbered_segments(folder, after).items()
    return {number: path for number, path in segments if (path / METADATA).is_file()}
