"""The `bench` verbs that compare the other ways to cross a gap."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from sim2real_inverse.cli.common import (
    GapOption,
    JobsOption,
    JsonOption,
    RobotFile,
    SeedOption,
    console,
    print_json,
    progress_bar,
)
from sim2real_inverse.errors import require_extra
from sim2real_inverse.outputs import check_outputs, write_output
from sim2real_inverse.resources import built_in_robot

Out = Annotated[Path, typer.Option(help="Gets the results. Running again resumes from it.")]
Walker = Annotated[Path | None, typer.Argument(help="Default: the built-in quadruped.")]
Seeing = Annotated[Path | None, typer.Argument(help="Default: the robot of `demo camera`.")]
Scored = Annotated[int, typer.Option(min=1, help="Of 5 s, for each score.")]


def student(
    robot: Walker = None,
    roughness: Annotated[float, typer.Option(min=0, max=0.2, help="The highest bumps, m.")] = 0.1,
    steps: Annotated[int, typer.Option(min=1000, help="Of PPO, for the teacher.")] = 1_000_000,
    episodes: Annotated[int, typer.Option(min=2, help="Of 12 s, for each policy.")] = 100,
    out: Out = Path("runs/bench-student"),
    workers: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a teacher with a height scan on rough ground, and a blind student from it."""
    import joblib

    from sim2real_inverse.robot.model import load_robot

    require_extra("stable_baselines3", "train", "bench student")
    from sim2real_inverse.benchmarks.blind_student import blind_student_figures

    loaded, jobs = load_robot(robot or built_in_robot("quadruped")), workers or joblib.cpu_count()
    check_outputs([file := out / "student.json"])
    with progress_bar("student", 3) as advance:
        figures = blind_student_figures(loaded, out, roughness, steps, episodes, jobs, advance)
    _finish(figures, file, as_json)


def camera(
    robot: Seeing = None,
    draws: Annotated[int, typer.Option(min=1, help="Of a camera's gap and the dynamics'.")] = 10,
    first_seed: Annotated[int, typer.Option(min=0, help="Each draw takes the next.")] = 0,
    size: Annotated[
        float, typer.Option(min=0, max=1, help="Scales both. Below 1, light and textures stay.")
    ] = 1.0,
    episodes: Scored = 20,
    out: Out = Path("runs/bench-camera"),
    workers: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn under random camera gaps, and count the success that is won back."""
    from sim2real_inverse.benchmarks.cameras.gaps import gap_figures, gap_jobs

    jobs = gap_jobs(
        robot or built_in_robot("camera"), range(first_seed, first_seed + draws), size, episodes
    )
    check_outputs([file := out / "camera.json"])
    _finish(gap_figures(_run("camera", jobs, out, workers)), file, as_json)


def camera_methods(
    robot: Seeing = None,
    teacher: Annotated[
        Path | None, typer.Option(help="Its teacher. Default: the built-in one.")
    ] = None,
    randomised: Annotated[
        Path | None, typer.Option(help="A student that was trained with --randomise-looks.")
    ] = None,
    method: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: all.")] = None,
    draws: Annotated[int, typer.Option(min=1, help="Of a camera's gap.")] = 10,
    episodes: Scored = 20,
    out: Out = Path("runs/bench-camera"),
    workers: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the translator with visual randomisation, CycleGAN, DANN and MMD."""
    from sim2real_inverse.benchmarks.cameras.methods import ContestJob, method_rows, tuning_jobs

    files = (
        robot or built_in_robot("camera"),
        teacher or built_in_robot("camera_teacher"),
        randomised,
    )
    tunings = tuning_jobs(*files, method or [], episodes)
    check_outputs([file := out / "methods.json"])
    tuned = zip(tunings, _run("tuning", tunings, out, workers), strict=True)
    settings = {job.method: result["setting"] for job, result in tuned}
    jobs = [ContestJob(tunings[0].contest, tuple(settings.items()), seed) for seed in range(draws)]
    _finish({"rows": method_rows(settings, _run("methods", jobs, out, workers))}, file, as_json)


def imagination(
    robot: Walker = None,
    gap: GapOption = "demo/quadruped",
    learn_time: Annotated[
        float, typer.Option(min=5, max=3600, help="Robot seconds of data.")
    ] = 120.0,
    steps: Annotated[int, typer.Option(min=1000, help="Of PPO, in the twin.")] = 1_000_000,
    episodes: Scored = 20,
    out: Annotated[Path, typer.Option(help="A new folder.")] = Path("runs/bench-imagination"),
    workers: JobsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare the inverse model with tuning the policy in the twin, and in a world model."""
    import joblib

    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.simulation.stand_in.gap import load_gap

    require_extra("stable_baselines3", "train", "bench imagination")
    from sim2real_inverse.benchmarks.imagination import imagination_figures

    given = load_robot(robot or built_in_robot("quadruped")), load_gap(gap), out, learn_time, steps
    check_outputs([file := out / "imagination.json"])
    with progress_bar("imagination", 4) as advance:
        figures = imagination_figures(*given, episodes, workers or joblib.cpu_count(), advance)
    _finish(figures, file, as_json)


def scan(
    robot: RobotFile,
    episodes: Scored = 40,
    margin: Annotated[
        float, typer.Option(min=0, help="That a path must keep, to count, m.")
    ] = 0.005,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Explore beside the robot file's scans, with them and without, and count the collisions."""
    from sim2real_inverse.benchmarks.scan import scan_figures
    from sim2real_inverse.robot.model import load_robot

    with progress_bar("scan", episodes) as advance:
        figures = scan_figures(load_robot(robot), episodes, margin, seed, advance)
    _finish(figures, None, as_json)


VERBS = camera, camera_methods, student, imagination, scan


def _run(label: str, jobs: Sequence[Any], out: Path, workers: int | None) -> list[dict[str, Any]]:
    from sim2real_inverse.benchmarks.runner import run_jobs

    with progress_bar(label, len(jobs)) as advance:
        return run_jobs(jobs, out / "jobs", workers or -1, advance)


def _finish(figures: dict[str, Any], file: Path | None, as_json: bool) -> None:
    """`figures` has `rows` for a table, and single values."""
    content = {"format": 1, **figures}
    if file is not None:
        write_output(file, json.dumps(content, indent=1).encode())
    if as_json:
        print_json(content)
        return
    table = Table(*(key.replace("_", " ").capitalize() for key in figures["rows"][0]))
    for row in figures["rows"]:
        table.add_row(*map(_shown, row.values()))
    console.print(table)
    for key, value in figures.items():
        if not isinstance(value, (list, dict)):
            console.print(f"{key.replace('_', ' ')}: {_shown(value)}")
    if file is not None:
        console.print(f"results: {file}", soft_wrap=True)


def _shown(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else "" if value is None else str(value)
