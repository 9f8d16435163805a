"""The CDR wire format, for messages too frequent to pass through generated Python classes."""

import struct

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError

_PREAMBLE = b"\x00\x01\x00\x00"
_TIME = struct.Struct("<iI")


class Cursor:
    """Reads fields in order. Alignment counts from the end of the four-byte preamble."""

    def __init__(self, raw: bytes) -> None:
        if len(raw) < 4 or raw[1] > 1:
            raise InputError("the message is not plain CDR")
        self._raw = raw
        self._order = "<" if raw[1] else ">"
        self.offset = 4
        self.values_passed: list[Array] = []

    def _take(self, size: int, alignment: int) -> int:
        start = self.offset + (4 - self.offset) % alignment
        self.offset = start + size
        if self.offset > len(self._raw):
            raise InputError("the message is cut short, or of another type")
        return start

    def byte(self) -> int:
        """A uint8."""
        return self._raw[self._take(1, 1)]

    def count(self) -> int:
        """A uint32."""
        return int(struct.unpack_from(self._order + "I", self._raw, self._take(4, 4))[0])

    def time(self) -> float:
        """A stamp or a duration, s."""
        seconds, nanoseconds = struct.unpack_from(self._order + "iI", self._raw, self._take(8, 4))
        return float(seconds + 1e-9 * nanoseconds)

    def past_header(self) -> "Cursor":
        """Steps over a stamp and a frame."""
        self.time(), self.text()
        return self

    def octets(self) -> bytes:
        """A sequence of bytes."""
        start = self._take(self.count(), 1)
        return bytes(self._raw[start : self.offset])

    def text(self) -> str:
        """A string."""
        return self.octets()[:-1].decode(errors="replace")

    def texts(self) -> list[str]:
        """A sequence of strings."""
        return [self.text() for _ in range(self.count())]

    def floats(self, count: int | None = None) -> Array:
        """A fixed array of `count`, or else a sequence. The result is a read-only view."""
        count = self.count() if count is None else count
        start = self._take(8 * count, 8 if count else 1)
        return np.frombuffer(self._raw, self._order + "f8", count, start)

    def words(self, kind: str) -> Array:
        """A sequence of four-byte numbers, `f4` or `i4`."""
        count = self.count()
        return np.frombuffer(self._raw, self._order + kind, count, self._take(4 * count, 4))

    def float_slots(self) -> Array:
        """Step over a sequence, and give its places in the message seen as an array of floats."""
        count = self.count()
        first = (self._take(8 * count, 8 if count else 1) - 4) // 8
        slots = np.arange(first, first + count)
        self.values_passed.append(slots)
        return slots


class Builder:
    """Writes fields in order, little-endian."""

    def __init__(self) -> None:
        self._raw = bytearray(_PREAMBLE)

    def _put(self, content: bytes, alignment: int) -> "Builder":
        self._raw += bytes((4 - len(self._raw)) % alignment) + content
        return self

    def count(self, value: int) -> "Builder":
        """A uint32."""
        return self._put(struct.pack("<I", value), 4)

    def time(self, seconds: float) -> "Builder":
        """A stamp or a duration."""
        return self._put(_TIME.pack(*divmod(nanoseconds(seconds), 10**9)), 4)

    def text(self, value: str) -> "Builder":
        """A string."""
        encoded = value.encode() + b"\0"
        return self.count(len(encoded))._put(encoded, 1)

    def texts(self, values: list[str]) -> "Builder":
        """A sequence of strings."""
        self.count(len(values))
        for value in values:
            self.text(value)
        return self

    def verbatim(self, content: bytes) -> "Builder":
        """Bytes, with no length and no alignment."""
        return self._put(content, 1)

    def fixed(self, values: Array) -> "Builder":
        """A fixed array of float64."""
        return self._put(values.astype("<f8", copy=False).tobytes(), 8)

    def floats(self, values: Array | None) -> "Builder":
        """A sequence of float64, which is empty for None."""
        if values is None or values.size == 0:
            return self.count(0)
        return self.count(values.size).fixed(values)

    def done(self) -> bytes:
        """The whole message."""
        return bytes(self._raw)


def stamped_start(seconds: float) -> bytes:
    """The first bytes of a message that has a header."""
    whole, micros = divmod(round(seconds * 1e6), 1_000_000)
    return _PREAMBLE + _TIME.pack(whole, 1000 * micros)


def nanoseconds(seconds: float) -> int:
    """Rounded to microseconds, which a float still resolves at today's dates."""
    return round(seconds * 1e6) * 1000
