"""The `bench` verbs."""

import json
import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from sim2real_inverse.cli.common import (
    ClusterOption,
    GapOption,
    JobsOption,
    JsonOption,
    ModelOption,
    console,
    print_json,
    progress_bar,
)
from sim2real_inverse.cluster import on_cluster
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.outputs import check_outputs, write_output
from sim2real_inverse.resources import built_in_robot

app = typer.Typer(no_args_is_help=True, help="Measure the inverse model and its control loop.")

Out = Annotated[Path, typer.Option(help="Gets JSON and a plot. Running again resumes from it.")]
Seeds = Annotated[int, typer.Option(min=1, help="Learning seeds for the inverse model.")]
Short = Annotated[bool, typer.Option("--short", help="A quick check, too small to quote.")]


@app.command()
def transfer(
    robots: Annotated[
        list[Path] | None, typer.Argument(help="Robot files. Default: the built-in arm.")
    ] = None,
    gap: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: the shipped gaps that fit.")
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    seeds: Seeds = 3,
    other_seeds: Annotated[
        int | None,
        typer.Option(min=1, help="Seeds for the other learning methods. Default: --seeds."),
    ] = None,
    out: Out = Path("runs/bench-transfer"),
    workers: JobsOption = None,
    cluster: ClusterOption = None,
    short: Short = False,
    as_json: JsonOption = False,
) -> None:
    """Score each method on each gap, after 120 s of robot time."""
    from sim2real_inverse.benchmarks.methods import find_method
    from sim2real_inverse.benchmarks.summary import transfer_rows
    from sim2real_inverse.benchmarks.tables import plot_transfer, transfer_table
    from sim2real_inverse.benchmarks.transfer import transfer_jobs

    for name in method or []:
        find_method(name)
    repeats = (1, 1) if short else (seeds, other_seeds or seeds)
    jobs = [
        job
        for robot in robots or [built_in_robot("arm")]
        for job in transfer_jobs(robot, gap or [], method or [], *repeats, short)
    ]
    _run(
        "transfer",
        jobs,
        out,
        workers,
        cluster,
        as_json,
        transfer_rows,
        transfer_table,
        plot_transfer,
    )


@app.command()
def gauntlet(
    robots: Annotated[
        list[Path] | None, typer.Argument(help="Robot files. Default: the two built-in robots.")
    ] = None,
    draws: Annotated[int, typer.Option(min=1, help="Of a robot, a gap and a world.")] = 40,
    first_seed: Annotated[int, typer.Option(min=0, help="Each draw takes the next.")] = 0,
    episodes: Annotated[int, typer.Option(min=2, help="Of 5 s, to score each draw.")] = 12,
    out: Out = Path("runs/bench-gauntlet"),
    workers: JobsOption = None,
    cluster: ClusterOption = None,
    short: Short = False,
    as_json: JsonOption = False,
) -> None:
    """Learn for 60 s on random gaps and worlds, and count the robots that are made worse."""
    from sim2real_inverse.benchmarks.gauntlet import summary
    from sim2real_inverse.benchmarks.gauntlet.trials import gauntlet_jobs

    files = robots or [built_in_robot("arm"), built_in_robot("quadruped")]
    draws, episodes, seconds = (min(draws, 2), 2, 10.0) if short else (draws, episodes, 60.0)
    jobs = gauntlet_jobs(files, range(first_seed, first_seed + draws), episodes, seconds)
    reports = summary.gauntlet_table, summary.plot_gauntlet, summary.gauntlet_figures
    _run("gauntlet", jobs, out, workers, cluster, as_json, list, *reports)


@app.command()
def paper(
    experts: Annotated[
        Path | None, typer.Option(help="A folder with hopper.onnx and half_cheetah.onnx.")
    ] = None,
    humanoid: Annotated[Path | None, typer.Option(help="A biped's robot file.")] = None,
    task: Annotated[
        list[str] | None, typer.Option(help="Repeatable. Default: all that have their files.")
    ] = None,
    condition: Annotated[
        list[str] | None, typer.Option(help="Repeatable, as in 's=0.6 r=1' or g=1.2. Default: all.")
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=1, help="To score; Reacher gets 5 times as many.")
    ] = 10,
    seeds: Seeds = 3,
    out: Out = Path("runs/bench-paper"),
    workers: JobsOption = None,
    cluster: ClusterOption = None,
    short: Short = False,
    as_json: JsonOption = False,
) -> None:
    """Score the paper's tasks, under motor noise and changed gravity."""
    from sim2real_inverse.benchmarks.paper import paper_jobs
    from sim2real_inverse.benchmarks.paper_tasks import TASKS
    from sim2real_inverse.benchmarks.summary import paper_rows
    from sim2real_inverse.benchmarks.tables import paper_table, plot_paper

    given = dict.fromkeys(TASKS, experts) | {"humanoid": humanoid}
    files = {name: path and path.resolve() for name, path in given.items()}
    tasks = task or [name for name in TASKS if files[name] or name == "reacher"]
    for name in tasks:
        if name not in TASKS:
            raise unknown("task", name, TASKS)
    size = (1, 1) if short else (episodes, seeds)
    jobs = paper_jobs(tasks, condition or [], files, *size, short)
    _run("paper", jobs, out, workers, cluster, as_json, paper_rows, paper_table, plot_paper)


