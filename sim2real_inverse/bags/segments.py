"""A run's recording, as numbered bags that the trainer can read while more are written."""

import os
from pathlib import Path

from sim2real_inverse.bags.storage.files import METADATA

_PREFIX = "segment_"


def numbered_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    # A long run has thousands, and the trainer asks ten times a second.
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    numbers = ((name.removeprefix(_PREFIX), name) for name in names if name.startswith(_PREFIX))
    wanted = sorted((int(n), name) for n, name in numbers if n.isdecimal() and int(n) > after)
    return {number: folder / name for number, name in wanted}


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"{_PREFIX}{number:06}"


def is_segment(bag: Path) -> bool:
    folder = bag if bag.is_dir() else bag.parent
    return folder.name.startswith(_PREFIX) and folder.name.removeprefix(_PREFIX).isdecimal()


def finished_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    """By number, oldest first."""
    return {
        n: path
        for n, path in numbered_segments(folder, after).items()
        if (path / METADATA).is_file()
    }
