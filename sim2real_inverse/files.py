"""Writing files that other processes may be reading."""

import os
from pathlib import Path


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
