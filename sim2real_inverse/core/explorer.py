"""The explorer: adds exploration to some commands, and records what happens."""

from functools import partial

from sim2real_inverse.control.exploration import Exploration
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.journal_writer import JournalWriter
from sim2real_inverse.core.recorder import Recorder
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.robot.model import Robot

NICENESS = 5  # Below the control loop, and above the trainer, whose data it writes.
PERIOD = 0.05  # s between updates, well within the life of a schedule


class Explorer:
    def __init__(self, robot: Robot, bus: Bus, recorder: Recorder, seed: int | None = None) -> None:
        self._robot, self._bus, self.recorder = robot, bus, recorder
        self.exploration = Exploration(robot, seed)
        self.exploring, self.recording = False, True
        self._models: dict[int, InverseModel] = {}
        self._gate, self._state = GateStatus(), ""
        self._send_schedule = bus.publisher(topics.EXPLORATION)
        self._journal = JournalWriter(bus, recorder.folder.journal)
        bus.subscribe(topics.STATE, self._on_state)
        bus.subscribe(topics.GATE, partial(setattr, self, "_gate"))
        bus.subscribe(topics.DEVIATION, self._on_deviation)
        bus.subscribe(topics.MODEL, self._on_model)

    def update(self, end_segment: bool = False) -> None:
        """Records what has arrived, and renews the schedule of offsets."""
        recorder = self.recorder
        recorder.collect(self.recording, end_segment)
        if recorder.problem:
            self._bus.warn(f"cannot record: {recorder.problem}; control goes on", "record", 30)
        # Probation compares models as they will be used, which is without exploration.
        allowed = self.exploring and self._state == State.RUNNING.value
        allowed &= (
            self._gate.candidate is None or bool(self._gate.briefing)
        ) and not recorder.problem
        before, incumbent = self.exploration.current, self._models.get(self._gate.incumbent)
        if (schedule := self.exploration.update(recorder.now, allowed, incumbent)) is not before:
            self._send_schedule(schedule)

    def _on_state(self, state: str) -> None:
        self._state = state
        self._journal.note("state", state)

    def _on_model(self, file: bytes) -> None:
        model = topics.received_model(file, self._robot)
        kept = {*self._gate.accepted, *sorted(self._models)[-topics.MODEL.depth :]}
        self._models = {v: m for v, m in self._models.items() if v in kept} | {model.version: model}

    def _on_deviation(self, deviation: float) -> None:
        exploring = self.exploration.current is not None
        if exploring and self.exploration.ends_episode(self.recorder.now, deviation):
            problem = f"the robot strayed {deviation:.2f} rad from the simulator"
            self._bus.warn(f"{problem}; resting", "stray")
            self.update(end_segment=True)
