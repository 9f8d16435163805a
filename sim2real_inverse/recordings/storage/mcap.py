"""MCAP files. The `mcap` library builds an object a message, and `bench load` shows the cost."""

import struct
import zlib
from typing import IO

from sim2real_inverse.recordings.storage.limits import ZSTD_MAGIC, check_size
from sim2real_inverse.recordings.storage.scan import Pile, Scan, Topic

MAGIC = b"\x89MCAP0\r\n"
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK = 2, 3, 4, 5, 6  # The format's opcodes.
_RECORD = struct.Struct("<BQ")
_MESSAGE_START = struct.Struct("<BQH4xQ8x")
_CHUNK_START = struct.Struct("<16xQI")
_FIRST_COMPRESSED_BYTE = ZSTD_MAGIC[0]


class McapFile:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._schemas: dict[int, tuple[str, str]] = {}
        self._piles: dict[int, Pile] = {}
        self._damaged = self._orphans = 0

    def read(self, stream: IO[bytes], size: int) -> list[str]:
        """Returns what was lost."""
        stream.seek(len(MAGIC))
        ended = False
        while not ended and len(head := stream.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            ended, present = kind == _FOOTER, min(length, size - stream.tell())
            if kind == 0:
                break
            if not _SCHEMA <= kind <= _CHUNK:
                stream.seek(present, 1)
                continue
            check_size(present)
            body = stream.read(present)
            try:
                whole = present == length
                self._walk(self._unpack(body, whole) if kind == _CHUNK else head + body)
            except struct.error:
                self._damaged += present == length
        losses = {
            "is cut short; the messages before the cut were read": not ended,
            f"has {self._damaged} damaged chunks or records, which were skipped": self._damaged,
            f"has {self._orphans} messages on no known topic": self._orphans,
        }
        return [loss for loss, happened in losses.items() if happened]

    def _unpack(self, body: bytes, whole: bool) -> bytes:
        size, checksum = _CHUNK_START.unpack_from(body)
        method, at = _text(body, _CHUNK_START.size)
        check_size(size)
        records = body[at + 8 :][: struct.unpack_from("<Q", body, at)[0]]
        if method:
            records = self._scan.expansion.unpack(records, method, size)
        if whole and (len(records) != size or checksum and zlib.crc32(records) != checksum):
            raise struct.error
        return records

    def _walk(self, records: bytes) -> None:
        piles, start_of, skipped = self._piles, _MESSAGE_START.unpack_from, _MESSAGE_START.size
        at, size = 0, len(records)
        while at + _RECORD.size <= size:
            if records[at] != _MESSAGE or at + skipped > size:
                kind, length = _RECORD.unpack_from(records, at)
                at += _RECORD.size + length
                if at <= size:
                    self._declare(kind, records[at - length : at])
                continue
            _, length, channel, time = start_of(records, at)
            start, at = at + skipped, at + 9 + length
            if at > size:
                break
            if (pile := piles.get(channel)) is None:
                self._orphans += 1
                continue
            pile.times.append(time & 0x7FFFFFFFFFFFFFFF)
            if keep := pile.keep:
                if start < at and records[start] == _FIRST_COMPRESSED_BYTE:
                    pile.contents.append(self._scan.expansion.message(records[start:at])[:keep])
                else:
                    pile.contents.append(records[start : at if at - start < keep else start + keep])
        self._scan.has_read(size)

    def _declare(self, kind: int, body: bytes) -> None:
        if kind == _SCHEMA:
            name, at = _text(body, 2)
            self._schemas[struct.unpack_from("<H", body)[0]] = (
                name,
                _text(body, _text(body, at)[1])[0],
            )
        elif kind == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", body)
            name, at = _text(body, 4)
            message_type, definition = self._schemas.get(schema, ("", ""))
            topic = Topic(name, message_type, _text(body, at)[0], definition)
            self._piles[channel] = self._scan.pile(topic)


def _text(body: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", body, at)[0]
    return body[at + 4 : end].decode(errors="replace"), end
