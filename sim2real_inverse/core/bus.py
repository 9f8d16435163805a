"""What a part of the core needs of its surroundings: messages, time and a log."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

T = TypeVar("T")


@dataclass(frozen=True)
class Topic(Generic[T]):
    """One kind of message between the parts, and its form as a ROS message."""

    name: str
    type: str
    encode: Callable[[T, Robot], bytes]
    decode: Callable[[bytes, Robot], T]
    depth: int = 1
    """How many are kept for a subscriber that is behind, or where it is latched, late."""
    latched: bool = False


class Mailbox(Protocol):
    """Messages that wait, undecoded, until they are asked for."""

    def take(self) -> Iterator[tuple[bytes, float]]:
        """Each waiting message, with the time at which it arrived."""

    def clear(self) -> None:
        """Drops what is waiting."""


class Bus(ABC):
    """ROS topics for the nodes; sockets, or plain calls, for a `Session`."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._warned: dict[str, float] = {}

    @abstractmethod
    def publisher(self, topic: Topic[T]) -> Callable[[T], None]:
        """A function that publishes, and never waits."""

    @abstractmethod
    def subscribe(self, topic: Topic[T], handler: Callable[[T], None], newest: int = 0) -> None:
        """With `newest`, messages may be lost, and all but that many are after a stall."""

    @abstractmethod
    def mailbox(self, topic: Topic[Any]) -> Mailbox:
        """For a reader that takes many messages at a time."""

    @abstractmethod
    def log(self, level: int, text: str) -> None:
        """At one of `logging`'s levels."""

    def now(self) -> float:
        """Seconds on the clock that timeouts go by."""
        return time.monotonic()

    def warn(self, text: str, key: str | None = None, every: float = 5.0) -> None:
        """At most once in so many seconds, for each `key`. Default: the text."""
        if self.now() - self._warned.get(key or text, -math.inf) >= every:
            self._warned[key or text] = self.now()
            self.log(logging.WARNING, text)

    def guarded(self, name: str, handler: Callable[[T], object]) -> Callable[[T], None]:
        """The handler, with a message that it refuses dropped with a warning."""

        def handle(message: T) -> None:
            try:
                handler(message)
            except InputError as error:
                self.warn(f"ignored a message on {name}: {error}", key=name)

        return handle
