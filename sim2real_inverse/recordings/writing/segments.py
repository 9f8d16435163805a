"""A run's recording, as numbered bags that the trainer can read while more are written."""

import io
import itertools
import json
import os
import re
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from mcap.exceptions import McapError
from mcap.records import Metadata
from mcap.stream_reader import StreamReader

from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.storage.files import METADATA, storage_files
from sim2real_inverse.recordings.streams import TERMS_TOPIC
from sim2real_inverse.recordings.writing.writer import BagWriter, Entry

_PREFIX = "segment_"
_FORMAT = 1
_MARK = re.compile(rb"\x89MCAP.*sim2real_inverse \S+, segment format ([0-9]+)", re.DOTALL)
_HEADER_BYTES = 128  # Within which the mark lies.
_RECORD = "sim2real_inverse"
_ORIGIN_BYTES = 1 << 16  # Within which the origin's record lies.


def numbered_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    """By number, oldest first, finished or not."""
    # A long run has thousands, and the trainer asks ten times a second.
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    numbers = ((name.removeprefix(_PREFIX), name) for name in names if name.startswith(_PREFIX))
    wanted = sorted((int(n), name) for n, name in numbers if n.isdecimal() and int(n) > after)
    return {number: folder / name for number, name in wanted}


def segment_path(folder: Path, number: int) -> Path:
    """Its folder."""
    return folder / f"{_PREFIX}{number:06}"


def begin_segment(path: Path, origin: dict[str, Any]) -> BagWriter:
    """`origin` says what it is recorded from."""
    bag = BagWriter(path, f", segment format {_FORMAT}")
    bag.add_metadata(_RECORD, {key: json.dumps(value) for key, value in origin.items()})
    return bag


def terms_mark(origin: dict[str, Any], time: int) -> list[Entry]:
    """A message on the `TERMS_TOPIC`, unless the driver's terms are the model's anyway."""
    driver = origin.get("ros.joints", {})
    if set(driver.get("scale", ())) <= {1} and not any(driver.get("offset", ())):
        return []
    return [(time, TERMS_TOPIC, standard.FLOAT_ARRAY, standard.encode_float_array(np.empty(0)))]


def segment_origin(bag: Path) -> dict[str, Any] | None:
    """What a segment says that it was recorded from, and None for any other bag.

    A segment holds the model's terms, not the driver's. Its header says so, under any name.
    """
    try:
        with next(filter(Path.is_file, storage_files(bag))).open("rb") as stream:
            start = stream.read(_ORIGIN_BYTES)
    except (OSError, StopIteration):
        return None
    if not (found := _MARK.match(start[:_HEADER_BYTES])):
        return None
    if int(found[1]) != _FORMAT:
        raise InputError(f"{bag} has format {int(found[1])}; this release reads {_FORMAT}")
    # The first release wrote no such record, and a file may be cut before it.
    with suppress(McapError, struct.error, ValueError):
        _, record = itertools.islice(StreamReader(io.BytesIO(start), emit_chunks=True).records, 2)
        if isinstance(record, Metadata) and record.name == _RECORD:
            return {key: json.loads(value) for key, value in record.metadata.items()}
    return {}


def is_segment(bag: Path) -> bool:
    """Whether a run wrote this bag."""
    return segment_origin(bag) is not None


def finished_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    """By number, oldest first."""
    segments = numbered_segments(folder, after).items()
    return {number: path for number, path in segments if (path / METADATA).is_file()}
