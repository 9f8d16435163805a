"""Writing a run's segments, within its share of the disk."""

import shutil
import time
from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.writing.segments import (
    begin_segment,
    is_segment,
    numbered_segments,
    segment_path,
    terms_mark,
)
from sim2real_inverse.recordings.writing.writer import BagWriter, Entry

_FLUSH_SECONDS = 0.5  # s: the most that a crash loses
_RECOUNT_SECONDS = 5.0  # s between looks at a full folder, which are slow
# Left for models, fault records and the rest of the machine.
_SPARE_BYTES = 100e6


class DiskBudget:
    def __init__(self, folder: Path, megabytes: float, deletes_oldest: bool) -> None:
        self._folder, self._budget, self._deletes = folder, 1e6 * megabytes, deletes_oldest
        self._measure()

    @property
    def megabytes(self) -> float:
        """Of the finished segments."""
        return 1e-6 * sum(self._sizes.values())

    def add(self, segment: Path) -> None:
        """Counts a finished segment."""
        self._sizes[segment] = sum(file.stat().st_size for file in segment.iterdir())

    def make_room(self) -> None:
        """Raises if another segment must not be begun."""
        if self._shortage() and time.monotonic() - self._measured > _RECOUNT_SECONDS:
            self._measure()
        # A disk that something else has filled is no reason to give up the recording so far.
        while self._deletes and 1e6 * self.megabytes >= self._budget:
            oldest = next(iter(self._sizes))
            del self._sizes[oldest]
            shutil.rmtree(oldest, ignore_errors=True)
        if shortage := self._shortage():
            raise InputError(shortage)

    def _shortage(self) -> str:
        if 1e6 * self.megabytes >= self._budget:
            return f"the bags have reached learning.disk_budget, {1e-6 * self._budget:g} MB"
        if shutil.disk_usage(self._folder).free < _SPARE_BYTES:
            return f"the disk has less than {1e-6 * _SPARE_BYTES:g} MB free"
        return ""

    def _measure(self) -> None:
        """Again from time to time, since the user may have made room."""
        self._sizes: dict[Path, int] = {}
        self._measured = time.monotonic()
        for segment in filter(Path.is_dir, numbered_segments(self._folder).values()):
            # A bag of the user's own is never deleted, whatever its name.
            if is_segment(segment):
                self.add(segment)


class SegmentRecorder:
    def __init__(self, folder: Path, seconds: float, budget: DiskBudget | None = None) -> None:
        self._folder, self._seconds, self._budget = folder, seconds, budget
        self._number = max(numbered_segments(folder), default=0)
        self._bag: BagWriter | None = None
        self._flushed = 0.0
        self.origin: dict[str, Any] = {}
        """What the segments to come are recorded from."""

    @property
    def is_open(self) -> bool:
        """Whether a segment is being written."""
        return self._bag is not None

    def write(self, entries: list[Entry]) -> bool:
        """True if all that has been written so far would now survive a crash."""
        if not entries:
            return False
        if self._bag is None:
            if self._budget is not None:
                self._budget.make_room()
            self._number += 1
            self._bag, self._flushed = begin_segment(self._path(), self.origin), time.monotonic()
            entries = [*terms_mark(self.origin, min(entry[0] for entry in entries)), *entries]
        bag, self._bag = self._bag, None
        # A bag that fails is left as it is, and the next write begins another.
        for entry in sorted(entries, key=lambda entry: entry[0]):
            bag.write(*entry)
        flushes = time.monotonic() - self._flushed >= _FLUSH_SECONDS
        if flushes:
            bag.flush()
            self._flushed = time.monotonic()
        self._bag = bag
        if bag.seconds >= self._seconds:
            self.finish()
        return flushes or self._bag is None

    def finish(self) -> None:
        """Ends the segment, if there is one, so that the trainer can read it."""
        bag, self._bag = self._bag, None
        if bag is not None:
            bag.close()
            if self._budget is not None:
                self._budget.add(self._path())

    def _path(self) -> Path:
        return segment_path(self._folder, self._number)
