"""Saving the last seconds before a fault."""

import csv
import io
import itertools
import json
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import column_names
from sim2real_inverse.files import write_atomically

_FORMAT = 1


_SAVE_DELAY = 0.05  # s, so that the safe action goes first
_ROW_PAUSE = 0.0001  # s, in which the tick can have Python's lock


class FaultRecords:
    """Saves them in a thread, so that commands keep their pace."""

    def __init__(self, folder: Path, joints: list[str], log: Callable[[int, str], None]) -> None:
        self._folder, self._joints, self._log = folder, joints, log
        self._saver = ThreadPoolExecutor(1)

    def save(self, reason: str, rows: Array) -> None:
        """Returns at once."""
        self._saver.submit(self._save, reason, rows)

    def close(self) -> None:
        """Waits until all have been saved."""
        self._saver.shutdown()

    def _save(self, reason: str, rows: Array) -> None:
        time.sleep(_SAVE_DELAY)
        self._log(logging.ERROR, f"fault: {reason}")
        try:
            where = _write(self._folder, self._joints, reason, rows)
            self._log(logging.INFO, f"saved the last seconds in {where}")
        except OSError as error:
            self._log(logging.WARNING, f"cannot save the last seconds: {error}")


def _write(folder: Path, joints: list[str], reason: str, rows: Array) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        target = folder / f"fault_{number:04}"
        try:
            target.mkdir()
            break
        except FileExistsError:
            continue
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(column_names(joints))
    for row in rows:
        table.writerow(row.tolist())
        time.sleep(_ROW_PAUSE)
    write_atomically(target / "ticks.csv", text.getvalue().encode())
    about = {"format": _FORMAT, "reason": reason, "saved": time.strftime("%Y-%m-%dT%H:%M:%S%z")}
    write_atomically(target / "fault.json", json.dumps(about, indent=1).encode())
    return target
