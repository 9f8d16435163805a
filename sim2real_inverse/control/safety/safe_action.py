"""What is commanded whenever the policy is not followed. The controller and the guard share it."""

from abc import ABC, abstractmethod
from enum import Enum

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot

_BRAKE_TIME = 0.5  # s, in which the hold brings a joint from 3 rad/s to rest
_GAIN_TIME = 0.2  # s from a policy's gains to the standing ones


class Aim(Enum):
    """What the safe action is for. An arm brakes and holds under each. Legs tell them apart."""

    STAND = "stand"
    WAIT = "wait"
    STOP = "stop"
    FAULT = "fault"


class SafeAction(ABC):
    """It needs no planner, and trusts no learned model."""

    first_aim = Aim.WAIT
    """What `start` does before the policy runs."""
    travel_time = 0.0
    """The longest that it takes to reach the pose of `Aim.STOP`, s."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._seconds, self._gains = 0.0, robot.standing_gains

    def begin(self, q: Array, dq: Array, last: Array | None, gains: Gains | None = None) -> None:
        """`last` is the command that the robot has now, if it has one of ours, with its `gains`."""
        own = self._robot.standing_gains
        is_own = last is None or gains is None or np.array_equal(gains, own)
        self._seconds, self._changed = 0.0, 0.0
        self._first_gains = self._gains = own if is_own or gains is None else gains

    @abstractmethod
    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        """With no `dq` the state is stale. `weight` is then the twin's command against gravity."""

    def gains(self, aim: Aim | None) -> Gains:
        """The servo gains that go with its commands."""
        return self._gains

    def _advance(self, aim: Aim, elapsed: float) -> None:
        """A policy that is only late keeps its gains. Under any other aim they change gently."""
        self._seconds += elapsed
        if aim is not Aim.WAIT and self._gains is not (own := self._robot.standing_gains):
            self._changed += elapsed / _GAIN_TIME
            first = np.array(self._first_gains)
            between = Gains(*(first + self._changed * (np.array(own) - first)))
            self._gains = own if self._changed >= 1 else between

    def has_reached(self, aim: Aim) -> bool:
        """Whether the robot has had time to get there, and to come to rest."""
        return self._seconds >= _BRAKE_TIME
