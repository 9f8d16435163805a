"""Watching an accepted model for as long as it drives, for harm that short turns do not show."""

from collections import deque
from statistics import fmean, median

from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.planning.probe import Reading

_DIRECT_READINGS = 30  # 3 s: there are seldom many more before the first model.
_MODEL_READINGS = 80  # 8 s, so that a few changes of goal do not decide.
_WORSE = 1.5  # Times direct's error, since the goals are not the same ones.


class Audit:
    """Compares the task's error with the worst that the policy's own commands have given."""

    def __init__(self) -> None:
        self._direct: deque[float] = deque(maxlen=_DIRECT_READINGS)
        self._model: deque[float] = deque(maxlen=_MODEL_READINGS)
        self._worst_direct: float | None = None

    def restart(self) -> None:
        """Another model drives from now on."""
        self._model.clear()

    def doubts(self, reading: Reading) -> bool:
        """Takes a reading of direct's or the incumbent's. True if that should be tried again."""
        if reading.task_error is None:
            return False
        if reading.version == DIRECT:
            self._direct.append(reading.task_error)
            if len(self._direct) == _DIRECT_READINGS:
                self._worst_direct = max(self._worst_direct or 0.0, fmean(self._direct))
            return False
        self._model.append(reading.task_error)
        if self._worst_direct is None or len(self._model) < _MODEL_READINGS:
            return False
        # The median, so that one goal that is out of reach does not count.
        if (error := median(self._model)) <= _WORSE * self._worst_direct:
            return False
        # If it passes, the task has become this hard.
        self._worst_direct = error
        return True
