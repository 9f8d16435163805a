"""How far each candidate is detuned, going by the data and by how earlier ones fared."""

from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.robot.model import Robot

FLEXIBLE = Detuning(0.06)
"""The least for an arm that flexes."""
_MOUNTED = (Detuning(), Detuning(0.02), FLEXIBLE, Detuning(0.1), Detuning(0.1, 0.5))
# A stride is too quick to be smoothed for more than a few ticks.
_MOVING = (Detuning(), Detuning(0.008), Detuning(0.008, 0.5), Detuning(0.008, 0.0))


class Caution:
    """It never falls again: to shake a robot once more costs more than there is to gain."""

    def __init__(self, robot: Robot) -> None:
        self._ladder = _MOVING if robot.base.moves else _MOUNTED
        self._rung = 0

    @property
    def detuning(self) -> Detuning:
        """For the next candidate."""
        return self._ladder[self._rung]

    def at_least(self, detuning: Detuning) -> None:
        """From now on, candidates are no bolder than this."""
        bolder = sum(rung.is_bolder(detuning) for rung in self._ladder)
        self._rung = min(max(self._rung, bolder), len(self._ladder) - 1)

    def beyond(self, detuning: Detuning) -> None:
        """This was too much for the robot."""
        self.at_least(detuning)
        if self.detuning == detuning:
            self._rung = min(self._rung + 1, len(self._ladder) - 1)
