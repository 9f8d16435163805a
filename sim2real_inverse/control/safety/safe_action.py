"""What is commanded whenever the policy is not followed. The controller and the guard share it."""

from abc import ABC, abstractmethod
from enum import Enum

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot

_BRAKE_TIME = 0.5  # s, in which the hold brings a joint from 3 rad/s to rest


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
        self._seconds = 0.0

    def begin(self, q: Array, dq: Array, last: Array | None) -> None:
        """`last` is the command that the robot has now, if it has one of ours."""
        self._seconds = 0.0

    @abstractmethod
    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        """With no `dq` the state is stale. `weight` is then the twin's command against gravity."""

    def gains(self, aim: Aim | None) -> Gains:
        """The servo gains that go with its commands."""
        return self._robot.drives.gains

    def has_reached(self, aim: Aim) -> bool:
        """Whether the robot has had time to get there, and to come to rest."""
        return self._seconds >= _BRAKE_TIME
