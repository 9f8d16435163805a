"""Stopping the robot's driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable

_RETRY_TIME = 0.5  # s between requests
_LAST_TRIES = 2  # Enough for a lost request, and no wait for a driver that is gone.
PATIENCE = 3.0  # s, after which a driver that has not stopped is reported


class StopService(ABC):
    """One way to ask a driver to stop."""

    name: str
    in_flight = 0.0
    """Seconds for which a command that was sent before a request may still arrive after it."""
    can_be_undone = False
    """Whether the driver ignores commands from a stop until `resume`."""

    @property
    def deafness(self) -> str:
        """Why the driver is taking no commands, if that is known."""
        return ""

    @abstractmethod
    def ask(self, answer: Callable[[str], None]) -> None:
        """Calls `answer` now, later or never: with nothing if it has stopped, or else with why."""

    def check(self) -> None:
        """Raises unless it is there to be asked."""
        return

    def cancel(self) -> None:
        """No request so far is to be answered any more."""
        return

    def resume(self) -> None:
        """Undoes a stop, where commands alone do not."""
        return


class DriverStop:
    """Asks again and again until the driver agrees, since a request or its answer can be lost."""

    def __init__(self, service: StopService | None, clock: Callable[[], float]) -> None:
        self._service, self._clock = service, clock
        self._began = self._asked = self._next = self._final = 0.0
        self._refusal = ""
        self._bridging: bool | None = None
        self.waiting = False
        self.can_be_undone = service is not None and service.can_be_undone
        self.is_distrusted = False
        """Its stop has let the robot go, so it is not asked again while the robot is commanded."""

    @property
    def deafness(self) -> str:
        """Why the driver is taking no commands, if that is known."""
        return "" if self._service is None else self._service.deafness

    @property
    def failure(self) -> str:
        """Why the driver has still not stopped, once it has had time to."""
        if self._service and self.waiting and self._clock() - self._began > PATIENCE:
            return f"cannot stop the driver: {self._service.name} {self._refusal}"
        return ""

    def insist(self) -> str:
        """For a service that answers at once, before exiting. Returns why it has not stopped."""
        for _ in range(_LAST_TRIES):
            if self._service and self.waiting:
                self._ask(self._service)
        return f"{self._service.name} {self._refusal}" if self._service and self.waiting else ""

    def check(self) -> None:
        """Raises if the robot file names a way to stop, and that is not there."""
        if self._service is not None:
            self._service.check()

    def resume(self) -> None:
        """Called at `start`, so that no stop from before is still on its way."""
        self.give_up()
        if self._service is not None:
            self._service.resume()

    def stop(self, after_last_command: bool = False) -> None:
        """Any command wakes a driver that only brakes, so after the last it is asked twice."""
        self.is_distrusted &= not after_last_command
        if self.is_distrusted:
            return
        self.give_up()
        if self._service is not None:
            self.waiting, self._began, self._refusal = True, self._clock(), "does not answer"
            self._final = self._began + self._service.in_flight * after_last_command
            self._ask(self._service)

    def poll(self) -> None:
        """Call a few times a second."""
        if self._service and self.waiting and self._clock() > self._next:
            self._ask(self._service)

    def ends_bridge(self, bridging: bool) -> bool:
        """Open-loop torque is only a bridge to the driver's stop. True once that has come."""
        if not bridging or self._service is None:
            self._bridging = None
        elif self._bridging is None:
            self._bridging = True
            self.stop()
        elif self._bridging and not self.waiting:
            self._bridging = False
            self.stop(after_last_command=True)
        return self._bridging is False

    def give_up(self) -> None:
        """Asks no more."""
        self.waiting = False
        if self._service is not None:
            self._service.cancel()

    def _ask(self, service: StopService) -> None:
        self._asked = self._clock()
        self._next = self._asked + _RETRY_TIME
        service.ask(self._on_answer)

    def _on_answer(self, refusal: str) -> None:
        self._refusal = refusal or "does not answer"
        if not refusal:
            self.give_up()
            self.waiting, self._next = self._asked < self._final, self._final
