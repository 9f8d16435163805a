"""The verbs that learn from simulation alone."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from sim2real_inverse.cli.common import (
    ClusterOption,
    JobsOption,
    JsonOption,
    RobotFile,
    SeedOption,
    console,
    print_json,
    progress_bar,
)
from sim2real_inverse.cluster import on_cluster
from sim2real_inverse.errors import InputError, printable, require_extra
from sim2real_inverse.outputs import check_outputs, write_output

if TYPE_CHECKING:
    from sim2real_inverse.tools.training.checkpoint import Progress

RangesOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="A ranges file. Default: wide, for this robot.")
]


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
    teacher: Annotated[
        Path | None,
        typer.Option(help="Imitate this robot file's policy, which knows the true state."),
    ] = None,
    randomise_looks: Annotated[
        bool,
        typer.Option("--randomise-looks", help="With --teacher: a camera gap for each picture."),
    ] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Default: 6 million; 2 to fine-tune; 0.12 to imitate.")
    ] = None,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    device: Annotated[str, typer.Option(help="Where the networks train: cpu or cuda.")] = "cpu",
    as_json: JsonOption = False,
) -> None:
    """Train a policy in randomised simulators: with PPO, or as a teacher's student."""
    import joblib

    from sim2real_inverse.robot.model import load_robot

    loaded = load_robot(robot)
    if teacher is not None:
        if twin or fine_tune or device != "cpu":
            raise InputError("--teacher does not go with --twin, --fine-tune or --device")
        from sim2real_inverse.simulation.randomising.ranges import load_ranges
        from sim2real_inverse.tools.distilling.distil import STEPS, Distilling, distil

        given = loaded, load_robot(teacher), load_ranges(ranges), out, steps or STEPS
        _say_result(distil(Distilling(*given, randomise_looks, seed), _say_round), as_json)
        return
    if randomise_looks:
        raise InputError("--randomise-looks goes with --teacher")
    require_extra("stable_baselines3", "train", "train-policy")
    from sim2real_inverse.tools.training import ppo
    from sim2real_inverse.tools.training.setting import Setting

    setting = Setting.of(loaded, ranges, twin)
    total = steps or (2_000_000 if fine_tune else 6_000_000)
    jobs = jobs or joblib.cpu_count()
    how = ppo.Training(setting, out, total, fine_tune, seed, jobs, device)
    _say_result(ppo.train_policy(how, _say_progress), as_json)


def _say_round(last: dict[str, float]) -> None:
    print(
        f"{last['seconds'] / 60:5.1f} min, {last['steps']:>10,} steps:"
        f" loss {last['loss']:.4f}, falls {last['falls']:.0%}",
        file=sys.stderr,
    )


def _say_result(result: dict[str, Any], as_json: bool) -> None:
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


def sweep(
    robot: RobotFile,
    out: Annotated[Path, typer.Option(help="Gets sweep.json, sweep.png and ranges.yaml.")] = Path(
        "runs/sweep"
    ),
    ranges: RangesOption = None,
    episodes: Annotated[int, typer.Option(min=2, help="Of 5 s, for each value.")] = 20,
    top: Annotated[int, typer.Option(min=1, help="The most parameters to write ranges for.")] = 5,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier sweep.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Rank physical parameters by what a change in each costs the policy."""
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.simulation.randomising.ranges import load_ranges
    from sim2real_inverse.simulation.randomising.wide_ranges import sweep_ranges
    from sim2real_inverse.tools.report.sweep import plot_sweep, sweep_table
    from sim2real_inverse.tools.sweep import Sweep

    loaded = load_robot(robot)
    swept = Sweep(loaded, load_ranges(ranges) if ranges else sweep_ranges(loaded), episodes, seed)
    files = {"result": out / "sweep.json", "plot": out / "sweep.png", "ranges": out / "ranges.yaml"}
    check_outputs(files.values(), force)
    with on_cluster(cluster), progress_bar("sweep", len(swept.settings)) as advance:
        result = swept.run(jobs or -1, top, advance)
    write_output(files["result"], json.dumps(result, indent=1).encode())
    write_output(files["ranges"], swept.ranges_yaml(result["matter"]).encode())
    plot_sweep(result, files["plot"])
    if as_json:
        print_json(result | {key: str(path) for key, path in files.items()})
        return
    console.print(sweep_table(result))
    for key, path in files.items():
        console.print(printable(f"{key}: {path}"), soft_wrap=True)


def pretrain(
    robot: RobotFile,
    out: Annotated[
        Path, typer.Option(help="A .safetensors file, or a folder for prior.safetensors.")
    ],
    ranges: RangesOption = None,
    robots: Annotated[int, typer.Option(min=2, help="Random robots to learn from.")] = 6000,
    checks: Annotated[int, typer.Option(min=2, help="Further ones, to check it on.")] = 24,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    cluster: ClusterOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an earlier prior.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Train a prior: an inverse model that infers the gap as it runs, and needs no robot data."""
    from sim2real_inverse.inverse_model.model_file import to_bytes
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.run_folder.store import PRIOR_FILE
    from sim2real_inverse.simulation.randomising.ranges import load_ranges
    from sim2real_inverse.simulation.randomising.wide_ranges import wide_ranges

    loaded = load_robot(robot)
    spans = load_ranges(ranges) if ranges else wide_ranges(loaded)
    file = out if out.suffix == ".safetensors" else out / PRIOR_FILE
    check_outputs([file], force)
    from sim2real_inverse.tools.pretraining import pretrain as prior

    with on_cluster(cluster), progress_bar("pretrain", 1.0) as advance:
        model, result = prior.pretrain(loaded, spans, robots, checks, seed, jobs or -1, advance)
    write_output(file, to_bytes(model, loaded))
    if as_json:
        print_json({"model": str(file), **result})
        return
    table = Table("Unseen robots", "Direct", "Falls", "With the prior", "Falls", "Episodes")
    for label, part in (("With gaps", result["with_gaps"]), ("With none", result["without"])):
        keys = ("direct_error", "direct_falls", "error", "falls", "episodes")
        table.add_row(label, *(f"{part[key]:.3g}" for key in keys))
    console.print(table)
    if not model.trusted:
        console.print("it did not pass this check, so on a robot it begins on probation")
    console.print(printable(f"model: {file}"), soft_wrap=True)
