"""Watching an accepted model for as long as it drives, for harm that short turns do not show."""

from collections import deque
from statistics import fmean, median

import numpy as np

from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.planning.probe import Reading

_DIRECT_READINGS = 30  # 3 s: there are seldom many more before the first model.
_MODEL_READINGS = 80  # 8 s, so that a few changes of goal do not decide.
_WORSE = 1.5  # Times direct's error, since the goals are not the same ones.
_ROUGHER = 2.0  # Times the simulator's RMS acceleration, which a busier task raises too.


class Audit:
    """Compares the incumbent with the worst that the policy's own commands have given."""

    def __init__(self, max_chatter: float) -> None:
        self._max_chatter = max_chatter
        self._direct: deque[Reading] = deque(maxlen=_DIRECT_READINGS)
        self._model: deque[Reading] = deque(maxlen=_MODEL_READINGS)
        self._worst_error = self._worst_chatter = 0.0

    def restart(self) -> None:
        """Another model drives from now on."""
        self._model.clear()

    def observe(self, reading: Reading) -> None:
        """Takes a reading of direct's, or of the incumbent's."""
        (self._direct if reading.version == DIRECT else self._model).append(reading)
        if reading.version == DIRECT and len(direct := self._direct) == _DIRECT_READINGS:
            self._worst_error = max(self._worst_error, fmean(r.task_error or 0.0 for r in direct))
            self._worst_chatter = max(self._worst_chatter, fmean(r.own_chatter for r in direct))

    def finds_shaking(self) -> bool:
        """Ringing raises the policy's own chatter too, and so hides from a probation."""
        if not self._worst_chatter or len(self._model) < _MODEL_READINGS:
            return False
        chatter, roughness, simulated = np.mean(
            [(r.chatter, r.roughness, r.simulated_roughness) for r in self._model], axis=0
        )
        return bool(
            chatter > self._max_chatter * self._worst_chatter and roughness > _ROUGHER * simulated
        )

    def finds_larger_error(self) -> bool:
        """Once for each level: if the model then passes again, the task has become that hard."""
        if not self._worst_error or len(self._model) < _MODEL_READINGS:
            return False
        # The median, so that one goal that is out of reach does not count.
        error = median(reading.task_error or 0.0 for reading in self._model)
        is_larger = error > _WORSE * self._worst_error
        self._worst_error = error if is_larger else self._worst_error
        return is_larger
