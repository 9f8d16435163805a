"""Reading a stream of stamped messages that differ only in their stamps and their floats."""

import struct
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.messages.cdr import Cursor

Shape = TypeVar("Shape")

_KEPT = 8  # Layouts: enough for several publishers on one topic.


class _Layout(NamedTuple):
    size: int
    frame: Callable[[bytes], tuple[object, ...]]
    """Gives the stamp's two parts, then every run of bytes that is neither stamp nor float."""
    expected: tuple[object, ...]
    dtype: np.dtype[np.float64]
    slots: Array


class Layouts(Generic[Shape]):
    """`parse` gets a cursor just past the stamp, and returns the slots of the floats that it wants
    and whatever else it found. It runs only for a message unlike the last few."""

    def __init__(self, parse: Callable[[Cursor], tuple[Array, Shape]]) -> None:
        self._parse = parse
        self._known: list[tuple[_Layout, Shape]] = []

    def read(self, raw: bytes) -> tuple[float, Array, Shape]:
        """The stamp, a copy of the wanted floats, and the rest of what `parse` found."""
        for (size, frame, expected, dtype, slots), shape in self._known:
            if len(raw) == size and (parts := frame(raw))[2:] == expected:
                values = np.frombuffer(raw, dtype, (size - 4) // 8, 4)[slots]
                return parts[0] + 1e-9 * parts[1], values, shape  # type: ignore[operator]
        self._known = [self._learn(raw), *self._known[: _KEPT - 1]]
        return self.read(raw)

    def _learn(self, raw: bytes) -> tuple[_Layout, Shape]:
        cursor = Cursor(raw)
        cursor.time()
        slots, shape = self._parse(cursor)
        order = "<" if raw[1] else ">"
        pattern, end = [f"{order}4xiI"], 12
        for run in filter(len, cursor.values_passed):
            start = 4 + 8 * int(run[0])
            pattern.append(f"{start - end}s{8 * len(run)}x")
            end = start + 8 * len(run)
        frame = struct.Struct(f"{''.join(pattern)}{cursor.offset - end}s").unpack_from
        return _Layout(len(raw), frame, frame(raw)[2:], np.dtype(f"{order}f8"), slots), shape
