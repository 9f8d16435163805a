"""Telling by their messages whether publishers that should be idle are commanding the robot."""

import math
from collections import deque
from collections.abc import Callable

from sim2real_inverse.core.bus import Mailbox

DEPTH = 250  # Commands from one look to the next, from us and a rival at 1 kHz, and more.
_REMEMBERED = 1000  # Of our own commands, which come back within a look or two.
_RECENT = 1.0  # s for which a foreign command counts, so that a slow rival is seen throughout


class Traffic:
    """Every program on Unitree's SDK has one node name, so a name cannot tell them apart."""

    def __init__(self, inbox: Mailbox, clock: Callable[[], float]) -> None:
        self._inbox, self._clock = inbox, clock
        self._own: deque[bytes] = deque(maxlen=_REMEMBERED)
        self._heard = -math.inf

    def sent(self, raw: bytes) -> None:
        """One of our own."""
        self._own.append(raw)

    def is_foreign(self, excused: bool = False) -> bool:
        """Call several times a second. `excused` says that the guard may have been sending."""
        if (heard := {_content(raw) for raw, _ in self._inbox.take()}) and not excused:
            for raw in reversed(self._own):
                heard.discard(_content(raw))
                if not heard:
                    break
            else:
                self._heard = self._clock()
        return self._clock() - self._heard < _RECENT


def _content(raw: bytes) -> bytes:
    """A middleware may pad a message, and say so in its preamble."""
    return bytes(raw[4:]).rstrip(b"\0")
