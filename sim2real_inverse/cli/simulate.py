"""The verbs that learn from simulation alone."""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim2real_inverse.cli.common import JobsOption, JsonOption, RobotFile, SeedOption, print_json
from sim2real_inverse.errors import InputError, printable

if TYPE_CHECKING:
    from sim2real_inverse.simulation.training.checkpoint import Progress


def train_policy(
    robot: RobotFile,
    out: Annotated[Path, typer.Option(help="Gets the policy. Interrupted training resumes here.")],
    ranges: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A ranges file, or none. Default: the twin's, or usual."),
    ] = None,
    twin: Annotated[
        Path | None, typer.Option(help="Train in this twin: what `export` wrote.")
    ] = None,
    fine_tune: Annotated[
        bool, typer.Option("--fine-tune", help="Start from the robot file's own network.")
    ] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Policy steps. Default: 6 million; 2 to fine-tune.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    device: Annotated[str, typer.Option(help="Where the networks train: cpu or cuda.")] = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Train a walking or reaching policy with PPO, in randomised simulators."""
    import joblib

    from sim2real_inverse.robot.model import load_robot

    loaded = load_robot(robot)
    if importlib.util.find_spec("stable_baselines3") is None:
        raise InputError("train-policy needs the extra `train`: pip install '.[train]' in a clone")
    from sim2real_inverse.simulation.training import ppo

    total = steps or (2_000_000 if fine_tune else 6_000_000)
    jobs = jobs or joblib.cpu_count()
    how = ppo.Training(loaded, out, total, ranges, twin, fine_tune, seed, jobs, device)
    result = ppo.train_policy(how, _say_progress)
    if as_json:
        print_json(result)
    else:
        print(printable(f"robot file with the new policy: {result['robot']}"))
    if not result["finished"]:
        print("interrupted; the same command carries on", file=sys.stderr)
        raise typer.Exit(130)


def _say_progress(progress: "Progress") -> None:
    last = progress.history[-1]
    print(
        f"{progress.seconds / 60:5.1f} min, {progress.steps:>10,} steps:"
        f" reward {last['reward']:.3f}, error {last['error']:.3f}, falls {last['falls']:.0%},"
        f" noise {last['noise']:.2f}, ranges {last['level']:.0%} open",
        file=sys.stderr,
    )