@app.command()
def walk(
    robot: Annotated[
        Path | None, typer.Argument(help="A robot file. Default: the built-in quadruped.")
    ] = None,
    gap: GapOption = "floor/thresholds",
    speed: Annotated[float, typer.Option(min=-10, max=10, help="The command, m/s.")] = 0.8,
    minutes: Annotated[float, typer.Option(min=0.01, max=1e4, help="Of robot time.")] = 10.0,
    model: ModelOption = None,
    as_json: JsonOption = False,
) -> None:
    """Walk straight ahead until the time is up or the robot falls."""
    from sim2real_inverse.benchmarks.walk import walk_figures
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.run_folder.store import open_model
    from sim2real_inverse.simulation.stand_in.gap import load_gap
    from sim2real_inverse.simulation.stand_in.plant import Plant
    from sim2real_inverse.simulation.stand_in_session import StandInSession

    if math.isnan(speed + minutes):
        raise InputError("--speed and --minutes are numbers")
    loaded = load_robot(robot or built_in_robot("quadruped"))
    plant, session = Plant(loaded, load_gap(gap)), StandInSession(loaded)
    if model is not None:
        session.use(open_model(model, loaded))
    with progress_bar("walk", 60 * minutes) as advance:
        result = walk_figures(loaded, plant, session, speed, 60 * minutes, advance)
    if as_json:
        print_json({"format": 1, **result})
        return
    ending = "and then it fell" if result["falls"] else "with no fall"
    console.print(
        f"{result['distance']:.1f} m in {result['seconds']:.1f} s,"
        f" at {result['mean_speed']:.3f} m/s, {ending}"
    )


@app.command()
def loop(
    robot: Annotated[
        Path | None, typer.Argument(help="A robot file. Default: the built-in quadruped.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=0, help="Turns for each contestant.")] = 6,
    trials: Annotated[int, typer.Option(min=0, help="Of each way to lose the controller.")] = 20,
    watch: Annotated[int, typer.Option(min=0, help="Rounds with and without `watch`.")] = 0,
    out: Annotated[Path, typer.Option(help="Gets loop.json.")] = Path("runs/bench-loop"),
    short: Short = False,
    as_json: JsonOption = False,
) -> None:
    """Measure the controller's cost against a bare echo, and how soon the safe action begins."""
    from sim2real_inverse.benchmarks.loop.run import loop_cost, reactions, watch_cost
    from sim2real_inverse.benchmarks.tables import loop_tables

    rounds, trials = (min(rounds, 1), min(trials, 1)) if short else (rounds, trials)
    check_outputs([out / "loop.json"])
    content: dict[str, Any] = {"format": 1}
    if rounds:
        content["cost"] = loop_cost(robot or built_in_robot("quadruped"), rounds, short)
    if watch:
        content["watch"] = watch_cost(robot or built_in_robot("quadruped"), watch)
    if trials:
        content["reactions"] = reactions(trials)
    write_output(out / "loop.json", json.dumps(content, indent=1).encode())
    if as_json:
        print_json(content)
    else:
        console.print(*loop_tables(content), f"results: {out / 'loop.json'}", soft_wrap=True)


@app.command()
def load(
    minutes: Annotated[
        list[float] | None, typer.Option(min=0.01, help="Repeatable. Default: 6 and 60.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Load bags of 12 joints at 500 Hz, and compare with a plain deserialising loop."""
    from sim2real_inverse.benchmarks.load import load_cost

    rows, lengths = [], minutes or [6.0, 60.0]
    with progress_bar("load", sum(lengths)) as advance:
        for length in lengths:
            rows.append(load_cost(length))
            advance(length)
    if as_json:
        print_json({"format": 1, "rows": rows})
        return
    table = Table(
        "Minutes", "Load, s", "rosbags, s", "Times faster", "Reading", "Decoding", "Peak, MB"
    )
    for row in rows:
        table.add_row(*(f"{value:.4g}" for key, value in row.items() if key != "ticks"))
    console.print(table)


def _run(
    name: str,
    jobs: Sequence[Any],
    out: Path,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
    summarise: Callable[[Any], Any],
    table: Callable[[Any], Any],
    plot: Callable[[Any, Path], None],
    figures: Callable[[Any], dict[str, Any]] = lambda rows: {},
) -> None:
    from sim2real_inverse.benchmarks.runner import count_stored, run_jobs

    check_outputs([out / f"{name}.json", out / f"{name}.png"])
    if stored := count_stored(jobs, out / "jobs"):
        print(f"{stored} of {len(jobs)} results come from an earlier run", file=sys.stderr)
    with on_cluster(cluster), progress_bar(name, len(jobs)) as advance:
        rows = summarise(run_jobs(jobs, out / "jobs", workers or -1, advance))
    content = {"format": 1, **figures(rows), "rows": rows}
    write_output(out / f"{name}.json", json.dumps(content, indent=1).encode())
    plot(rows, out / f"{name}.png")
    if as_json:
        print_json(content)
    else:
        console.print(table(rows))
        console.print(f"results: {out / name}.json and .png", soft_wrap=True)
