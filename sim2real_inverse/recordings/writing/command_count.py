"""Accounting for every command that was sent."""

import json
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import write_atomically

_FORMAT = 1


class CommandCount:
    """Each sender numbers its commands, so even those that never arrived here are counted."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._senders: dict[str, int] = {}
        self.recorded = self.skipped = 0
        """In the bags, and sent while recording was switched off."""
        self.unflushed = 0
        if path.exists():
            self._read()

    @property
    def figures(self) -> dict[str, int]:
        """Commands sent, recorded, skipped and lost."""
        sent, recorded = sum(self._senders.values()), self.recorded + self.unflushed
        lost = sent - recorded - self.skipped
        return {"sent": sent, "recorded": recorded, "skipped": self.skipped, "lost": lost}

    def are_new(self, senders: Array, numbers: Array) -> Array:
        """Notes each row's count, and says which rows raise it."""
        new = np.zeros(len(senders), dtype=bool)
        for sender in np.unique(senders):
            rows, name = senders == sender, f"{int(sender):x}"
            counts = np.maximum.accumulate(np.append(self._senders.get(name, 0), numbers[rows]))
            new[rows], self._senders[name] = np.diff(counts) > 0, int(counts[-1])
        return new

    def commit(self) -> None:
        """The unflushed ones are now on disk."""
        self.recorded, self.unflushed = self.recorded + self.unflushed, 0

    def save(self) -> None:
        """Writes the file."""
        content = {"format": _FORMAT, **self.figures, "senders": self._senders}
        write_atomically(self._path, json.dumps(content, indent=1).encode())

    def _read(self) -> None:
        try:
            content = json.loads(self._path.read_bytes())
            if content["format"] != _FORMAT:
                raise ValueError(f"it has format {content['format']}; this release reads {_FORMAT}")
            self._senders = {name: int(count) for name, count in content["senders"].items()}
            self.recorded, self.skipped = int(content["recorded"]), int(content["skipped"])
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(f"cannot read {self._path}: {one_line(error)}") from None
