"""One object's sightings, carried forward past its tracker's delay."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.objects.nearness import Hand

_WINDOW = 0.15  # s of sightings for a velocity: five of a camera's frames
_FURTHEST_AHEAD = 0.2  # s, beyond which a velocity says little
_CLEAR_SPEED = 0.1  # m/s or rad/s: any less may be noise, unless the robot is at the object


class Grip(NamedTuple):
    hand: Hand
    since: float
    pose: Array
    """The object's, in the hand's frame."""


class Course(NamedTuple):
    """Never changed, so that a policy's memory may hold it."""

    state: Array
    time: float
    velocity: Array
    """Of its position."""
    grip: Grip | None = None

    def at(self, time: float) -> Array:
        """For an object that no hand holds."""
        state, ahead = self.state.copy(), min(max(time - self.time, 0.0), _FURTHEST_AHEAD)
        state[: len(self.velocity)] += ahead * self.velocity
        return state


class Track:
    def __init__(self, is_free: bool) -> None:
        self._axes = 3 if is_free else 1
        self._sightings: deque[tuple[float, Array]] = deque()
        self.state: Array | None = None
        """The newest sighting, or where a hand has let go of it since."""
        self.time, self.heard_at = -math.inf, -math.inf
        self.grip: Grip | None = None
        self._velocity = np.zeros(self._axes)

    def add(self, time: float, sighting: Array, now: float) -> None:
        """A pose in the world's frame, or a joint's position, as it was at `time`."""
        seen = self._sightings
        if seen and time <= seen[-1][0]:
            seen.clear()
        seen.append((time, sighting[: self._axes]))
        while len(seen) > 2 and seen[0][0] < time - _WINDOW:
            seen.popleft()
        times, places = map(np.array, zip(*seen, strict=True))
        steps = np.diff(places, axis=0) / np.diff(times)[:, None]
        # The median, so that a jump is not taken for a speed.
        self._velocity = np.median(steps, axis=0) if len(steps) else np.zeros(self._axes)
        self.state = sighting if self._axes > 1 else np.append(sighting, self._velocity)
        self.time, self.heard_at = time, now

    def let_go(self, pose: Array, now: float) -> None:
        """It rests here, until it is seen again."""
        self.state, self.time, self.grip, self._velocity = pose, now, None, np.zeros(self._axes)
        self._sightings.clear()

    def course(self, is_touched: bool) -> Course:
        """From what is known now."""
        assert self.state is not None
        moves = is_touched or np.linalg.norm(self._velocity) > _CLEAR_SPEED
        return Course(self.state, self.time, moves * self._velocity, self.grip)
