"""How far each candidate is detuned, going by the data and by how earlier ones fared."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.rehearsal import Rehearsal, Rehearsed, rehearsal_for
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

FLEXIBLE = Detuning(0.06)
"""The least for an arm that flexes."""
_MOUNTED = (Detuning(), Detuning(0.02), FLEXIBLE, Detuning(0.1), Detuning(0.1, 0.5))
# A stride is too quick to be smoothed for more than a few ticks.
_MOVING = (Detuning(), Detuning(0.008), Detuning(0.008, 0.5), Detuning(0.008, 0.0))


class Caution:
    """No rung is ever taken back: to shake a robot again costs more than there is to gain."""

    def __init__(self, robot: Robot, seed: int) -> None:
        self._ladder = _MOVING if robot.base.moves else _MOUNTED
        # A biped's stiff legs make an unsmoothed model chatter, and it has no foot to spare.
        self._rung = int(robot.base.balances)
        self._robot, self._seed = robot, seed
        self._rehearsed, self._rehearsed_at = Rehearsed(1.0, True), 0.0

    @property
    def detuning(self) -> Detuning:
        """For the next candidate."""
        rung = self._ladder[self._rung]
        return replace(rung, gain=min(rung.gain, self._rehearsed.gain))

    def applied_to(self, model: InverseModel) -> InverseModel:
        """Detuned, and with the last rehearsal's figures."""
        training = model.training | self._rehearsed.figures
        return replace(model, detuning=self.detuning, training=training)

    @cached_property
    def _rehearsal(self) -> Rehearsal | None:
        return rehearsal_for(self._robot)

    def rehearse(self, model: InverseModel, recordings: Sequence[Recording]) -> None:
        """It takes seconds, so only once the data has doubled, or has been forgotten."""
        seconds = model.training["seconds"]
        if self._rehearsal and not self._rehearsed_at <= seconds < 2 * self._rehearsed_at:
            self._rehearsed = self._rehearsal(model, recordings, self._seed)
            self._rehearsed_at = seconds

    def is_useless(self, model: InverseModel) -> bool:
        """A rehearsal lacks the network, and hardly feels wrong zeros, so it cannot judge them."""
        mends = model.sensors is not None and model.sensors.angles.any()
        return not (self._rehearsed.helps or mends or model.network)

    def at_least(self, detuning: Detuning) -> None:
        """From now on, candidates are smoothed at least as much."""
        self._pass(sum(rung.smoothing < detuning.smoothing for rung in self._ladder))

    def beyond(self, detuning: Detuning) -> None:
        """This was too much for the robot."""
        failed = detuning.smoothing, -detuning.gain
        self._pass(sum((rung.smoothing, -rung.gain) <= failed for rung in self._ladder))

    def _pass(self, rungs: int) -> None:
        self._rung = min(max(self._rung, rungs), len(self._ladder) - 1)
