"""The way to a robot whose owner calls `Session.step`."""

from collections.abc import Callable

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.robot_link import RobotLink
from sim2real_inverse.control.safety.driver_stop import StopService
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.errors import one_line
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.faults import FaultRecords
from sim2real_inverse.session.wiring import BASE_SAMPLES


class StepLink(RobotLink):
    source, sends_gains = "step", True

    def __init__(self, robot: Robot, bus: Bus, faults: FaultRecords | None) -> None:
        self._faults = faults
        self._send_state, self._send_samples = (
            bus.publisher(topics.STATE),
            bus.publisher(BASE_SAMPLES),
        )
        self._send_reason = bus.publisher(topics.FAULT_REASON)
        self.command: Array | None = None
        self.gains = robot.drives.gains
        self.samples: list[list[float]] = []
        """Of the base, since the last batch of ticks."""

    def send(self, stamp: float, command: Array, gains: Gains) -> None:
        self.command, self.gains = command, gains

    def show(self, state: str, reason: str) -> None:
        self._send_reason(reason)
        self._send_state(state)

    def record_fault(self, reason: str, rows: Array) -> None:
        if self._faults is not None:
            self._faults.save(reason, rows)

    def pass_on_sensors(self) -> None:
        if self.samples:
            rows, self.samples = np.array(self.samples), []
            self._send_samples(rows)


class StopFunction(StopService):
    """The user's `on_stop`. It has agreed when it returns."""

    name = "on_stop"

    def __init__(self, function: Callable[[], object]) -> None:
        self._function, self._is_running = function, False

    def ask(self, answer: Callable[[str], None]) -> None:
        if self._is_running:  # It has called `estop` itself.
            return
        self._is_running = True
        try:
            self._function()
        except Exception as error:  # The safe action has to go on, whatever the user's code does.
            answer(f"raised {type(error).__name__}: {one_line(error)}")
        else:
            answer("")
        finally:
            self._is_running = False
