"""The verbs that need no ROS."""

from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from sim2real_inverse.cli.common import (
    GapOption,
    JsonOption,
    ModelOption,
    RobotFile,
    SeedOption,
    console,
    print_json,
    progress_bar,
)


def evaluate(
    robot: RobotFile,
    gap: GapOption = None,
    method: Annotated[str, typer.Option(help="inverse, direct, or a baseline.")] = "inverse",
    episodes: Annotated[int, typer.Option(min=1, help="Scoring episodes, of 5 s each.")] = 20,
    learn_time: Annotated[
        float | None,
        typer.Option(min=0, help="Robot seconds to learn. Default: 120; 0 with --model."),
    ] = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn and then score a method on a stand-in robot, in lockstep and with no ROS."""
    from sim2real_inverse.simulation.evaluation import Evaluation

    evaluation = Evaluation(robot, gap, method, episodes, learn_time, model, seed)
    with progress_bar(method, evaluation.robot_seconds) as advance:
        result = evaluation.run(advance)
    if as_json:
        print_json(result)
        return
    table = Table(
        "Method", f"Error, {result['unit']}", "Worst 5%", "Falls", "Episodes", "Learned, s"
    )
    errors = (f"{result[key]:.4g}" for key in ("error", "worst_error"))
    table.add_row(
        method, *errors, *(f"{result[k]:.0f}" for k in ("falls", "episodes", "learn_time"))
    )
    console.print(table)


def train(
    robot: RobotFile,
    bags: Annotated[list[Path], typer.Argument(help="rosbag2 bags, or run folders.")],
    out: Annotated[Path, typer.Option(help="The model goes in this folder's models/.")],
    test: Annotated[
        list[Path] | None, typer.Option(help="A bag to score on. Default: the data's last fifth.")
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a model on recorded bags, and score it on data that it has not seen."""
    from sim2real_inverse.robot.model import load_robot

    loaded = load_robot(robot)
    from sim2real_inverse.learning.offline import ROUNDS, train_from_bags

    with progress_bar("training", ROUNDS) as advance:
        result = train_from_bags(loaded, bags, test or [], out, seed, advance)
    if as_json:
        print_json(result)
        return
    table = Table(f"RMS error on {result['test_seconds']:.1f} s of test data", "")
    unit, baseline = ("Nm", "source model") if loaded.effort_mode else ("rad", "next position")
    for group, key, label in (
        ("replay", "source_rms", "replayed motion, rad: source model"),
        ("replay", "twin_rms", "replayed motion, rad: twin"),
        ("command", "baseline_rms", f"recovered command, {unit}: {baseline}"),
        ("command", "linear_rms", f"recovered command, {unit}: linear model"),
        ("command", "model_rms", f"recovered command, {unit}: learned model"),
    ):
        if group in result:
            table.add_row(label, f"{result[group][key]:.4g}")
    console.print(table)
    console.print(f"model: {result['model']}", soft_wrap=True)
