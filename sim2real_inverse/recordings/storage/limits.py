"""Decompressing within limits that no real recording comes near."""

import bz2
import io
from collections.abc import Iterator
from typing import IO, Any

import lz4.frame
import zstandard

from sim2real_inverse.errors import InputError

LARGEST_RECORD = 1 << 30  # Bytes in one chunk or message.
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_FREE_EXPANSION = 1 << 29  # Bytes that any file may decompress to.
_LARGEST_RATIO = 5000  # Times its own size, that a file may decompress to beyond those.
_PIECE = 1 << 20  # Bytes decompressed between checks.
_DAMAGE = (zstandard.ZstdError, EOFError, OSError, RuntimeError)


def check_size(size: int) -> None:
    """Raises for a chunk or message of more bytes than the limit."""
    if size > LARGEST_RECORD:
        raise InputError(f"a chunk or message of {size:,} bytes is over the limit of 1 GiB")


class Expansion:
    """Counts over a whole bag, so that many small bombs are no better than one large one."""

    def __init__(self) -> None:
        self._packed = self._unpacked = 0

    def pieces(self, source: IO[bytes], method: str) -> Iterator[bytes]:
        """As much as can be decompressed. The caller finds out whether that is all."""
        reader, position = _open(source, method), source.tell()
        while True:
            try:
                piece = reader.read1(_PIECE)
            except _DAMAGE:
                return
            if not piece:
                return
            self._packed += source.tell() - position
            self._unpacked += len(piece)
            position = source.tell()
            if self._unpacked > max(_FREE_EXPANSION, _LARGEST_RATIO * self._packed):
                raise InputError(f"it decompresses to over {_LARGEST_RATIO} times its size")
            yield piece

    def unpack(self, packed: bytes, method: str, most: int = LARGEST_RECORD) -> bytes:
        """The whole content, or a little over `most` bytes of it."""
        whole = io.BytesIO()
        for piece in self.pieces(io.BytesIO(packed), method):
            whole.write(piece)
            check_size(whole.tell())
            if whole.tell() > most:
                break
        return whole.getvalue()

    def message(self, content: bytes) -> bytes:
        """rosbag2 may compress each message, and says so only in metadata that may be absent."""
        return self.unpack(content, "zstd") if content[:4] == ZSTD_MAGIC else content


def _open(source: IO[bytes], method: str) -> Any:
    if method == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(source, 1 << 14, read_across_frames=True)
    if method == "lz4":
        return lz4.frame.open(source)
    if method == "bz2":
        return bz2.open(source)
    raise InputError(f"its compression {method!r} is unknown; valid choices: zstd, lz4, bz2")
