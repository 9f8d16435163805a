"""The verbs that learn a model with no ROS."""

import sys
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
    SimOption,
    console,
    print_json,
    progress_bar,
)
from sim2real_inverse.errors import printable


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
    sim: SimOption = "mujoco",
    as_json: JsonOption = False,
) -> None:
    """Learn and then score a method on a stand-in robot, in lockstep and with no ROS."""
    from sim2real_inverse.benchmarks.evaluation import Evaluation

    evaluation = Evaluation(robot, gap, method, episodes, learn_time, model, seed, sim)
    for line in evaluation.robot.notes:
        print(f"note: {printable(line)}", file=sys.stderr)
    with progress_bar(method, evaluation.robot_seconds) as advance:
        result = evaluation.run(advance)
    if as_json:
        print_json(result)
        return
    if "success" in result:
        print(f"success: {result['success']:.0%}; peak contact force: {result['peak_force']:.1f} N")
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
    bags: Annotated[list[Path], typer.Argument(help="Bags, datasets, CSV files or run folders.")],
    out: Annotated[Path, typer.Option(help="Gets the model. Interrupted training resumes here.")],
    test: Annotated[
        list[Path] | None, typer.Option(help="A bag to score on. Default: the data's last fifth.")
    ] = None,
    seed: SeedOption = 0,
    device: Annotated[str, typer.Option(help="Where the network trains: cpu or cuda.")] = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Train a model on recordings, and score it on data that it has not seen."""
    from sim2real_inverse.robot.model import load_robot

    loaded = load_robot(robot, needs_model=False)
    from sim2real_inverse.tools.offline_training import STEPS, train_from_bags
    from sim2real_inverse.tools.report.training import describe_losses, score_rows

    with progress_bar("training", STEPS) as advance:
        result = train_from_bags(loaded, bags, test or [], out, seed, device, advance)
    for line in (*result["notes"], *describe_losses(result["samples"])):
        print(f"note: {printable(line)}", file=sys.stderr)
    if as_json:
        print_json(result)
        return
    table = Table(f"RMS error on {result['test_seconds']:.1f} s of test data", "")
    for row in score_rows(loaded, result):
        table.add_row(*row)
    console.print(table)
    console.print(f"model: {result['model']}", soft_wrap=True)


def excite(
    robot: RobotFile,
    out: Annotated[Path, typer.Option(help="The YAML file to write.")] = Path("excitation.yaml"),
    model: ModelOption = None,
    seconds: Annotated[float, typer.Option(min=4, max=120, help="Of motion.")] = 15.0,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Write a trajectory that best separates what is still uncertain of a mounted robot."""
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.run_folder.store import open_model
    from sim2real_inverse.tools.excitation import write_excitation

    loaded = load_robot(robot)
    result = write_excitation(
        loaded, open_model(model, loaded) if model else None, out, seconds, seed
    )
    for line in result["notes"]:
        print(f"note: {printable(line)}", file=sys.stderr)
    if as_json:
        print_json(result)
        return
    console.print(f"trajectory: {out}", soft_wrap=True)
