"""Which picture a policy is shown: a translator's, while the camera's are like its data."""

from dataclasses import dataclass, field

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.vision.pictures import as_floats

_PROBATION = 2.0  # s of new pictures, which have to be like its data
_PATIENCE = 0.5  # s of pictures that are unlike it, or like it again, so that a hand may pass
_BLAME_TIME = 30.0  # s in use, within which a trip is a new translator's fault
_SHOWN_VERDICTS = 8


@dataclass(frozen=True)
class CameraStatus:
    incumbent: int | None = None
    candidate: int | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    briefing: list[str] = field(default_factory=list)
    """While the candidate waits for the operator's approval."""


class TranslatorGate:
    """It counts time in pictures, so it needs no clock."""

    def __init__(self, rate: float) -> None:
        self._period = 1 / rate
        self.incumbent: Translator | None = None
        self.candidate: Translator | None = None
        self.briefing: list[str] = []
        self.is_unfamiliar = False
        self._verdicts: list[Verdict] = []
        self._familiar_for = self._doubted_for = self._used_for = 0.0

    @property
    def status(self) -> CameraStatus:
        """For the other parts."""
        own, other = (each.version if each else None for each in (self.incumbent, self.candidate))
        return CameraStatus(own, other, self._verdicts[-_SHOWN_VERDICTS:], self.briefing)

    def offer(self, translator: Translator, briefing: list[str]) -> None:
        """One that has passed its trial. With a `briefing` it waits until that is cleared."""
        known = (own.version for own in (self.incumbent, self.candidate, *self._verdicts) if own)
        if translator.version > max(known, default=0):
            self.candidate, self.briefing, self._familiar_for = translator, briefing, 0.0

    def show(self, picture: Array, may_try: bool, corrects: bool) -> Array:
        """What the policy gets for a new picture."""
        if (candidate := self.candidate) is not None:
            is_familiar = candidate.familiar.novelty(picture) <= 1
            self._familiar_for = (self._familiar_for + self._period) * is_familiar
            if self._familiar_for >= _PROBATION and may_try and corrects and not self.briefing:
                self._verdicts.append(
                    Verdict(candidate.version, True, "new pictures are like its data")
                )
                self.incumbent, self.candidate, self.is_unfamiliar = candidate, None, False
                self._used_for = self._doubted_for = 0.0
        if (incumbent := self.incumbent) is None:
            self.is_unfamiliar = self.candidate is not None and not self._familiar_for
            return as_floats(picture)
        disagrees = (incumbent.familiar.novelty(picture) > 1) != self.is_unfamiliar
        self._doubted_for = max(
            0.0, self._doubted_for + (self._period if disagrees else -self._period)
        )
        if self._doubted_for >= _PATIENCE:
            self.is_unfamiliar, self._doubted_for = not self.is_unfamiliar, 0.0
        if self.is_unfamiliar or not corrects:
            return as_floats(picture)
        self._used_for += self._period
        return incumbent(picture)

    def trip(self, reason: str) -> None:
        """The robot has tripped."""
        if 0 < self._used_for < _BLAME_TIME and self.incumbent and not self.is_unfamiliar:
            self._verdicts.append(Verdict(self.incumbent.version, False, reason))
            self.incumbent = None

    def rollback(self, reason: str = "rolled back") -> int | None:
        """Drops the candidate, or else the one in use. Returns its version."""
        if (dropped := self.candidate or self.incumbent) is None:
            return None
        self._verdicts.append(Verdict(dropped.version, False, reason))
        self.incumbent = self.incumbent if self.candidate else None
        self.candidate, self.briefing = None, []
        self.is_unfamiliar &= self.incumbent is not None
        return dropped.version
