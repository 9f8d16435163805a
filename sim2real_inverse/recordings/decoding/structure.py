"""Where each field lies in one serialised message, of any type, from ROS 1 or ROS 2."""

import re
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.recordings.decoding.definitions import Definitions

_ALIASES = {"bool": "uint8", "byte": "uint8", "char": "uint8", "octet": "uint8"}
_PLACEHOLDER = "structure_needs_at_least_one_member"
_STEP = re.compile(r"\.?([A-Za-z_]\w*)|\[(\*|-?\d+|-?\d*:-?\d*)\]", re.ASCII)
_DEEPEST = 32  # Levels of nesting, to stop a type that contains itself.
_MOST_PARTS = 200_000  # In one message, to stop a corrupt length.


class MalformedError(Exception):
    """This message is not what its type says. Others on the topic may be."""


@dataclass(frozen=True)
class Numbers:
    """A run of numbers, by the offset of each."""

    dtype: np.dtype[Any]
    offsets: range


@dataclass(frozen=True)
class Text:
    value: str
    span: range


class Structure:
    """Any message of the same length, with the same bytes at `frame`, has the same structure."""

    def __init__(self, raw: bytes, message_type: str, definitions: Definitions, ros1: bool) -> None:
        if not ros1 and (len(raw) < 4 or raw[1] > 1):
            raise MalformedError
        self._raw, self._definitions, self._ros1 = raw, definitions, ros1
        self._order = "<" if ros1 or raw[1] else ">"
        self._at, self._parts = 0 if ros1 else 4, 0
        self.frame: list[int] = [] if ros1 else [1]
        self.root = self._message(message_type, 0)

    def find(self, path: str) -> list[Any]:
        """The `Numbers` or `Text`s at a path such as `motors[*].q` or `data[0:6]`."""
        if _STEP.sub("", path):
            raise InputError(f"{path!r} is not a field; write it as in `motors[0:12].q`")
        nodes = [self.root]
        for name, index in _STEP.findall(path):
            nodes = [
                found
                for node in nodes
                for found in (_member(node, name) if name else _elements(node, index, path))
            ]
        leaves = [leaf for node in nodes for leaf in (node if isinstance(node, list) else [node])]
        for leaf in leaves:
            if isinstance(leaf, dict):
                raise InputError(f"{path} is a message; add one of its fields: {', '.join(leaf)}")
        return leaves

    def _message(self, name: str, depth: int) -> dict[str, Any]:
        if name not in self._definitions:
            raise InputError(
                f"{name} is not defined in the bag; name its .msg file in log.messages"
            )
        if depth > _DEEPEST:
            raise InputError(f"the definition of {name} contains itself")
        fields = self._definitions[name][1]
        skipped = _PLACEHOLDER if self._ros1 else None
        return {key: self._field(kind, depth + 1) for key, kind in fields if key != skipped}

    def _field(self, description: Any, depth: int) -> Any:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise MalformedError
        kind, detail = description
        if kind == Nodetype.NAME:
            return self._message(detail, depth)
        if kind == Nodetype.BASE:
            return self._text() if detail[0] == "string" else self._numbers(detail[0], 1)
        inner, count = detail
        count = count if kind == Nodetype.ARRAY else self._count()
        if inner[0] == Nodetype.BASE and inner[1][0] != "string":
            return self._numbers(inner[1][0], count)
        return [self._field(inner, depth) for _ in range(count)]

    def _take(self, size: int, alignment: int) -> range:
        start = self._at if self._ros1 else self._at + (4 - self._at) % alignment
        self._at = start + size
        if self._at > len(self._raw):
            raise MalformedError
        return range(start, self._at)

    def _count(self) -> int:
        span = self._take(4, 4)
        self.frame += span
        return int(struct.unpack_from(self._order + "I", self._raw, span.start)[0])

    def _text(self) -> Text:
        span = self._take(self._count(), 1)
        return Text(self._raw[span.start : span.stop].rstrip(b"\0").decode(errors="replace"), span)

    def _numbers(self, name: str, count: int) -> Numbers:
        try:
            dtype = np.dtype(_ALIASES.get(name, name)).newbyteorder(self._order)  # type: ignore[arg-type]
        except TypeError:
            raise InputError(f"fields of type {name} cannot be read") from None
        size = dtype.itemsize
        return Numbers(dtype, self._take(size * count, size if count else 1)[::size])


def _member(node: Any, name: str) -> list[Any]:
    if isinstance(node, list):
        return [found for element in node for found in _member(element, name)]
    if not isinstance(node, dict) or name not in node:
        raise unknown("field", name, node if isinstance(node, dict) else [])
    return [node[name]]


def _elements(node: Any, index: str, path: str) -> list[Any]:
    if not isinstance(node, (list, Numbers)):
        raise InputError(f"{path} has an index on something that is no array")
    first, colon, last = index.replace("*", ":").partition(":")
    chosen = slice(int(first) if first else None, int(last) if last else None)
    if not colon:
        chosen = slice(int(first), int(first) + 1 or None)
    return node[chosen] if isinstance(node, list) else [Numbers(node.dtype, node.offsets[chosen])]
