"""Each way to cross a camera's gap, on the same pictures."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.cameras.filming import film
from sim2real_inverse.benchmarks.cameras.gaps import camera_gap, success, the_camera
from sim2real_inverse.benchmarks.inputs import inputs_digest
from sim2real_inverse.benchmarks.rivals import alignment, dann, mmd
from sim2real_inverse.benchmarks.rivals.cycle_gan import cycle_gan
from sim2real_inverse.benchmarks.runner import Job
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.learning.camera.adapting import learn_translator
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.bare_policy import BarePolicy
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.randomising.ranges import NO_RANGES
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.distilling.classroom import Classroom
from sim2real_inverse.tools.distilling.distil import Lessons, student_onnx

_TUNING_GAP, _TUNING_EPISODES = 1000, 8  # A gap that is never scored.
_LESSON_STEPS = 20_000  # Of the teacher in its simulator, which a rival may learn from.


@dataclass(frozen=True)
class Contest:
    robot: Path
    teacher: Path
    randomised: Path | None
    """The robot file of a student that was trained with `--randomise-looks`."""
    episodes: int
    inputs: str


class _Material:
    """What every method gets: unlabelled pictures of one gap, and the simulator."""

    def __init__(self, contest: Contest, seed: int) -> None:
        self.contest, self.robot, self.seed = contest, load_robot(contest.robot), seed
        self.gap = Gap(cameras=camera_gap(self.robot, seed))
        self.footage = film(self.robot, self.gap, self.robot.config.learning.picture_time, seed)

    @cached_property
    def classroom(self) -> Classroom:
        return Classroom(self.robot, load_robot(self.contest.teacher), NO_RANGES, False, self.seed)

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons.of(self.classroom.teach(_LESSON_STEPS, None))


def _randomised(given: _Material, _: float) -> BarePolicy:
    return BarePolicy(load_robot(given.contest.randomised or given.contest.robot))


def _translated(given: _Material, _: float) -> BarePolicy:
    try:
        translator = learn_translator(
            given.robot, the_camera(given.robot), given.footage, given.seed
        )
    except InputError:
        return BarePolicy(given.robot)
    return (
        BarePolicy(given.robot)
        if objection(translator.figures)
        else BarePolicy(given.robot, translator)
    )


def _aligned(make: Callable[[], alignment.Discrepancy]) -> Callable[[_Material, float], BarePolicy]:
    def method(given: _Material, weight: float) -> BarePolicy:
        weights = alignment.aligned(given.robot, given.lessons, given.footage, make, weight)
        with _policy_file(student_onnx(weights, given.classroom.example)) as file:
            policy = given.robot.config.required_policy.model_copy(update={"file": file})
            return BarePolicy(given.robot.with_config(policy=policy))

    return method


@contextmanager
def _policy_file(content: bytes) -> Iterator[Path]:
    with TemporaryDirectory(prefix="sim2real_") as folder:
        (file := Path(folder, "policy.onnx")).write_bytes(content)
        yield file


# How each makes its agent, and the values of its one setting to tune over.
METHODS: dict[str, tuple[Callable[[_Material, float], BarePolicy], tuple[float, ...]]] = {
    "direct": (lambda given, _: BarePolicy(given.robot), (0.0,)),
    "randomisation": (_randomised, (0.0,)),
    "cycle-gan": (
        lambda given, weight: BarePolicy(
            given.robot, cycle_gan(given.footage, given.lessons, weight)
        ),
        (3.0, 10.0, 30.0),
    ),
    "dann": (_aligned(dann.Adversary), (0.0003, 0.003, 0.03, 0.3)),
    "mmd": (_aligned(lambda: mmd.discrepancy), (0.001, 0.01, 0.1, 1.0)),
    "translator": (_translated, (0.0,)),
}


@dataclass(frozen=True)
class TuningJob(Job):
    contest: Contest
    method: str

    @property
    def name(self) -> str:
        return f"tuning {self.method}"

    def run(self) -> dict[str, Any]:
        (make, choices), errors = METHODS[self.method], []
        if len(choices) == 1:
            return {"setting": choices[0]}
        given = _Material(self.contest, _TUNING_GAP)
        for setting in choices:
            episodes = Episodes(given.robot, given.gap, make(given, setting)).practise(
                _TUNING_EPISODES
            )
            errors.append(float(np.mean([episode.error for episode in episodes])))
        return {"setting": choices[int(np.argmin(errors))], "errors": errors}


@dataclass(frozen=True)
class ContestJob(Job):
    contest: Contest
    settings: tuple[tuple[str, float], ...]
    seed: int

    @property
    def name(self) -> str:
        return f"methods {self.seed}"

    def run(self) -> dict[str, Any]:
        given, results = _Material(self.contest, self.seed), {}
        for method, setting in self.settings:
            agent = METHODS[method][0](given, setting)
            episodes = Episodes(given.robot, given.gap, agent).score(self.contest.episodes)
            results[method] = [success(episodes), float(np.mean([own.error for own in episodes]))]
        return results


def tuning_jobs(
    robot: Path, teacher: Path, randomised: Path | None, methods: list[str], episodes: int
) -> list[TuningJob]:
    """By default for every method that has its files."""
    for method in set(methods) - METHODS.keys():
        raise unknown("method", method, METHODS)
    if "randomisation" in methods and randomised is None:
        raise InputError("the method randomisation needs --randomised")
    the_camera(loaded := load_robot(robot))
    others = [
        file.read_bytes()
        for own in filter(None, (teacher, randomised))
        for file in load_robot(own).config.files
    ]
    files = robot.resolve(), teacher.resolve(), randomised.resolve() if randomised else None
    contest = Contest(*files, episodes, inputs_digest(loaded, *others))
    usual = [name for name in METHODS if randomised or name != "randomisation"]
    return [TuningJob(contest, method) for method in methods or usual]


def method_rows(settings: dict[str, float], results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Means over the gaps."""
    rows = []
    for method, setting in settings.items():
        shares, errors = np.transpose([result[method] for result in results]).tolist()
        figures = {
            "success": np.mean(shares),
            "worst_success": min(shares),
            "error": np.mean(errors),
        }
        rows.append({"method": method, "setting": setting or None, **figures})
    return rows
