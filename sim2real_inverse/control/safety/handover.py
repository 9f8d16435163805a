"""Checking, by the arm's own motion, that whatever took it over from the suite holds it."""

import numpy as np

from sim2real_inverse.arrays import Array

_WATCHED_TIME = 0.5  # s, in which an arm that nothing holds falls far
# A holder with no gravity compensation lets it sag, by less than this.
_SPEED, _TRAVEL = 1.0, 0.2  # rad/s, rad


class Handover:
    def __init__(self) -> None:
        self._start: tuple[float, Array, Array] | None = None

    @property
    def is_watching(self) -> bool:
        """Whether the verdict is still out."""
        return self._start is not None

    def begin(self, time: float, q: Array, dq: Array) -> None:
        """The driver has been asked to stop, with the arm in this state."""
        self._start = time, q.copy(), np.abs(dq)

    def end(self) -> None:
        """Watches no more."""
        self._start = None

    def runaway(self, time: float, q: Array, dq: Array, is_confirmed: bool) -> int | None:
        """The joint that has run away, if any. The watch lasts from the driver's confirmation."""
        if self._start is None:
            return None
        began, pose, speed = self._start
        if not is_confirmed:
            self._start = time, q.copy(), np.minimum(speed, np.abs(dq))
            return None
        travel = np.abs(q - pose) - speed * _WATCHED_TIME
        excess = np.maximum((np.abs(dq) - speed) / _SPEED, travel / _TRAVEL)
        if excess.max() > 1 or time - began > _WATCHED_TIME:
            self.end()
        return int(excess.argmax()) if excess.max() > 1 else None
