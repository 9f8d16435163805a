"""What a run's bags are best for: an inverse model, or tuning the policy in what they show."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from sim2real_inverse.benchmarks.evaluation import summarise
from sim2real_inverse.benchmarks.rivals.world_model import WorldModel, tunable_weights
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.onnx_export import export_onnx
from sim2real_inverse.outputs import write_output
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.simulation.episodes import Episode, Episodes, LearningEpisodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.tools.export.files import export_model
from sim2real_inverse.tools.training import ppo
from sim2real_inverse.tools.training.perceptron import PRODUCER, mean_action
from sim2real_inverse.tools.training.setting import Setting

_ANCHORS = (0.05, 0.25, 1.0, 4.0)
_TUNING_EPISODES = 6


def imagination_figures(
    robot: Robot,
    gap: Gap,
    out: Path,
    seconds: float,
    steps: int,
    episodes: int,
    jobs: int,
    advance: Callable[[], None],
) -> dict[str, Any]:
    """All three learn from the bags of the inverse model's run."""
    inputs = {"observation": tuple(tunable_weights(robot)["mean"].shape)}
    if (folder := RunFolder(out / "run")).path.exists():
        raise InputError(f"{folder.path} exists; choose another --out")
    rows: list[dict[str, Any]] = []

    def note(method: str, scored: list[Episode]) -> None:
        figures = summarise(robot, scored)
        rows.append(
            {"method": method, **{key: figures[key] for key in ("error", "worst_error", "falls")}}
        )
        advance()

    def alone(file: Path | None) -> Episodes:
        policy = robot.config.required_policy.model_copy(update={"file": file} if file else {})
        return Episodes(robot, gap, StandInSession(robot.with_config(policy=policy)))

    note("direct", alone(None).score(episodes))
    with (session := StandInSession(robot, Trainer, folder=folder)):
        (learning := LearningEpisodes(robot, gap, session)).learn(seconds, 0)
        note("inverse model", learning.score(episodes))
    if (model := session.planner.gate.incumbent) is None:
        raise InputError(
            "no model was accepted, so there is no twin; give a larger gap or more time"
        )

    torch.manual_seed(0)
    world, costs = WorldModel(robot, load_logs([folder.path], robot).recordings), {}
    for anchor in _ANCHORS:
        file = out / f"world_model_{anchor:g}.onnx"
        write_output(
            file, export_onnx(mean_action, world.tuned(anchor), inputs, "action", PRODUCER)
        )
        tried = summarise(robot, alone(file).practise(_TUNING_EPISODES, 1))
        costs[anchor, file] = tried["falls"], tried["error"]
    anchor, file = min(costs, key=costs.__getitem__)
    note("tuned in the world model", alone(file).score(episodes))

    export_model(robot, model, out / "twin", force=True)
    how = ppo.Training(Setting.of(robot, None, out / "twin"), out / "tuned", steps, True, jobs=jobs)
    if not (result := ppo.train_policy(how, lambda _: None))["finished"]:
        raise KeyboardInterrupt
    note("tuned in the twin", alone(Path(result["policy"])).score(episodes))
    return {
        "episodes": episodes,
        "anchor": anchor,
        "twin_has_network": model.network is not None,
        "rows": rows,
    }
