"""Which models have earned their place on the robot, and which one is on probation."""

import math
from collections import deque
from dataclasses import replace

from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.inverse_model.model import InverseModel, knows_other_zeros
from sim2real_inverse.learning.audit import Audit
from sim2real_inverse.learning.probation import (
    LONG_TURN,
    TURN,
    DirectRecord,
    Outcome,
    Probation,
    Rescue,
    Solo,
    Standard,
    Turns,
)
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.schema.other_policy import DEFAULT

_KEPT = 8  # Accepted models that `rollback` can go back through.
_MORE_DATA = 1.8  # Times the incumbent's, with which a model covers clearly more poses.
_REST = 2.0  # s
_KEPT_READINGS = 10  # A second of the incumbent's, to compare a candidate's roughness with.


class Gate:
    def __init__(self, max_chatter: float) -> None:
        self._max_chatter, self._dropped_at = max_chatter, -math.inf
        self.accepted: list[InverseModel] = []
        self.candidate: InverseModel | None = None
        self.verdicts: list[Verdict] = []
        self.is_retrial = False
        """The candidate was in use until a fault, and is tried even where new ones wait."""
        self._probation: Probation = Turns(DIRECT, max_chatter)
        self._before: deque[Reading] = deque(maxlen=_KEPT_READINGS)
        self._newest = DIRECT
        self._records = {DEFAULT: (Audit(max_chatter), DirectRecord())}
        self._audit, self._direct = self._records[DEFAULT]

    @property
    def incumbent(self) -> InverseModel | None:
        """The model in use outside probation, if any."""
        return self.accepted[-1] if self.accepted else None

    @property
    def lacks_baseline(self) -> bool:
        """Whether a candidate has driven alone from the start, and direct's chatter is unknown."""
        return self.candidate is not None and not self._probation.has_baseline

    def offer(self, model: InverseModel) -> None:
        """A model is considered once: latched topics deliver the same one again."""
        if model.version <= self._newest:
            return
        self._newest = model.version
        if self.candidate is not None:
            self._decide(Outcome(False, "replaced by a newer model"))
            self.verdicts[-1] = replace(self.verdicts[-1], superseded=True)
        if model.trusted:
            self.accepted = [*self.accepted[1 - _KEPT :], model]
        else:
            self._try(model)

    def change_policy(self, name: str) -> None:
        """Each policy has its own errors and chatter, so nothing is compared across two."""
        fresh = Audit(self._max_chatter), DirectRecord()
        self._audit, self._direct = self._records.setdefault(name, fresh)
        self._audit.restart()
        self._before.clear()
        if self.candidate is not None:
            self._try(self.candidate)

    def _try(self, model: InverseModel) -> None:
        self.candidate = model
        self._probation = Turns(model.version, self._max_chatter, _standard(model, self.incumbent))

    def rollback(self) -> Verdict | None:
        """Drop the candidate if there is one, and else the incumbent."""
        if self.candidate is not None:
            self._decide(Outcome(False, "rolled back on request"))
        elif self.accepted:
            self.verdicts.append(
                Verdict(self.accepted.pop().version, False, "rolled back on request")
            )
        else:
            return None
        return self.verdicts[-1]

    def veto(self, reason: str, time: float) -> None:
        """Something went wrong during probation, and the candidate gets the blame."""
        if self.candidate is not None:
            self._decide(Outcome(False, reason), time)

    def trip(self, reason: str, time: float, trials: bool, has_fallen: bool) -> None:
        """A safety check has tripped. `trials` is as in `model_at`."""
        if self.candidate is not None and trials and not self.is_resting(time):
            self._probation.trip(reason)
            self._conclude(time)
        elif not self.accepted:
            self._direct.falls += has_fallen

    def fault(self, time: float, trials: bool) -> None:
        """The suite has latched one while the policy drove."""
        if self.candidate is not None and trials:
            self._probation.fault()
            self._conclude(time)
        self.suspend(time)

    def drop(self, reason: str, time: float) -> None:
        """A model is doing harm. Those before and after it are too like it to be kept."""
        self._dropped_at = time
        self._audit.restart()
        if self.candidate is not None:
            self._decide(Outcome(False, reason, too_bold=True), time)
        while self.accepted:
            self.verdicts.append(
                Verdict(self.accepted.pop().version, False, reason, time, too_bold=True)
            )

    def suspend(self, time: float, reason: str = "there was a fault", turn: float = TURN) -> None:
        """The incumbent has to pass again. Earlier ones are too like it to stand in."""
        for model in self.accepted:
            verdict = Verdict(model.version, False, reason, time, suspended=True)
            self.verdicts.append(verdict)
        if self.accepted and self.candidate is None:
            self.candidate = replace(self.accepted[-1], trusted=False)
            self._probation = Turns(self.candidate.version, self._max_chatter, turn=turn)
        self.is_retrial |= bool(self.accepted)
        self.accepted = []
        self._before.clear()

    def model_at(self, time: float, trials: bool = True, sag: float = 0.0) -> InverseModel | None:
        """Whose turn it is. With `trials` off the candidate waits. `sag` is the acceleration that
        the incumbent misses, if only the candidate carries the robot's load."""
        if self.candidate is None or not trials or self.is_resting(time):
            self.interrupt()
            return self.incumbent
        if self._direct.keeps_falling and not self.accepted:
            if not isinstance(self._probation, Rescue):
                self._probation = Rescue(self.candidate.version, self._max_chatter, self._direct)
        elif sag:
            if not isinstance(self._probation, Solo):
                self._probation = Solo(self.candidate.version, self._max_chatter, self._before)
            self._probation.forecast(sag)
        is_own = self._probation.is_own_turn(time)
        self._conclude(time)
        return (is_own and self.candidate) or self.incumbent

    def is_resting(self, time: float) -> bool:
        """After a drop, the next candidate would be blamed for what is still dying away."""
        return 0 <= time - self._dropped_at < _REST

    def interrupt(self) -> None:
        """The robot was stopped, reset or touched: the turn under way ends here."""
        self._probation.interrupt()

    def observe(self, reading: Reading) -> None:
        """Counts a reading towards the probation, and drops a candidate that is doing harm."""
        if reading.version == DIRECT:
            self._direct.observe(reading)
        if self.candidate is None or reading.version != self.candidate.version:
            self._before.append(reading)
            self._audit.observe(reading)
            if self.accepted and self._audit.finds_shaking():
                self.drop("the robot shook, and its commands chattered", reading.time)
            elif self.accepted and self._audit.finds_larger_error():
                self.suspend(reading.time, "the task's error was larger than without it", LONG_TURN)
        if self.candidate is not None:
            self._probation.observe(reading)
            self._conclude(reading.time)

    def _conclude(self, time: float) -> None:
        if self._probation.outcome is not None:
            self._decide(self._probation.outcome, time)

    def _decide(self, outcome: Outcome, time: float = 0.0) -> None:
        assert self.candidate is not None
        accepted, reason, ratio, too_bold, errors = outcome
        self.verdicts.append(
            Verdict(
                self.candidate.version,
                accepted,
                reason,
                time,
                ratio,
                too_bold=too_bold,
                task_errors=errors,
            )
        )
        if accepted:
            self._audit.restart()
            self.accepted = [*self.accepted[1 - _KEPT :], replace(self.candidate, trusted=True)]
        self.candidate, self.is_retrial = None, False


def _standard(model: InverseModel, incumbent: InverseModel | None) -> Standard:
    """More data covers more poses than a few turns visit. Better zeros do not show in turns, which
    both take under the newest."""
    if incumbent is None:
        return Standard.NO_FURTHER if model.detuning.gain < 1 else Standard.CLOSER
    if model.detuning.gain < incumbent.detuning.gain:
        return Standard.TASK
    own, theirs = (each.training.get("seconds", 0.0) for each in (model, incumbent))
    knows_more = incumbent.is_fitted and own > _MORE_DATA * theirs
    knows_more |= knows_other_zeros(model, incumbent)
    return Standard.NO_FURTHER if knows_more else Standard.CLOSER
