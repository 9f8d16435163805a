"""Random camera gaps, each with a gap in the dynamics too, under the whole suite."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.inputs import inputs_digest
from sim2real_inverse.benchmarks.runner import Job
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.translator import translated_cameras
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.simulation.episodes import Episode, Episodes, LearningEpisodes
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.wide_ranges import wide_ranges
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap, random_camera_gap
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import task_for
from sim2real_inverse.vision.camera_twin import DELAY, SHIFT, TURN, CameraTwin

_WIDTH = 0.5  # Of a prior's ranges, for the dynamics.
_SCALED = "shift turn fovy delay tint distortion vignette blur noise holes".split()
_PROBATION = 10.0  # s of learning beyond `learning.picture_time`


def the_camera(robot: Robot) -> str:
    """Raises unless these benchmarks can score this robot."""
    names = translated_cameras(robot)
    if len(names) != 1 or len(robot.config.cameras) > 1 or task_for(robot).tolerance is None:
        raise InputError("this needs one camera that the model has, and a task with objects")
    return names[0]


def camera_gap(robot: Robot, seed: int, size: float = 1.0) -> dict[str, CameraGap]:
    """For a gap's `cameras`. Below a `size` of 1, the room is the model's own."""
    name = the_camera(robot)
    gap = random_camera_gap(np.random.default_rng([4, seed]), robot.config.cameras[name].depth)
    if size < 1:
        scaled = {key: np.multiply(getattr(gap, key), size).tolist() for key in _SCALED}
        gap = CameraGap(**scaled, clutter=round(size * gap.clutter), seed=gap.seed)
    return {name: gap}


def success(episodes: list[Episode]) -> float:
    """From 0 to 1."""
    return float(np.mean([bool(episode.succeeded) for episode in episodes]))


@dataclass(frozen=True)
class GapJob(Job):
    robot: Path
    seed: int | None
    """None for the policy in its simulator."""
    size: float
    episodes: int
    inputs: str

    @property
    def name(self) -> str:
        return f"camera gap {self.seed}"

    def run(self) -> dict[str, Any]:
        robot = load_robot(self.robot)
        if self.seed is None:
            return {
                "direct": success(
                    Episodes(robot, Gap(), StandInSession(robot)).score(self.episodes)
                )
            }
        randomiser, random = (
            Randomiser(robot, wide_ranges(robot)),
            np.random.default_rng([5, self.seed]),
        )
        gap = randomiser.gap(randomiser.draw(random, _WIDTH * self.size), random)
        gap = gap.model_copy(update={"cameras": camera_gap(robot, self.seed, self.size)})
        direct = Episodes(robot, gap, StandInSession(robot)).score(self.episodes)
        with (session := StandInSession(robot, Trainer, self.seed)):
            episodes, name = LearningEpisodes(robot, gap, session), the_camera(robot)
            episodes.learn(robot.config.learning.picture_time + _PROBATION, self.seed)
            adapted = episodes.score(self.episodes)
            translator = session.planner.models.translators.gates[name].incumbent
        return {
            "seed": self.seed,
            "direct": success(direct),
            "adapted": success(adapted),
            "direct_error": float(np.mean([episode.error for episode in direct])),
            "error": float(np.mean([episode.error for episode in adapted])),
            **_fit_errors(translator.twin if translator else None, gap.cameras[name]),
        }


def _fit_errors(twin: CameraTwin | None, gap: CameraGap) -> dict[str, float | None]:
    if twin is None:
        return dict.fromkeys(("shift_error", "turn_error_degrees", "delay_error"))
    return {
        "shift_error": math.dist(twin.view[SHIFT], gap.shift),
        "turn_error_degrees": math.dist(np.degrees(twin.view[TURN]), gap.turn),
        "delay_error": abs(float(twin.view[DELAY]) - gap.delay),
    }


def gap_jobs(file: Path, seeds: range, size: float, episodes: int) -> list[GapJob]:
    """The simulator's own comes last."""
    the_camera(robot := load_robot(file))
    return [
        GapJob(file.resolve(), seed, size, episodes, inputs_digest(robot))
        for seed in (*seeds, None)
    ]


def gap_figures(results: list[dict[str, Any]]) -> dict[str, Any]:
    """`won_back` is the median share of the success that a gap had lost."""
    *rows, source = results
    lost = [row for row in rows if row["direct"] < source["direct"]]
    shares = [(row["adapted"] - row["direct"]) / (source["direct"] - row["direct"]) for row in lost]
    return {
        "in_its_simulator": source["direct"],
        "won_back": median(shares) if shares else None,
        "made_worse": sum(row["adapted"] < row["direct"] for row in rows),
        "rows": rows,
    }
