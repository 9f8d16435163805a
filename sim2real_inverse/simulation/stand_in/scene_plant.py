"""A stand-in arm among objects, with a late and noisy tracker."""

from collections import deque
from collections.abc import Iterator

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import turned
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in.sensors import Measurement


class ScenePlant(Plant):
    """`data` is in the scene's layout, and all else in the robot's own."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        self._scene, self._tracker = scene_of(robot), gap.sensors.tracker
        super().__init__(self._scene.robot, gap)
        roots = self.model.body_rootid
        self._links = np.isin(roots, roots[robot.last_links]) & (self.model.body_weldid > 0)

    def reset(self, random: np.random.Generator, state: Measurement | None = None) -> None:
        super().reset(random)
        self._tracker_random = np.random.default_rng(random.integers(2**63))
        self.arrange(self._scene.resting)

    def arrange(self, objects: ObjectStates) -> None:
        for name, state in objects.items():
            own = self._scene.objects[name]
            self.data.qpos[own.rows] = state[: len(self.data.qpos[own.rows])]
            self.data.qvel[own.dofs] = 0.0
        self._on_the_way: deque[tuple[float, ObjectStates]] = deque()
        self._looked_at: float | None = None

    def measure(self) -> Measurement:
        return Measurement(*self._scene.own_state(*super().measure()[:2]))

    def sightings(self, now: float) -> Iterator[tuple[str, Array, float]]:
        yield from super().sightings(now)
        tracker, slack = self._tracker, self._robot.dt / 2
        if self._looked_at is None or now - self._looked_at >= 1 / tracker.rate - slack:
            # The objects stood there before, so the first picture is already on its way.
            taken = now - tracker.delay * (self._looked_at is None)
            self._on_the_way.append((taken, self._objects))
            self._looked_at = now
        while self._on_the_way and self._on_the_way[0][0] + tracker.delay <= now + slack:
            taken, objects = self._on_the_way.popleft()
            for name in self._robot.config.tracked_objects:
                yield name, self._noisy_sighting(self._scene.as_sighted(name, objects[name])), taken

    @property
    def truth(self) -> tuple[Array, Array]:
        qpos, qvel = self._scene.own_state(self.data.qpos, self.data.qvel)
        return np.append(qpos, self._scene.flat(self._objects)), qvel

    @property
    def contact_force(self) -> float:
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return float(np.linalg.norm(self.data.cfrc_ext[self._links, 3:].sum(axis=0)))

    @property
    def _objects(self) -> ObjectStates:
        return self._scene.objects_in(self.data.qpos, self.data.qvel)

    def _noisy_sighting(self, sighting: Array) -> Array:
        tracker, normal = self._tracker, self._tracker_random.normal
        if len(sighting) > 1:
            sighting = turned(sighting, normal(0.0, tracker.turn_noise, 3))
        sighting[:3] += normal(0.0, tracker.noise, len(sighting[:3]))
        return sighting
