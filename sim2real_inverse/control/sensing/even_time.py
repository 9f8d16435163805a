"""Even times for states that were measured at an even pace, and stamped at an uneven one."""

import math

_SLOWEST = (
    0.02  # s. A longer step is a pause, or a robot whose jitter is nothing beside its period.
)
_EARLY = 0.7  # Of the period. Only jitter brings a state this soon; a late one may follow a loss.
_MOST_ROOM = 0.006  # s by which a time may differ from its stamp: a burst of four at 500 Hz
_FORGETTING = 0.998  # Of the room, at each step, so that it is gone seconds after the jitter.
_FOLLOWING = 0.02  # Of a stamp's lead over the even time, that is taken in.
_LEAST_STEPS, _MOST_STEPS = 8, 200  # Over which the period is averaged.
# After a longer wait a queue has kept only its newest, which are taken to have come at 500 Hz.
_OVERFLOW, _USUAL_STEP = 0.1, 0.002  # s


class EvenTime:
    """Stamps that never come early are passed on as they are."""

    def __init__(self) -> None:
        self._period = self._early = self._room = 0.0
        self._steps = 0

    def lead(self, step: float, last: float) -> float:
        """The even time less the stamp, given the `step` between stamps and the `last` answer."""
        if not step < _SLOWEST:
            return 0.0
        self._steps = min(self._steps + 1, _MOST_STEPS)
        self._period += (step - self._period) / self._steps
        is_early = step < _EARLY * self._period and self._steps > _LEAST_STEPS
        self._early = self._early + self._period - step if is_early else 0.0
        self._room = min(_MOST_ROOM, max(_FORGETTING * self._room, self._early))
        lead = 0.0
        if self._room > (1 - _EARLY) * self._period / 2:
            lead = (1 - _FOLLOWING) * (last + self._period - step)
            lead = math.copysign(min(abs(lead), self._room), lead)
        return max(lead, last - step + min(step, 1e-5))


def even_arrivals(count: int, before: float, now: float) -> list[float]:
    """For messages that came between two looks, from a middleware that does not say when, as
    Cyclone DDS does not. Were all taken to be new, a tick would be matched with an old one."""
    step = (
        min((now - before) / max(count, 1), _SLOWEST) if now - before < _OVERFLOW else _USUAL_STEP
    )
    return [now - (count - index - 0.5) * step for index in range(count)]
