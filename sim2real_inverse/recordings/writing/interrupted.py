"""Saving what a recorder had written when it was killed."""

import sys
import tempfile
from pathlib import Path

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.recordings.storage.files import METADATA, scan_bag
from sim2real_inverse.recordings.storage.scan import Scan, Topic
from sim2real_inverse.recordings.writing.segments import (
    begin_segment,
    numbered_segments,
    segment_origin,
)
from sim2real_inverse.recordings.writing.writer import Entry


def whole_messages(storage: Path) -> list[Entry]:
    """All that can still be read from a file that was cut off, in order of time."""
    entries: list[Entry] = []

    def take(topic: Topic, times: Array, contents: list[bytes]) -> None:
        for seconds, content in zip(times.tolist(), contents, strict=True):
            entries.append((nanoseconds(seconds), topic.name, topic.type, content))

    try:
        scan_bag(storage, Scan(lambda _: sys.maxsize, take))
    except InputError:
        return []
    return sorted(entries, key=lambda entry: entry[0])


def finish_interrupted(folder: Path) -> list[Path]:
    """Make whole bags of the segments that a killed recorder left. Returns those that it made."""
    mended = []
    for path in numbered_segments(folder).values():
        storage = path / f"{path.name}_0.mcap"
        if (path / METADATA).exists() or not storage.is_file():
            continue
        if (origin := segment_origin(path)) is None or not (entries := whole_messages(storage)):
            continue
        with tempfile.TemporaryDirectory(prefix=".mending_", dir=folder) as scratch:
            bag = begin_segment(Path(scratch, path.name), origin)
            for entry in entries:
                bag.write(*entry)
            bag.close()
            for name in (storage.name, METADATA):
                Path(scratch, path.name, name).replace(path / name)
        mended.append(path)
    return mended
