"""How a candidate is compared, on the robot, with the model that it would replace."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import pdtr, stdtrit

from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.planning.probe import HORIZON, Reading
from sim2real_inverse.control.tracking.correction import BLEND_TIME

TURN = 0.6  # s for each model: short, so that neighbouring turns see the same task
LONG_TURN = 2.0  # s, for one that short turns have let through, and the audit doubts
_SETTLING = BLEND_TIME + 0.05  # s at a turn's start that still show the other model
_LEAST_PAIRS = 3  # Of turns: the fewest that give a usable spread.
_MOST_PAIRS = 8  # About 10 s, after which a gain that has not shown is too small.
_CONFIDENCE = 0.95  # One-sided, of the paired t-test.
_LEAST_GAIN = 0.03  # Of the deviation: a smaller gain is not worth a change.
_FIRST_GAIN = 0.1  # Likewise, for leaving the policy's own commands, which need no trust.
_ROUGHER = 1.5  # Times the incumbent's or the simulator's RMS acceleration.
_ROUGHEST = 3.0  # Likewise, for one that is twice as close: a joint that had stuck now moves.
_CHATTIER = 1.2  # Times the incumbent's chatter, which has been let through already.
_CHATTER_COST = 0.25  # The power of its added chatter by which a candidate has to be closer.
_TASK_ALLOWANCE = 0.03  # Of the task's error, by which it may be further from the goal.
_STRAYED = 4.0  # Times the incumbent's worst deviation, which ends probation at once.
_HARMLESS = 0.01  # rad of deviation that never does
_HARMLESS_AT_AN_OBJECT = 0.03  # rad: taking one up or putting it down gives 0.01 under any model
_TOPPLING = math.radians(40)  # Well short of `safety.max_tilt`, while the robot can still recover.
_SOLO_READINGS = 24  # 2.4 s
_SOLO_GAIN = 0.7  # Of the forecast, which is only an estimate, and so has to be beaten clearly.
_FALLS, _BRIEF = 2, 10.0  # So many falls, no more than so many s apart, are not bad luck.
_FALLING_TIME = 1.0  # s: a candidate that has driven for less took over a fall.
# The deviation for each rad/s^2 that a model misses. A policy of 10 rad/s halves the t^2 / 2.
_DEVIATION = 0.26 * HORIZON**2  # s^2


class Outcome(NamedTuple):
    accepted: bool
    reason: str
    ratio: float | None = None
    too_bold: bool = False
    task_errors: tuple[float, float] | None = None


class Standard(Enum):
    """What a candidate has to show. Its value is the verdict's reason."""

    CLOSER = "closer to the simulator"
    NO_FURTHER = "no further from the simulator, and knows more"
    """For one whose gain lies where no turn may go, such as in other poses."""
    TASK = "no further from the goal, and better in rehearsal"
    """For one that corrects less than the incumbent on purpose."""


@dataclass
class _Turn:
    is_own: bool
    start: float
    readings: list[Reading] = field(default_factory=list)


class DirectRecord:
    """How long the policy's own commands have kept the robot up."""

    def __init__(self) -> None:
        self.readings: deque[Reading] = deque(maxlen=round(_FALLS * _BRIEF / HORIZON))
        self.seconds, self.falls = 0.0, 0

    @property
    def keeps_falling(self) -> bool:
        return self.falls >= _FALLS and 0 < self.seconds < _BRIEF * self.falls

    def observe(self, reading: Reading) -> None:
        self.readings.append(reading)
        self.seconds += HORIZON


class Probation(ABC):
    outcome: Outcome | None = None
    has_baseline = True
    """Whether it has readings of other commands than the candidate's, to compare chatter with."""

    @abstractmethod
    def is_own_turn(self, time: float) -> bool:
        """Whether the candidate drives now."""

    @abstractmethod
    def observe(self, reading: Reading) -> None:
        """Counts a reading, and ends a probation that is doing harm."""

    def interrupt(self) -> None:
        """The robot was stopped, reset or touched."""
        return

    def trip(self, reason: str) -> None:
        """Whoever's turn it was, the candidate gets the blame."""
        self.outcome = Outcome(False, reason)

    def fault(self) -> None:
        """The suite has latched one, after a trip or for any other reason."""
        return


