"""One draw of the gauntlet: learning on it, and scoring against direct on the same episodes."""

import itertools
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.gauntlet.draws import draw_gap
from sim2real_inverse.benchmarks.inputs import inputs_digest
from sim2real_inverse.benchmarks.runner import Job
from sim2real_inverse.benchmarks.tables import Row
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.episodes import Episode, Episodes, LearningEpisodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.statistics import paired_interval
from sim2real_inverse.simulation.tasks import task_for

_ALLOWANCE = 0.03  # Of direct's error, within which a method is not worse.
_CLEAR_GAP = 1.2  # Times the source's error, from which a share of the gap means something.


@dataclass(frozen=True)
class Draw(Job):
    robot: Path
    seed: int
    episodes: int
    learn_time: float
    inputs: str

    @property
    def name(self) -> str:
        return f"{self.robot.stem} {self.seed}"

    def run(self) -> dict[str, Any]:
        robot, random = load_robot(self.robot), np.random.default_rng(self.seed)
        gap, families = draw_gap(robot, random)
        if robot.base.ground.feet and random.random() < 0.5:
            robot = robot.with_config(ros=robot.config.ros.model_copy(update={"odometry": None}))
        source, direct = (
            Episodes(robot, own, StandInSession(robot)).score(self.episodes, self.seed)
            for own in (Gap(floor=gap.floor), gap)
        )
        with (session := StandInSession(robot, Trainer, self.seed)):
            episodes = LearningEpisodes(robot, gap, session)
            episodes.learn(self.learn_time, self.seed)
            adapted = episodes.score(self.episodes, self.seed)
        return {
            "robot": robot.config.name,
            "seed": self.seed,
            "families": families,
            "gap": gap.model_dump(mode="json", exclude_defaults=True),
            "odometry": robot.config.ros.odometry is not None,
            "unit": episodes.task.unit,
            **compared(source, direct, adapted),
            "learning_falls": sum(episode.fell for episode in episodes.learned),
            "verdicts": [asdict(verdict) for verdict in session.planner.gate.verdicts],
        }


def compared(source: list[Episode], direct: list[Episode], adapted: list[Episode]) -> Row:
    """The figures of three sets of the same episodes."""
    errors = [[episode.error for episode in each] for each in (source, direct, adapted)]
    best, before, after = map(fmean, errors)
    falls = [sum(episode.fell for episode in each) for each in (direct, adapted)]
    changes = [
        fmean(episode.command_change.mean() for episode in each) for each in (direct, adapted)
    ]
    is_clear = after > (1 + _ALLOWANCE) * before and paired_interval(errors[2], errors[1])[0] > 0
    return {
        "source_error": best,
        "direct_error": before,
        "error": after,
        "gap_closed": (before - after) / (before - best) if before > _CLEAR_GAP * best else None,
        "direct_falls": falls[0],
        "falls": falls[1],
        "chatter": float(changes[1] / max(changes[0], 1e-12)),
        "worse": is_clear or falls[1] > falls[0],
    }


def gauntlet_jobs(robots: list[Path], seeds: range, episodes: int, learn_time: float) -> list[Draw]:
    """The robots take turns."""
    digests = {}
    for path in robots:
        task_for(robot := load_robot(path))
        digests[path] = inputs_digest(robot)
    return [
        Draw(path.resolve(), seed, episodes, learn_time, digests[path])
        for seed, path in zip(seeds, itertools.cycle(robots))
    ]
