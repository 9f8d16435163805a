"""How a candidate is compared, on the robot, with the model that it would replace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sim2real_inverse.control.planning.probe import HORIZON, Reading
from sim2real_inverse.control.tracking.correction import BLEND_TIME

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
_SOLO_READINGS = 24  # 2.4 s
_SOLO_GAIN = 0.7  # Of the forecast, which is only an estimate, and so has to be beaten clearly.
# The deviation for each rad/s^2 that a model misses. A policy of 10 rad/s halves the t^2 / 2.
_DEVIATION = 0.26 * HORIZON**2  # s^2


class Outcome(NamedTuple):
    accepted: bool
    reason: str
    ratio: float | None = None
    too_bold: bool = False


@dataclass
class _Turn:
    is_own: bool
    start: float
    readings: list[Reading] = field(default_factory=list)


class Turns:
    """The two take turns, and neighbouring ones are compared. The incumbent goes first."""

    def __init__(self, version: int, knows_more: bool = False) -> None:
        """One that `knows_more` poses gains where no turn may go, and need only be no further."""
        self._version, self._knows_more = version, knows_more
        self._turns: list[_Turn] = []
        self.outcome: Outcome | None = None

    def is_own_turn(self, time: float) -> bool:
        """Whether the candidate drives now."""
        turns = self._turns
        if not turns or not 0 <= time - turns[-1].start < _TURN:
            self.outcome = self._judge()
            turns.append(_Turn(len(turns) % 2 == 1, time))
        return turns[-1].is_own

    def interrupt(self) -> None:
        """The turn under way ends here."""
        if self._turns:
            self._turns[-1].start = math.inf

    def observe(self, reading: Reading) -> None:
        """Counts a reading towards its turn, and ends a probation that is doing harm."""
        is_own = reading.version == self._version
        for turn in self._turns[-2:]:
            if (
                turn.is_own == is_own
                and _SETTLING <= reading.time - turn.start <= _TURN - HORIZON / 2
            ):
                turn.readings.append(reading)
        if is_own and (theirs := self._readings(own=False)):
            if reading.tilt > max(_TOPPLING, *(other.tilt for other in theirs)):
                self.outcome = Outcome(False, "the robot began to topple", too_bold=True)
            else:
                self.outcome = _strayed(reading, max(other.deviation for other in theirs))

    def _readings(self, own: bool) -> list[Reading]:
        return [reading for turn in self._turns if turn.is_own == own for reading in turn.readings]

    def _judge(self) -> Outcome | None:
        changes = [
            _log_deviation(own.readings) - _log_deviation(theirs.readings)
            for theirs, own in zip(self._turns[::2], self._turns[1::2], strict=False)
            if theirs.readings and own.readings
        ]
        if len(self._turns) % 2 or len(changes) < _LEAST_PAIRS:
            return None
        mean, needed = float(np.mean(changes)), math.log(1 - _LEAST_GAIN)
        margin = stdtrit(len(changes) - 1, _CONFIDENCE) * np.std(changes, ddof=1)
        margin /= math.sqrt(len(changes))
        if _is_rougher(self._readings(own=True), self._readings(own=False)):
            return Outcome(False, "the motion was rougher", math.exp(mean), too_bold=True)
        if mean + margin < 0 and mean < needed:
            return Outcome(True, "closer to the simulator", math.exp(mean))
        if self._knows_more and mean < 0:
            return Outcome(
                True, "no further from the simulator, and knows more poses", math.exp(mean)
            )
        if mean - margin > needed or len(changes) >= _MOST_PAIRS:
            return Outcome(False, "not measurably better", math.exp(mean))
        return None


class Solo:
    """For a candidate that carries a load which the incumbent would drop at each turn. It drives
    alone, and has to beat the deviation that the incumbent's errors forecast."""

    def __init__(self, version: int, before: Sequence[Reading]) -> None:
        """`before` are the incumbent's last readings, if it has any."""
        self._version, self._before = version, list(before)
        self._readings: list[Reading] = []
        self._forecasts: list[float] = []
        self._began: float | None = None
        self.outcome: Outcome | None = None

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
        """As `Turns.observe`. The simulator has no obstacle, so a held robot says nothing."""
        if reading.is_held or self._began is None or reading.time < self._began + _SETTLING:
            return
        self._readings.append(reading)
        self.outcome = _strayed(reading, max(self._forecasts))
        if self.outcome is None and len(self._readings) >= _SOLO_READINGS:
            ratio = math.exp(_log_deviation(self._readings) - np.mean(np.log(self._forecasts)))
            if self._before and _is_rougher(self._readings, self._before):
                self.outcome = Outcome(False, "the motion was rougher", ratio, too_bold=True)
            elif ratio < _SOLO_GAIN:
                self.outcome = Outcome(True, "closer to the simulator", ratio)
            else:
                self.outcome = Outcome(False, "not measurably better", ratio)


def _strayed(reading: Reading, worst: float) -> Outcome | None:
    is_close = reading.deviation < max(_HARMLESS, _STRAYED * worst)
    return None if is_close else Outcome(False, "the robot strayed from the plan")


def _is_rougher(own: list[Reading], theirs: list[Reading]) -> bool:
    smooth = max(
        np.mean([reading.roughness for reading in theirs]),
        np.mean([reading.simulated_roughness for reading in own]),
    )
    return bool(np.mean([reading.roughness for reading in own]) > _ROUGHER * smooth)


def _log_deviation(readings: list[Reading]) -> float:
    return float(np.mean([math.log(reading.deviation + 1e-9) for reading in readings]))