class Turns(Probation):
    """The two take turns, and neighbouring ones are compared. The incumbent goes first."""

    def __init__(
        self,
        version: int,
        max_chatter: float,
        standard: Standard = Standard.CLOSER,
        turn: float = TURN,
    ) -> None:
        self._version, self._max_chatter, self._standard = version, max_chatter, standard
        self._turn = turn
        self._turns: list[_Turn] = []

    def is_own_turn(self, time: float) -> bool:
        turns = self._turns
        if not turns or not 0 <= time - turns[-1].start < self._turn:
            outcome = self._judge()
            self.outcome = outcome and outcome._replace(task_errors=self._task_errors())
            turns.append(_Turn(len(turns) % 2 == 1, time))
        return turns[-1].is_own

    def interrupt(self) -> None:
        """The turn under way ends here."""
        if self._turns:
            self._turns[-1].start = math.inf

    def observe(self, reading: Reading) -> None:
        is_own = reading.version == self._version
        for turn in self._turns[-2:]:
            if (
                turn.is_own == is_own
                and _SETTLING <= reading.time - turn.start <= self._turn - HORIZON / 2
            ):
                turn.readings.append(reading)
        if is_own and (theirs := self._readings(own=False)):
            if reading.tilt > max(_TOPPLING, *(other.tilt for other in theirs)):
                self.outcome = Outcome(False, "the robot began to topple", too_bold=True)
            else:
                self.outcome = _strayed(reading, max(other.deviation for other in theirs))

    def _readings(self, own: bool) -> list[Reading]:
        return [reading for turn in self._turns if turn.is_own == own for reading in turn.readings]

    def _task_errors(self) -> tuple[float, float] | None:
        theirs, own = (
            [
                reading.task_error
                for reading in self._readings(own)
                if reading.task_error is not None
            ]
            for own in (False, True)
        )
        return (fmean(theirs), fmean(own)) if theirs and own else None

    def _changes(self, value: Callable[[Reading], float | None]) -> list[float]:
        """For each pair of turns, the logarithm of the candidate's over the incumbent's."""
        means = [_log_mean(map(value, turn.readings)) for turn in self._turns]
        changes = (own - theirs for theirs, own in zip(means[::2], means[1::2], strict=False))
        return [change for change in changes if math.isfinite(change)]

    def _judge(self) -> Outcome | None:
        changes = self._changes(attrgetter("deviation"))
        if len(self._turns) % 2 or len(changes) < _LEAST_PAIRS:
            return None
        own, theirs = self._readings(own=True), self._readings(own=False)
        mean, margin = _interval(changes)
        ratio, (task, task_margin) = (
            math.exp(mean),
            _interval(self._changes(attrgetter("task_error"))),
        )
        if roughness := _roughness(own, theirs, ratio, self._max_chatter):
            return roughness
        if task - task_margin > _TASK_ALLOWANCE:
            return Outcome(False, "further from the goal", ratio, too_bold=True)
        cost = _CHATTER_COST * max(0.0, math.log(_chatter(own) / _chatter(theirs)))
        needed = math.log(1 - (_FIRST_GAIN if theirs[-1].version == DIRECT else _LEAST_GAIN)) - cost
        if task - task_margin / 2 <= _TASK_ALLOWANCE:
            if mean + margin < 0 and mean < needed:
                return Outcome(True, Standard.CLOSER.value, ratio)
            if self._standard is Standard.TASK or (
                self._standard is Standard.NO_FURTHER and mean < -cost
            ):
                return Outcome(True, self._standard.value, ratio)
        if (mean - margin > needed and self._standard is not Standard.TASK) or len(
            changes
        ) >= _MOST_PAIRS:
            return Outcome(False, "not measurably better", ratio)
        return None


class Solo(Probation):
    """For a candidate that carries a load which the incumbent would drop at each turn. It drives
    alone, and has to beat the deviation that the incumbent's errors forecast."""

    def __init__(self, version: int, max_chatter: float, before: Sequence[Reading]) -> None:
        """`before` are the incumbent's last readings, if it has any."""
        self._version, self._max_chatter, self._before = version, max_chatter, list(before)
        self._readings: list[Reading] = []
        self._forecasts: list[float] = []
        self._began: float | None = None
        self.has_baseline = bool(before)

    def forecast(self, missed: float) -> None:
        """The RMS acceleration that the incumbent has just failed to explain, rad/s^2."""
        self._forecasts.append(_DEVIATION * missed)

    def is_own_turn(self, time: float) -> bool:
        """Always."""
        self._began = time if self._began is None else self._began
        return True

    def interrupt(self) -> None:
        """The next readings will show a start, and not the model."""
        self._began = None

    def observe(self, reading: Reading) -> None:
        """The simulator has no obstacle, so a held robot says nothing."""
        if reading.is_held or self._began is None or reading.time < self._began + _SETTLING:
            return
        self._readings.append(reading)
        self.outcome = _strayed(reading, max(self._forecasts))
        if self.outcome is None and len(self._readings) >= _SOLO_READINGS:
            deviations = (each.deviation for each in self._readings)
            ratio = math.exp(_log_mean(deviations) - _log_mean(self._forecasts))
            if roughness := _roughness(self._readings, self._before, ratio, self._max_chatter):
                self.outcome = roughness
            elif ratio < _SOLO_GAIN:
                self.outcome = Outcome(True, Standard.CLOSER.value, ratio)
            else:
                self.outcome = Outcome(False, "not measurably better", ratio)


