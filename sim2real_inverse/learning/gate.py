"""A candidate earns its place in closed loop, taking turns with the model that it would replace."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtrit

from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.planning.probe import HORIZON, Reading
from sim2real_inverse.control.tracking.correction import BLEND_TIME
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.verdict import Verdict

_TURN = 0.6  # s for each model: short, so that neighbouring turns see the same task
_SETTLING = BLEND_TIME + 0.05  # s at a turn's start that still show the other model
_LEAST_PAIRS = 3  # Of turns: the fewest that give a usable spread.
_MOST_PAIRS = 8  # About 10 s, after which a gain that has not shown is too small.
_CONFIDENCE = 0.95  # One-sided, of the paired t-test.
_LEAST_GAIN = 0.03  # Of the deviation: a smaller gain is not worth a change.
_ROUGHER = 1.5  # Times the incumbent's or the simulator's RMS acceleration.
_STRAYED = 4.0  # Times the incumbent's worst deviation, which ends probation at once.
_HARMLESS = 0.01  # rad of deviation that never does
_TOPPLING = math.radians(40)  # Well short of `safety.max_tilt`, while the robot can still recover.
_KEPT = 8  # Accepted models that `rollback` can go back through.


@dataclass
class _Turn:
    version: int
    start: float
    readings: list[Reading] = field(default_factory=list)


class Gate:
    def __init__(self) -> None:
        self.accepted: list[InverseModel] = []
        self.candidate: InverseModel | None = None
        self.verdicts: list[Verdict] = []
        self._turns: list[_Turn] = []
        self._newest = DIRECT

    @property
    def incumbent(self) -> InverseModel | None:
        """The model in use outside probation, if any."""
        return self.accepted[-1] if self.accepted else None

    def offer(self, model: InverseModel) -> None:
        """A model is considered once: latched topics deliver the same one again."""
        if model.version <= self._newest:
            return
        self._newest = model.version
        if self.candidate is not None:
            self._decide(False, "replaced by a newer model")
            self.verdicts[-1] = replace(self.verdicts[-1], superseded=True)
        if model.trusted:
            self.accepted = [*self.accepted[1 - _KEPT :], model]
        else:
            self.candidate = model

    def rollback(self) -> Verdict | None:
        """Drop the candidate if there is one, and else the incumbent."""
        if self.candidate is not None:
            self._decide(False, "rolled back on request")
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
            self._decide(False, reason, time)

    def model_at(self, time: float, trials: bool = True) -> InverseModel | None:
        """Whose turn it is. With `trials` off the candidate waits."""
        if self.candidate is None or not trials:
            self.interrupt()
            return self.incumbent
        turns = self._turns
        if not turns or not 0 <= time - turns[-1].start < _TURN:
            self._judge(time)
            if self.candidate is None:
                return self.incumbent
            # The incumbent goes first, to set the scale for the vetoes.
            theirs = not turns or turns[-1].version == self.candidate.version
            incumbent = DIRECT if self.incumbent is None else self.incumbent.version
            turns.append(_Turn(incumbent if theirs else self.candidate.version, time))
        return self.candidate if turns[-1].version == self.candidate.version else self.incumbent

    def interrupt(self) -> None:
        """The robot was stopped or reset: the turn under way ends here."""
        if self._turns:
            self._turns[-1].start = math.inf

    def observe(self, reading: Reading) -> None:
        """Counts a reading towards its turn, and drops a candidate that is doing harm."""
        if self.candidate is None:
            return
        for turn in self._turns[-2:]:
            elapsed = reading.time - turn.start
            if turn.version == reading.version and _SETTLING <= elapsed <= _TURN - HORIZON / 2:
                turn.readings.append(reading)
        theirs = self._readings(of_candidate=False)
        if reading.version != self.candidate.version or not theirs:
            return
        if reading.tilt > max(_TOPPLING, *(other.tilt for other in theirs)):
            self._decide(False, "the robot began to topple", reading.time)
        elif not reading.deviation < max(_HARMLESS, _STRAYED * max(r.deviation for r in theirs)):
            self._decide(False, "the robot strayed from the plan", reading.time)

    def _readings(self, of_candidate: bool) -> list[Reading]:
        assert self.candidate is not None
        turns = [t for t in self._turns if (t.version == self.candidate.version) == of_candidate]
        return [reading for turn in turns for reading in turn.readings]

    def _judge(self, time: float) -> None:
        """A paired test on neighbouring turns, which see much the same task."""
        pairs = zip(self._turns[::2], self._turns[1::2], strict=False)
        changes = [
            _log_deviation(own) - _log_deviation(theirs)
            for theirs, own in pairs
            if theirs.readings and own.readings
        ]
        if len(self._turns) % 2 or len(changes) < _LEAST_PAIRS:
            return
        mean = float(np.mean(changes))
        margin = stdtrit(len(changes) - 1, _CONFIDENCE) * np.std(changes, ddof=1)
        margin /= math.sqrt(len(changes))
        own, theirs = self._readings(of_candidate=True), self._readings(of_candidate=False)
        smooth = max(
            np.mean([reading.roughness for reading in theirs]),
            np.mean([reading.simulated_roughness for reading in own]),
        )
        needed = math.log(1 - _LEAST_GAIN)
        if np.mean([reading.roughness for reading in own]) > _ROUGHER * smooth:
            self._decide(False, "the motion was rougher", time, mean)
        elif mean + margin < 0 and mean < needed:
            self._decide(True, "closer to the simulator", time, mean)
        elif mean - margin > needed or len(changes) >= _MOST_PAIRS:
            self._decide(False, "not measurably better", time, mean)

    def _decide(
        self, accepted: bool, reason: str, time: float = 0.0, change: float | None = None
    ) -> None:
        assert self.candidate is not None
        ratio = None if change is None else math.exp(change)
        self.verdicts.append(Verdict(self.candidate.version, accepted, reason, time, ratio))
        if accepted:
            self.accepted = [*self.accepted[1 - _KEPT :], replace(self.candidate, trusted=True)]
        self.candidate, self._turns = None, []


def _log_deviation(turn: _Turn) -> float:
    return float(np.mean([math.log(reading.deviation + 1e-9) for reading in turn.readings]))
