"""Learning and then scoring one method on one gap."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.store import open_model
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.gap import load_gap
from sim2real_inverse.simulation.lockstep import Episode, Lockstep
from sim2real_inverse.simulation.methods import make_pilot
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS

LEARN_TIME = 120.0


def summarise(episodes: list[Episode]) -> dict[str, Any]:
    errors = [episode.error for episode in episodes]
    return {
        "error": float(np.mean(errors)),
        "worst_error": float(np.mean(sorted(errors)[-math.ceil(0.05 * len(errors)) :])),
        "falls": sum(episode.fell for episode in episodes),
        "episodes": len(episodes),
        "errors": errors,
        "command_change": np.mean([e.command_change for e in episodes], axis=0).tolist(),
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
    ) -> None:
        robot, loaded_gap = load_robot(robot_file), load_gap(gap)
        if episodes < 1 or seed < 0 or not 0 <= (learn_time or 0) < math.inf:
            raise InputError("episodes must be 1 or more; the seed and learning time, 0 or more")
        self._method, self._episodes, self._seed = method, episodes, seed
        self._pilot = make_pilot(method, robot, seed)
        self._lockstep = Lockstep(robot, loaded_gap, self._pilot)
        if model is not None:
            if method != "inverse":
                raise InputError("--model goes with --method inverse")
            self._pilot.use(replace(open_model(model, robot), trusted=True))
        default = 0.0 if model is not None else LEARN_TIME
        self._learn_time = (default if learn_time is None else learn_time) * self._pilot.learns
        self.robot_seconds = self._learn_time + episodes * EPISODE_SECONDS

    def run(self, advance: Callable[[float], None] = lambda seconds: None) -> dict[str, Any]:
        lockstep = self._lockstep
        lockstep.on_episode = lambda episode: advance(episode.seconds)
        lockstep.learn(self._learn_time, self._seed)
        return {
            "method": self._method,
            "unit": lockstep.task.unit,
            **summarise(lockstep.score(self._episodes)),
            "learn_time": self._learn_time,
            "learning_falls": sum(episode.fell for episode in lockstep.learned),
            "verdicts": [asdict(verdict) for verdict in self._pilot.supervisor.gate.verdicts],
        }
