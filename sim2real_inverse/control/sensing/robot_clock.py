"""A time that never runs backwards, from stamps that may."""

import math

from sim2real_inverse.control.sensing.even_time import EvenTime

# So many odd stamps in a row mean that the clock has jumped. Fewer are stray messages.
_PATIENCE = 3
# Stamps may run this far ahead of the wall clock in one step, as after a queue has drained.
_LEAP = 0.25
_LONGEST_GUESS = 0.01  # s for each odd stamp, however long the wait really was
_LONGEST_ABSENCE = 86400.0  # s between two processes' ticks. Any more is another clock.


class RobotClock:
    def __init__(self) -> None:
        self.offset = 0.0
        """What is added to the robot's stamps."""
        self.now = -math.inf
        self._even, self._lead = EvenTime(), 0.0
        self.jumps = 0
        self._arrival = -math.inf
        self._odd = 0
        self._resumed: float | None = None
        self.follows_stamps = True
        """False while it goes by times of arrival."""

    @property
    def stamp(self) -> float:
        """The last stamp, as the robot counts it."""
        return self.now - self._lead - self.offset

    def resume(self, time: float, offset: float) -> None:
        """Carry on from another process's last tick."""
        self._resumed, self.offset = time, offset

    def advance(self, stamp: float, arrival: float) -> bool:
        """False for a message that is out of order. A stamp of zero stands for the `arrival`."""
        time, waited = (stamp or arrival) + self.offset, arrival - self._arrival
        if self._resumed is not None:
            if abs(time - self._resumed) > _LONGEST_ABSENCE:
                guess = self._resumed + _LONGEST_GUESS
                self.offset, time = self.offset + guess - time, guess
            self._resumed = None
        last = self.now - self._lead
        if 0 < time - last <= waited + _LEAP:
            self._odd = 0
        else:
            self._odd += 1
            if self._odd < _PATIENCE:
                return False
            self.jumps += self._odd == _PATIENCE
            guess = self.now + min(max(waited, 1e-5), _PATIENCE * _LONGEST_GUESS)
            self.offset, time = self.offset + guess - time, guess
        self._lead = 0.0 if self._odd else self._even.lead(time - last, self._lead)
        self.now, self._arrival = time + self._lead, arrival
        self.follows_stamps = bool(stamp) and not self._odd
        return True

    def skip(self, seconds: float) -> None:
        """Move forward without a message, to agree with another process's clock."""
        self.offset += seconds
        self.now += seconds
