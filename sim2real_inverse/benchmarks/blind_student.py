"""Rough ground: a teacher that has a height scan, and a student that has only what it has felt."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.runtimes.loading import open_network
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.schema.inputs import InputConfig
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.tasks import episode_random, walks
from sim2real_inverse.tools.distilling.distil import Distilling, distil
from sim2real_inverse.tools.training import ppo
from sim2real_inverse.tools.training.environment import RobotEnv
from sim2real_inverse.tools.training.robot_file import ROBOT_FILE
from sim2real_inverse.tools.training.setting import Setting

_SCAN = {"size": [0.6, 0.4], "resolution": 0.1, "source": "heights", "offset": 0.28, "scale": 5}
_POINTS = 35
# Steps for the teacher to take over the given gait, and for the student. Neither is above PPO's.
_HANDOVER, _LESSONS = 40_000, 200_000


def blind_student_figures(
    robot: Robot,
    out: Path,
    roughness: float,
    steps: int,
    episodes: int,
    jobs: int,
    advance: Callable[[], None],
) -> dict[str, Any]:
    """Each stage has a folder in `out`, from which a later call goes on."""
    given = robot.config.required_policy
    if not (walks(robot) and isinstance(given, NetworkConfig)):
        raise InputError("this needs a robot whose policy is a network that follows a velocity")
    ranges = Ranges(roughness=[roughness] * 2, slope=False, push=False)
    terms = [*given.observations, ObservationTerm.model_validate({"height_scan": _SCAN})]
    sighted = robot.with_config(
        policy=given.model_copy(update={"observations": terms, "normalizer": None}),
        inputs={"heights": InputConfig(size=_POINTS)},
    )

    def taught(pupil: Robot, teacher: Robot, name: str, most: int) -> Robot:
        if not (out / name / ROBOT_FILE).exists():
            distil(Distilling(pupil, teacher, ranges, out / name, min(most, steps)), lambda _: None)
        advance()
        return load_robot(out / name / ROBOT_FILE)

    first = taught(sighted, robot, "start", _HANDOVER)
    assert isinstance(layout := first.config.policy, NetworkConfig)
    setting = Setting(first.config, layout, ranges, first, Gap(), None)
    how = ppo.Training(setting, out / "teacher", steps, fine_tune=True, jobs=jobs)
    if not ppo.train_policy(how, lambda _: None)["finished"]:
        raise KeyboardInterrupt
    advance()
    teacher = load_robot(out / "teacher" / ROBOT_FILE)
    policies = {
        "given": robot,
        "teacher": teacher,
        "student": taught(teacher, teacher, "student", _LESSONS),
    }
    rows: list[dict[str, Any]] = [
        {"policy": name, **_score(own, ranges, episodes)} for name, own in policies.items()
    ]
    return {"roughness": roughness, "kept": rows[2]["return"] / rows[1]["return"], "rows": rows}


def _score(robot: Robot, ranges: Ranges, episodes: int) -> dict[str, float]:
    """By training's reward, over its 12 s episodes."""
    assert isinstance(layout := robot.config.policy, NetworkConfig)
    env = RobotEnv(robot, layout, ranges)
    sizes = (int(np.prod(space.shape or ())) for space in (env.observation_space, env.action_space))
    network, returns, falls = open_network(layout.file, *sizes), np.zeros(episodes), 0  # type: ignore[arg-type]
    for episode in range(episodes):
        env.np_random = episode_random(True, 0, episode)[0]
        (seen, _), hidden, fell, is_over = env.reset(), None, False, False
        while not (fell or is_over):
            action, hidden = network(seen, hidden)
            seen, reward, fell, is_over, _ = env.step(action)
            returns[episode] += reward
        falls += fell
    spread = float(returns.std() / np.sqrt(episodes))
    return {
        "return": float(returns.mean()),
        "standard_error": spread,
        "falls": falls,
        "episodes": episodes,
    }
