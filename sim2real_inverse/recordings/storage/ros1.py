"""ROS 1 bags, including those that were never closed."""

import io
import struct
from collections.abc import Iterator
from typing import IO

from sim2real_inverse.recordings.storage.limits import check_size
from sim2real_inverse.recordings.storage.scan import Pile, Scan, Topic

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
_LENGTH = struct.Struct("<I")

Fields = dict[bytes, bytes]


class Ros1File:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._piles: dict[bytes, Pile] = {}
        self._damaged = 0

    def read(self, stream: IO[bytes], size: int) -> list[str]:
        """Returns what was lost."""
        stream.seek(len(MAGIC))
        index = 0
        for fields, body, whole in _records(stream, size):
            if fields.get(b"op") == _BAG_HEADER:
                index = int.from_bytes(fields.get(b"index_pos", b""), "little")
            elif fields.get(b"op") == _CHUNK:
                self._read_chunk(fields, body, whole)
            elif whole:
                self._take(fields, body)
        losses = {
            "is cut short; the messages before the cut were read": not 0 < index <= stream.tell(),
            f"has {self._damaged} damaged chunks or records": self._damaged,
        }
        return [loss for loss, happened in losses.items() if happened]

    def _read_chunk(self, fields: Fields, body: bytes, whole: bool) -> None:
        size = int.from_bytes(fields.get(b"size", b""), "little")
        check_size(size)
        method = fields.get(b"compression", b"none").decode(errors="replace")
        if method != "none":
            body = self._scan.expansion.unpack(body, method, size)
        self._damaged += whole and len(body) != size
        for inner, content, is_whole in _records(io.BytesIO(body), len(body)):
            if is_whole:
                self._take(inner, content)

    def _take(self, fields: Fields, body: bytes) -> None:
        try:
            if fields[b"op"] == _CONNECTION:
                about = _fields(body)
                name, kind, definition = (
                    text.decode(errors="replace")
                    for text in (fields[b"topic"], about[b"type"], about[b"message_definition"])
                )
                topic = Topic(name, kind.replace("/", "/msg/"), "ros1", definition)
                self._piles[fields[b"conn"]] = self._scan.pile(topic)
            elif fields[b"op"] == _MESSAGE:
                pile = self._piles[fields[b"conn"]]
                seconds, nanoseconds = struct.unpack("<II", fields[b"time"])
                pile.times.append(seconds * 10**9 + nanoseconds)
                if pile.keep:
                    pile.contents.append(body[: pile.keep])
                self._scan.has_read(100 + len(body))
        except (KeyError, struct.error):
            self._damaged += 1


def _records(stream: IO[bytes], size: int) -> Iterator[tuple[Fields, bytes, bool]]:
    """Each record's fields and body, and whether the body is all there."""

    def block() -> tuple[bytes, bool]:
        (length,) = _LENGTH.unpack(stream.read(4))
        present = min(length, size - stream.tell())
        check_size(present)
        return stream.read(present), present == length

    try:
        while (header := block())[0]:
            yield _fields(header[0]), *block()
    except struct.error:
        return


def _fields(header: bytes) -> Fields:
    fields, at = {}, 0
    while at < len(header):
        start, at = at + 4, at + 4 + _LENGTH.unpack_from(header, at)[0]
        name, _, value = header[start:at].partition(b"=")
        fields[name] = value
    return fields
