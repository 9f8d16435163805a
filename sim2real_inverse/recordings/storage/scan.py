"""What every kind of storage file is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.recordings.storage.limits import Expansion

HEAD_BYTES = 16
"""Enough of a message for its stamp."""
BATCH_BYTES = 8 << 20  # Decoded at once: enough for numpy, and little memory.


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    encoding: str
    """`cdr` or `ros1`, or one that cannot be decoded."""
    definition: str = ""


@dataclass
class Pile:
    """One topic's messages that wait to be handed on."""

    topic: Topic
    keep: int
    """How many bytes of each to keep."""
    times: list[int] = field(default_factory=list)
    contents: list[bytes] = field(default_factory=list)


class Scan:
    """One pass over some files. `take` gets each topic's log times, in seconds, and messages."""

    def __init__(
        self, keep: Callable[[Topic], int], take: Callable[[Topic, Array, list[bytes]], None]
    ) -> None:
        self._keep, self._take = keep, take
        self._piles: dict[Topic, Pile] = {}
        self._waiting = 0
        self.expansion = Expansion()
        self.counts: dict[Topic, int] = {}
        self.problems: list[str] = []

    def pile(self, topic: Topic) -> Pile:
        """Where a topic's messages wait to be handed on."""
        if topic not in self._piles:
            self._piles[topic], self.counts[topic] = Pile(topic, self._keep(topic)), 0
        return self._piles[topic]

    def has_read(self, size: int) -> None:
        """Counts bytes, and flushes after a batch of them."""
        self._waiting += size
        if self._waiting >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        """Hands on all that waits."""
        self._waiting = 0
        for topic, pile in self._piles.items():
            if pile.times:
                self.counts[topic] += len(pile.times)
                # Whole seconds apart from their fraction, or rounding would shift the stamps.
                seconds, nanoseconds = np.divmod(np.array(pile.times), 10**9)
                self._take(topic, seconds + 1e-9 * nanoseconds, pile.contents)
                pile.times.clear()
                pile.contents.clear()
