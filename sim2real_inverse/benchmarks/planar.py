"""A session for the paper's planar robots, whose base is measured exactly, and fits in no bag."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.base_input import BaseInput
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.stand_in.sensors import Measurement
from sim2real_inverse.simulation.stand_in_session import StandInSession


class _ExactBase(BaseInput):
    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.measured: list[Measurement] = []

    def at(self, ticks: Ticks, errors: SensorErrors) -> tuple[Array | None, Recording]:
        qpos, qvel, _ = map(np.array, zip(*self.measured[-len(ticks) :], strict=True))
        return None, Recording(ticks.time, qpos, qvel, ticks.command)


class PlanarSession(StandInSession):
    """Its trainer is handed the segments as they were measured."""

    def __init__(self, robot: Robot, learns: bool, seed: int, policy: Policy) -> None:
        finished: list[Recording] = []

        class Handed(Trainer):
            def new_recordings(self) -> Iterator[Recording]:
                while finished:
                    yield finished.pop(0)

        self._base, self._finished = _ExactBase(robot), finished
        self._rows: list[tuple[float, Array, Array, Array]] = []
        super().__init__(robot, Handed if learns else None, seed, policy=policy, base=self._base)

    def answer(self, time: float, measured: Measurement) -> Array:
        self._base.measured.append(measured)
        command = super().answer(time, measured)
        if self.learning:
            self._rows.append((time, measured.qpos, measured.qvel, command))
            if len(self._rows) * self._robot.dt >= self._robot.config.learning.segment_time:
                self._end_segment()
        return command

    def reset(self) -> None:
        self._end_segment()
        super().reset()
        self._base.measured.clear()

    def _end_segment(self) -> None:
        if self._rows:
            self._finished.append(Recording.of(self._rows))
            self._rows = []
