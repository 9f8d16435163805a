"""Pulling the same fields out of many messages at once.

A publisher's messages differ in little but their numbers. So the structure is worked out once, and
numpy then reads all the messages that share it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.decoding.definitions import Definitions
from sim2real_inverse.recordings.decoding.structure import MalformedError, Numbers, Structure, Text
from sim2real_inverse.recordings.storage.scan import HEAD_BYTES, Topic

_STAMPS = {"std_msgs/msg/Header", "builtin_interfaces/msg/Time"}
_COMPARED_AT_ONCE = 4096  # Messages, to bound the memory that comparing takes.


@dataclass(frozen=True)
class Group:
    """Messages of one structure."""

    rows: Array
    values: list[Array]
    """For each field asked for, a row a message."""
    names: list[list[str]]
    """For each field of names asked for."""


def stamps_of(topic: Topic, definitions: Definitions, contents: list[bytes]) -> Array:
    """Seconds, or zero where a message does not begin with a header or a time."""
    fields = definitions[topic.type][1] if topic.type in definitions else []
    first = fields[0][1][1] if fields else None
    if not (isinstance(first, str) and first in _STAMPS and topic.encoding in ("cdr", "ros1")):
        return np.zeros(len(contents))
    # The stamp follows ROS 2's preamble, or a ROS 1 header's sequence number.
    column = int(topic.encoding == "cdr" or first.endswith("Header"))
    heads = np.array(contents, dtype=f"S{HEAD_BYTES}").view("<i4").reshape(len(contents), -1)
    if topic.encoding == "cdr":
        heads = np.where(heads[:, :1] & 0xFF00, heads, heads.byteswap())
    return heads[:, column] + 1e-9 * heads[:, column + 1]


def extract(
    topic: Topic,
    definitions: Definitions,
    contents: list[bytes],
    fields: Sequence[str],
    name_fields: Sequence[str],
) -> Iterator[Group]:
    """Malformed messages are in no group."""
    if topic.encoding not in ("cdr", "ros1"):
        raise InputError(f"its encoding {topic.encoding!r} cannot be read; cdr and ros1 can")
    lengths = np.fromiter(map(len, contents), int, len(contents))
    order = lengths.argsort(kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        for rows in np.array_split(alike, 1 + len(alike) // _COMPARED_AT_ONCE):
            joined = b"".join([contents[row] for row in rows.tolist()])
            table = np.frombuffer(joined, np.uint8).reshape(len(rows), lengths[rows[0]])
            left = np.arange(len(rows))
            while len(left):
                raw, ros1 = contents[rows[left[0]]], topic.encoding == "ros1"
                try:
                    structure = Structure(raw, topic.type, definitions, ros1)
                except MalformedError:
                    left = left[1:]
                    continue
                numbers = [_leaves(structure, path, Numbers) for path in fields]
                texts = [_leaves(structure, path, Text) for path in name_fields]
                frame = structure.frame + [at for part in texts for t in part for at in t.span]
                shapes = table[:, frame][left]
                same = (shapes == shapes[0]).all(axis=1)
                chosen = table if len(left) == len(rows) and same.all() else table[left[same]]
                names = [[text.value for text in part] for part in texts]
                yield Group(rows[left[same]], [_read(chosen, runs) for runs in numbers], names)
                left = left[~same]


def _leaves(structure: Structure, path: str, kind: type) -> list[Any]:
    leaves = structure.find(path)
    if not all(isinstance(leaf, kind) for leaf in leaves):
        raise InputError(f"the field {path} holds {'numbers' if kind is Text else 'text'}")
    return leaves


def _read(table: Array, runs: list[Numbers]) -> Array:
    columns = [np.empty((len(table), 0))]
    for run in filter(lambda run: run.offsets, runs):
        span = table[:, run.offsets[0] : run.offsets[-1] + run.dtype.itemsize]
        columns.append(np.ascontiguousarray(span).view(run.dtype))
    with np.errstate(invalid="ignore"):
        return np.hstack(columns)
