"""Writing files that other processes may be reading."""

import os
from pathlib import Path

_LFS = b"version https://git-lfs."


def write_atomically(path: Path, content: bytes) -> None:
    """Readers, and a restart after a crash, find the old content or the new and never a part."""
    # The name is cut, since one that is nearly the longest allowed would grow past that.
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def is_lfs_pointer(path: Path) -> bool:
    """Whether it is what a clone without Git LFS has in place of a large file."""
    with path.open("rb") as stream:
        return stream.read(len(_LFS)) == _LFS
