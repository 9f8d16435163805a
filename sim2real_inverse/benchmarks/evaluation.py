"""Learning and then scoring one method on one gap."""

import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.methods import find_method
from sim2real_inverse.benchmarks.tuning import chatter, tune
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.run_folder.translators import open_learned
from sim2real_inverse.simulation.episodes import Episode, LearningEpisodes
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.simulation.statistics import worst_share
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS

LEARN_TIME = 120.0  # s of robot time: twice what most gaps need, to be fair to slower rivals


def summarise(robot: Robot, episodes: list[Episode]) -> dict[str, Any]:
    """The figures that `evaluate` reports of its scoring episodes."""
    errors = [episode.error for episode in episodes]
    successes = [episode.succeeded for episode in episodes if episode.succeeded is not None]
    forces = {"peak_force": max(episode.peak_force for episode in episodes)}
    return {
        **({"success": float(np.mean(successes)), **forces} if successes else {}),
        "error": float(np.mean(errors)),
        "worst_error": worst_share(errors),
        "falls": sum(episode.fell for episode in episodes),
        "episodes": len(episodes),
        "errors": errors,
        "chatter": chatter(robot, episodes),
    }


class Evaluation:
    def __init__(
        self,
        robot_file: Path,
        gap: str | Path | None = None,
        method: str = "inverse",
        episodes: int = 20,
        learn_time: float | None = None,
        model: Path | None = None,
        seed: int = 0,
        sim: str = "mujoco",
    ) -> None:
        self.robot, self.gap = robot, loaded_gap = load_robot(robot_file), load_gap(gap)
        if episodes < 1 or seed < 0 or not 0 <= (learn_time or 0) < math.inf:
            raise InputError("episodes must be 1 or more; the seed and learning time, 0 or more")
        if (needs_prior := find_method(method).needs_prior) and model is None:
            raise InputError(f"the method {method} needs a prior, as `evaluate --model`")
        if model is not None and method != "inverse" and not needs_prior:
            raise InputError("--model goes with --method inverse, or with one that adapts a prior")
        self._method, self._episodes, self._seed = method, episodes, seed
        self._settings = tune(find_method(method), robot, loaded_gap)
        self.session = find_method(method).make(robot, seed, **self._settings)
        self.episodes = LearningEpisodes(robot, loaded_gap, self.session, sim)
        if model is not None:
            learned = open_learned(model, robot)
            if learned.model is not None:
                self.session.use(learned.model)
            self.session.use_translators(learned.translators)
        default = 0.0 if model is not None and not needs_prior else LEARN_TIME
        # A method that learns nothing practises as long only if asked, so that its falls compare.
        self._learn_time = default * self.session.learns if learn_time is None else learn_time
        self.robot_seconds = self._learn_time + episodes * EPISODE_SECONDS

    def run(self, advance: Callable[[float], None] = lambda seconds: None) -> dict[str, Any]:
        """Learns, and then scores. `advance` is told of each episode's seconds."""
        episodes = self.episodes
        episodes.on_episode = lambda episode: advance(episode.seconds)
        episodes.learn(self._learn_time, self._seed)
        return {
            "method": self._method,
            "settings": self._settings,
            "unit": episodes.task.unit,
            **summarise(self.robot, episodes.score(self._episodes)),
            "learn_time": self._learn_time,
            "learning_falls": sum(episode.fell for episode in episodes.learned),
            "learning_errors": [episode.error for episode in episodes.learned],
            "verdicts": [asdict(verdict) for verdict in self.session.planner.gate.verdicts],
            **({"translators": in_use} if (in_use := self.session.translators) else {}),
        }
