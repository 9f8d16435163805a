"""A stand-in's camera, at its own rate and delay."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap

if TYPE_CHECKING:
    from sim2real_inverse.simulation.stand_in.studio import Studio


class StandInCamera:
    def __init__(self, robot: Robot, name: str, gap: CameraGap) -> None:
        self._robot, self._name, self._gap = robot, name, gap
        self._period = 1 / robot.config.cameras[name].rate
        self._began: float | None = None
        self._picture: Array | None = None
        self.reset(np.random.default_rng(0))

    @cached_property
    def _studio(self) -> "Studio":
        from sim2real_inverse.simulation.stand_in.studio import Studio

        (studio := Studio(self._robot, self._name)).dress(self._gap)
        return studio

    def reset(self, random: np.random.Generator) -> None:
        """The robot has been placed somewhere else."""
        self._random = np.random.default_rng(random.integers(2**63))
        self._on_the_way: deque[tuple[float, Array]] = deque()
        self._due: float | None = None

    def pictures(self, now: float, truth: Array) -> Iterator[tuple[str, Array, float]]:
        """Those that have arrived since the last call, as `Plant.sightings`."""
        slack, delay = self._robot.dt / 2, self._gap.delay
        self._began = now if self._began is None else self._began
        if self._due is None:
            # All stood there before, so pictures are already on their way.
            for arrival in np.arange(now, now + delay - slack, self._period):
                self._on_the_way.append((arrival, truth.copy()))
            self._due = now
        if now + slack >= self._due:
            self._due = max(self._due + self._period, now)
            self._on_the_way.append((now + delay, truth.copy()))
        while self._on_the_way and self._on_the_way[0][0] <= now + slack:
            own, objects = np.split(self._on_the_way.popleft()[1], [self._robot.model.nq])
            if self._picture is None or now - self._began < (self._gap.freezes_at or np.inf):
                objects_by_name = scene_of(self._robot).named(objects)
                self._picture = self._studio.picture(own, objects_by_name, self._random)
            yield self._name, self._picture, now
