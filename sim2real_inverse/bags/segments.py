"""A run's recording, as numbered bags that the trainer can read while more are written."""

from pathlib import Path

from sim2real_inverse.bags.writer import METADATA, BagWriter

_PREFIX = "segment_"
_FLUSH_SECONDS = 0.5

Entry = tuple[int, str, str, bytes]
"""Log time in nanoseconds, topic, type and content."""


def _numbered(folder: Path) -> dict[int, Path]:
    names = ((path.name[len(_PREFIX) :], path) for path in folder.glob(f"{_PREFIX}*"))
    return dict(sorted((int(number), path) for number, path in names if number.isdecimal()))


def finished_segments(folder: Path, after: int = 0) -> dict[int, Path]:
    """By number, oldest first."""
    numbered = _numbered(folder).items()
    return {n: path for n, path in numbered if n > after and (path / METADATA).is_file()}


class SegmentRecorder:
    def __init__(self, folder: Path, seconds: float) -> None:
        self._folder, self._seconds = folder, seconds
        self._number = max(_numbered(folder), default=0)
        self._bag: BagWriter | None = None
        self._flushed = 0.0

    def write(self, entries: list[Entry]) -> None:
        if not entries:
            return
        if self._bag is None:
            self._number += 1
            self._bag, self._flushed = BagWriter(self._folder / f"{_PREFIX}{self._number:06}"), 0.0
        for entry in sorted(entries, key=lambda entry: entry[0]):
            self._bag.write(*entry)
        if self._bag.seconds >= self._seconds:
            self.finish()
        elif self._bag.seconds >= self._flushed + _FLUSH_SECONDS:
            self._bag.flush()
            self._flushed = self._bag.seconds

    def finish(self) -> None:
        bag, self._bag = self._bag, None
        if bag is not None:
            bag.close()
