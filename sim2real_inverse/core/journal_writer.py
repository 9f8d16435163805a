"""Keeping the run's journal."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.run_folder import journal
from sim2real_inverse.run_folder.journal import Glimpse


class JournalWriter:
    """The state is the commanders' word, so that a fault shows even once the planner has died."""

    def __init__(self, bus: Bus, path: Path) -> None:
        self._bus, self._path, self._last = bus, path, Glimpse()
        self._words: dict[str, str] = {}
        bus.subscribe(topics.GLIMPSES, self._write, newest=topics.GLIMPSES.depth)
        bus.subscribe(topics.FAULT_REASON, partial(self.note, "reason"))

    def note(self, key: str, text: str) -> None:
        """A new `state` or `reason`."""
        self._words[key] = text
        self._write(self._last)

    def _write(self, glimpse: Glimpse) -> None:
        state, reason = (self._words.get(key, "") for key in ("state", "reason"))
        self._last = replace(glimpse, state=state, reason=reason)
        try:
            journal.append(self._path, self._last)
        except OSError as error:
            self._bus.warn(f"cannot write the journal: {error}; control goes on", "journal", 60)
