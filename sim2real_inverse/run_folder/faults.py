"""Saving the last seconds before a fault."""

import csv
import io
import itertools
import json
import time
from pathlib import Path

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import column_names
from sim2real_inverse.files import write_atomically

_FORMAT = 1


def save_fault(folder: Path, joints: list[str], reason: str, rows: Array) -> Path:
    """Meant for a background thread: it pauses often, so that commands keep their pace."""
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
        time.sleep(0.0001)
    write_atomically(target / "ticks.csv", text.getvalue().encode())
    about = {"format": _FORMAT, "reason": reason, "saved": time.strftime("%Y-%m-%dT%H:%M:%S%z")}
    write_atomically(target / "fault.json", json.dumps(about, indent=1).encode())
    return target
