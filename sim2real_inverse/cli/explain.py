"""The verbs that look at recordings and models, and need no ROS."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from sim2real_inverse.cli.common import JsonOption, ModelOption, console, print_json, progress_bar
from sim2real_inverse.errors import InputError, printable

if TYPE_CHECKING:
    from sim2real_inverse.robot.model import Robot
    from sim2real_inverse.run_folder.folder import RunFolder

RobotOption = Annotated[
    Path | None, typer.Option(help="A robot file, to say which signal is which.")
]


def inspect(
    bag: Annotated[Path, typer.Argument(help="A bag, a dataset, a CSV file or a run folder.")],
    robot: RobotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what a recording holds, and its faults."""
    from sim2real_inverse.recordings.efforts import as_logged
    from sim2real_inverse.recordings.loading import load_logs
    from sim2real_inverse.recordings.surveying.survey import survey
    from sim2real_inverse.tools.report.contents import joint_rows, topic_rows
    from sim2real_inverse.tools.report.training import describe_losses

    loaded, _, _ = _robot_and_rest([bag], robot)
    found, usable = survey([bag], loaded.config.log if loaded else None), {}
    if loaded is not None:
        try:
            logs = load_logs([bag], loaded := as_logged(loaded, [bag]))
        except InputError as error:
            found.faults.append(f"nothing is usable: {error}")
        else:
            found.use_robot(loaded, logs.recordings)
            found.faults = list(dict.fromkeys(found.faults + logs.notes))
            found.faults += describe_losses(logs.samples)
            seconds = loaded.dt * sum(map(len, logs.recordings))
            usable = {"usable_seconds": seconds, "samples": logs.samples}
    if as_json:
        print_json(found.to_json() | usable)
        return
    for headings, *rows in (topic_rows(found), joint_rows(found)):
        table = Table(*headings, box=None)
        for column in table.columns:
            column.overflow = "fold"
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(*[table, ""] * bool(rows))
    lines = [f"{n}: {', '.join(t['columns'])}" for n, t in found.topics.items() if "columns" in t]
    lines.append(f"{found.to_json()['messages']:,} messages in {found.duration:.1f} s")
    for line in (*lines, *found.findings):
        console.print(printable(line), soft_wrap=True)


def report(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="A folder from `run` or `train`; or a robot file, and then recordings."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Default: report/report.html in the folder, or report.html.")
    ] = None,
    robot: RobotOption = None,
    model: ModelOption = None,
    since: Annotated[
        Path | None, typer.Option(help="The folder of an earlier `train`, to say what has changed.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page that explains how the robot differs from its simulator."""
    from sim2real_inverse.recordings.storage.files import refuse_output_in
    from sim2real_inverse.tools.report.page import STEPS, write_report

    loaded, bags, folder = _robot_and_rest(sources, robot)
    if (model or since) and loaded is None:
        raise InputError("--model and --since need a robot file")
    out = out or (folder.report if folder else Path())
    out = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    refuse_output_in(bags, out)
    with progress_bar("report", STEPS) as advance:
        findings, values = write_report(out, loaded, bags, model, folder, advance, since)
    if as_json:
        named = {name: estimate._asdict() for name, estimate in values.items()}
        print_json({"report": str(out), "findings": findings, "values": named})
        return
    for line in (*findings, f"report: {out}"):
        console.print(printable(line), soft_wrap=True)


def export(
    sources: Annotated[
        list[Path],
        typer.Argument(help="A folder from `run` or `train`; or a robot file, and then a model."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace an earlier export, or export a poor twin.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the twin as MJCF and URDF, settings to train in it, and the network as ONNX."""
    from sim2real_inverse.inverse_model.model import InverseModel
    from sim2real_inverse.inverse_model.twin import Twin
    from sim2real_inverse.run_folder.translators import open_learned
    from sim2real_inverse.tools.export.files import export_model

    robot, models, _ = _robot_and_rest(sources, None)
    if robot is None or len(models) > 1:
        raise InputError("give a folder from `run` or `train`, or a robot file and then one model")
    model, translators = open_learned(models[0], robot, even_dropped=True)
    files = export_model(
        robot, model or InverseModel(0, Twin.of_source(robot)), out, force, translators
    )
    if as_json:
        print_json(files)
        return
    for part, path in files.items():
        console.print(f"{part}: {path or 'this model has none'}", soft_wrap=True)


def _robot_and_rest(
    sources: list[Path], robot: Path | None
) -> "tuple[Robot | None, list[Path], RunFolder | None]":
    """The robot file is the one named, or the first source, or that of a run folder."""
    from sim2real_inverse.recordings.storage.files import METADATA
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.run_folder.folder import RunFolder

    if sources[0].suffix.lower() in (".yaml", ".yml") and sources[0].name != METADATA:
        robot, *sources = sources
        if not sources:
            raise InputError(f"{robot} is a robot file, and nothing follows it")
    folder = RunFolder.around(sources[0]) if len(sources) == 1 else None
    if robot is not None or folder is None:
        return load_robot(robot, needs_model=False) if robot else None, sources, folder
    try:
        return load_robot(folder.robot_file, needs_model=False), sources, folder
    except InputError as error:
        raise InputError(f"{error}; if its files have moved, give your robot file too") from None