class Rescue(Probation):
    """For a robot that keeps falling with no model. Each of direct's turns would bring it down, so
    the candidate drives alone, and has to keep it up for clearly longer."""

    def __init__(self, version: int, max_chatter: float, direct: DirectRecord) -> None:
        self._version, self._max_chatter = version, max_chatter
        self._theirs, self._between_falls = list(direct.readings), direct.seconds / direct.falls
        self._readings: list[Reading] = []
        self._falls = 0

    def is_own_turn(self, time: float) -> bool:
        return True

    def observe(self, reading: Reading) -> None:
        if reading.version != self._version:
            return
        (own := self._readings).append(reading)
        if len(own) % _SOLO_READINGS:
            return
        mine, theirs = (_log_mean(r.deviation for r in part) for part in (own, self._theirs))
        ratio = math.exp(mine - theirs)
        self.outcome = _roughness(own, self._theirs, ratio, self._max_chatter)
        # Falls come at random, so their number is Poisson's.
        if self.outcome is None and pdtr(self._falls, self._directs_falls) < 1 - _CONFIDENCE:
            reason = "it keeps the robot up" if ratio < 1 else "not measurably better"
            self.outcome = Outcome(ratio < 1, reason, ratio)

    def trip(self, reason: str) -> None:
        """The fault that follows is counted."""

    def fault(self) -> None:
        self._falls += len(self._readings) * HORIZON > _FALLING_TIME
        if self._falls >= max(_FALLS, self._directs_falls):
            self.outcome = Outcome(False, "the robot fell as often as with no model")

    @property
    def _directs_falls(self) -> float:
        return len(self._readings) * HORIZON / self._between_falls


def _strayed(reading: Reading, worst: float) -> Outcome | None:
    harmless = _HARMLESS_AT_AN_OBJECT if reading.is_handling else _HARMLESS
    is_close = reading.deviation < max(harmless, _STRAYED * worst)
    return None if is_close else Outcome(False, "the robot strayed from the plan")


def _roughness(
    own: list[Reading], theirs: list[Reading], ratio: float, max_chatter: float
) -> Outcome | None:
    """A rejection, if the candidate shakes the robot or its commands. `ratio` is of deviations."""
    # Prediction smooths the policy's own commands, so direct's are the fairer measure.
    usual = max(fmean(reading.own_chatter for reading in part) for part in (own, theirs) if part)
    if _chatter(own) > max(max_chatter * usual, _CHATTIER * _chatter(theirs) if theirs else 0.0):
        return Outcome(False, "the commands chattered", ratio, too_bold=True)
    smooth = max(
        fmean(reading.roughness for reading in theirs) if theirs else math.inf,
        fmean(reading.simulated_roughness for reading in own),
    )
    allowed = min(max(_ROUGHER, _ROUGHER / ratio), _ROUGHEST)
    if fmean(reading.roughness for reading in own) > allowed * smooth:
        return Outcome(False, "the motion was rougher", ratio, too_bold=True)
    return None


def _chatter(readings: list[Reading]) -> float:
    return fmean(reading.chatter for reading in readings)


def _log_mean(values: Iterable[float | None]) -> float:
    logs = [math.log(value + 1e-9) for value in values if value is not None]
    return fmean(logs) if logs else math.nan


def _interval(changes: list[float]) -> tuple[float, float]:
    """Their mean, and its margin. Too few say nothing."""
    if len(changes) < _LEAST_PAIRS:
        return 0.0, 0.0
    spread = float(np.std(changes, ddof=1)) / math.sqrt(len(changes))
    return fmean(changes), float(stdtrit(len(changes) - 1, _CONFIDENCE)) * spread
