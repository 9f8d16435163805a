"""Episodes in which a student is shown what the teacher would do in its place (DAgger)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.ports import Fed, Ports
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.stepped import SteppedPolicy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.robot.state_estimator import StateEstimator, velocity_estimator
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.camera_gap import random_camera_gap
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in.range_scans import RangeScans
from sim2real_inverse.simulation.tasks import task_for
from sim2real_inverse.vision.pictures import Resampler, as_floats
from sim2real_inverse.vision.stage import Stage

_IN_A_ROW = 3  # Episodes on one robot, which is not put back between them.
_NO_GOAL = 0.15  # Of the episodes of a policy that has a resting goal.
_NOISE, _NOISE_STEPS = 0.3, 12  # Of the teacher's spread; and how long a draw lasts, on average.
_KEPT_PICTURES = 4  # One in so many, since those that follow each other are much alike.

Student = Callable[[Fed], Array]
Camera = Callable[[Array, ObjectStates], Array]


class Lesson(NamedTuple):
    seen: Fed
    action: Array


class _Pupil(SteppedPolicy):
    """Observes as the student will on a robot, and does what `choose` says."""

    def __init__(self, robot: Robot, layout: NetworkConfig) -> None:
        super().__init__(robot, layout)
        self.ports = Ports(robot, layout, self._state_at_home())
        self.choose: Student

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Any]:
        fed, inner = self.ports(state, inner)
        return self.choose(fed), inner


class Classroom:
    def __init__(
        self, robot: Robot, teacher: Robot, ranges: Ranges, looks: bool, seed: int
    ) -> None:
        """`robot` has the student's layout. With `looks`, each picture has its own camera gap."""
        assert isinstance(layout := robot.config.policy, NetworkConfig)
        self._robot, self._layout, self._random = robot, layout, np.random.default_rng([3, seed])
        self._pupil, self._teacher = _Pupil(robot, layout), load_policy(teacher)
        self._pupil.choose, self.example = self._choose, self._pupil.ports.example
        self._task, self._randomiser = task_for(teacher), Randomiser(robot, ranges)
        self._scans = RangeScans(robot, teacher.config.policy), RangeScans(robot, layout)
        make = _random_camera if looks else _plain_camera
        self._cameras = {name: make(robot, name, self._random) for name in robot.config.cameras}
        self._pictures: dict[str, Array] = {}
        self._kept_share = 1.0 if looks else 1 / _KEPT_PICTURES
        self._lessons: list[Lesson]
        self._spread: Array | float = 0.0
        self._noise: Array | float = 0.0
        self.episodes = self.falls = 0

    def teach(self, steps: int, student: Student | None) -> list[Lesson]:
        """With no `student`, the teacher drives."""
        self._student, self._lessons, self._steps = student, [], 0
        while self._steps < steps:
            gap = self._randomiser.gap(self._randomiser.draw(self._random), self._random)
            plant = make_plant("mujoco", self._robot, gap)
            plant.reset(self._random)
            plant.terrain.scatter(plant.data, self._random)
            for policy in (self._pupil, self._teacher):
                policy.reset(plant.measure().qpos)
            is_estimated = self._layout.observes("base_linear_velocity")
            self._estimator = velocity_estimator(self._robot) if is_estimated else StateEstimator()
            self._command = self._robot.drives.choose(self._robot.home, 0.0)
            for _ in range(_IN_A_ROW):
                if self._steps < steps and not self._play(plant):
                    break
        self._spread = np.std([lesson.action for lesson in self._lessons], axis=0)
        return self._lessons

    def _play(self, plant: Plant) -> bool:
        """One episode. False after a fall."""
        robot, rate, pupil = self._robot, self._layout.rate, self._pupil
        goals, self.episodes = self._task.draw(self._random), self.episodes + 1
        if pupil.resting is not None and self._random.random() < _NO_GOAL:
            goals = [(0.0, pupil.resting)]
        plant.arrange(self._task.objects)
        for step in range(round(self._task.seconds * rate)):
            while goals and goals[0][0] <= step / rate:
                goal: Any = goals.pop(0)[1]
                for policy in (pupil, self._teacher):
                    policy.follow(goal, plant.data.time)
            self._act(plant, step)
            ticks = round((step + 1) / rate / robot.dt) - round(step / rate / robot.dt)
            for at in range(0, ticks, stride := pupil.adjusts_every or ticks):
                command = pupil.adjust(*plant.measure()[:2]) if at else self._command
                plant.hold(plant.as_sent(command), min(stride, ticks - at))
            if self._task.fallen(plant.truth[0]):
                self.falls += 1
                return False
        return True

    def _act(self, plant: Plant, step: int) -> None:
        robot, teacher, pupil, time = self._robot, self._teacher, self._pupil, plant.data.time
        (qpos, values), qvel = (
            np.split(plant.truth[0].copy(), [robot.model.nq]),
            plant.truth[1].copy(),
        )
        objects = scene_of(robot).named(values) if robot.config.objects else {}
        self._is_kept = not self._cameras
        for name, camera in self._cameras.items():
            share = robot.config.cameras[name].rate / self._layout.rate
            if not step or int(step * share) != int((step - 1) * share):
                self._pictures[name] = as_floats(camera(qpos, objects))
                self._is_kept |= self._random.random() < self._kept_share
        plant.terrain.level(qpos, qvel)
        for policy in (teacher, pupil):
            policy.see((lambda time, qpos: objects) if objects else None)
        teacher.observe(self._scans[0](plant) | self._pictures)
        teacher.memory = teacher.memory._replace(last_action=pupil.memory.last_action)
        teacher.act(time, qpos, qvel)
        pupil.observe(self._scans[1](plant) | self._pictures)
        measured = plant.measure().estimated(self._estimator, time, self._command)
        self._command, self._steps = pupil.act(time, *measured[:2]), self._steps + 1

    def _choose(self, seen: Fed) -> Array:
        wanted = self._teacher.memory.last_action
        if self._is_kept:
            small = {port: values.astype(np.float16) for port, values in seen.named.items()}
            self._lessons.append(Lesson(Fed(seen.values, small), wanted))
        # Else the student could read its answer from its own pose.
        if self._random.random() < 1 / _NOISE_STEPS:
            self._noise = _NOISE * self._spread * self._random.standard_normal(len(wanted))
        return np.add(wanted if self._student is None else self._student(seen), self._noise)


def _plain_camera(robot: Robot, name: str, random: np.random.Generator) -> Camera:
    stage = Stage(robot, name)

    def picture(qpos: Array, objects: ObjectStates) -> Array:
        stage.pose(qpos, objects)
        return stage.picture()

    return picture


def _random_camera(robot: Robot, name: str, random: np.random.Generator) -> Camera:
    from sim2real_inverse.simulation.stand_in.studio import Studio

    studio, resample = Studio(robot, name), Resampler(robot, name)

    def picture(qpos: Array, objects: ObjectStates) -> Array:
        studio.dress(random_camera_gap(random, robot.config.cameras[name].depth))
        return resample(studio.picture(qpos, objects, random))

    return picture
