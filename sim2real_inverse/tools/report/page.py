"""One self-contained HTML page on a run, or on recordings."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from sim2real_inverse._version import __version__
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.caution import FLEXIBLE
from sim2real_inverse.learning.explaining.explanation import Estimate
from sim2real_inverse.outputs import check_outputs, write_output
from sim2real_inverse.recordings.aligning.align import USED
from sim2real_inverse.recordings.surveying.survey import Survey, survey
from sim2real_inverse.recordings.writing.segments import numbered_segments
from sim2real_inverse.robot.agreement import disagreements
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import bag_digests, with_recorded_gains
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.tools.report import figures
from sim2real_inverse.tools.report.cameras import camera_findings
from sim2real_inverse.tools.report.contents import joint_rows, topic_rows
from sim2real_inverse.tools.report.findings import describe_left_out, findings, headline
from sim2real_inverse.tools.report.parameters import parameter_tables
from sim2real_inverse.tools.report.private_paths import without_folders
from sim2real_inverse.tools.report.study import RunRecord, Study, best_model
from sim2real_inverse.tools.report.training import describe_losses, score_rows

STEPS = 3  # How often `write_report` reports progress.
_MOSTLY = 0.9  # Of a signal's samples.
_TIMED_TOPICS = 6  # The busiest, whose intervals are plotted.


class Report(NamedTuple):
    findings: list[str]
    values: dict[str, Estimate]


def write_report(
    out: Path,
    robot: Robot | None,
    bags: list[Path],
    model_path: Path | None = None,
    folder: RunFolder | None = None,
    on_step: Callable[[], None] = lambda: None,
    since: Path | None = None,
) -> Report:
    """With no robot, the page shows only what the bags hold."""
    check_outputs([out])
    record, model, origin = RunRecord(), None, None
    test_bags: list[Path] = []
    notes: list[str] = []
    if folder is not None and robot is not None:
        record = RunRecord.read(folder, robot)
        if record.training and not numbered_segments(folder.bags):
            (bags, test_bags), origin = _trained_on(folder, record), folder.origin
    if robot is not None:
        robot, notes = with_recorded_gains(robot, [*bags, *test_bags], origin)
        if model_path is not None:
            model = open_model(model_path, robot)
        elif folder is not None:
            model = best_model(folder, robot)
    contents = survey(bags, robot.config.log if robot else None)
    on_step()
    page: dict[str, Any] = {
        "title": bags[0].resolve().name,
        "headline": "Give a robot file as well, to compare the robot with its simulator.",
        "findings": contents.findings,
        "notes": [],
    }
    values = {}
    if robot is not None:
        earlier = None if since is None else _earlier_model(since, robot)
        try:
            study = Study(robot, bags, test_bags, model, earlier)
        except InputError as error:
            # A run that ended early is the one whose faults are most worth reading.
            if not record.faults:
                raise
            page["headline"] = f"There is too little data to compare: {error}"
        else:
            on_step()
            values, left_out = study.values, study.explanation.problem.left_out()
            page = _about_robot(study, record)
            page["notes"] = [
                *contents.faults,
                *study.logs.notes,
                *describe_losses(study.logs.samples),
            ]
            if study.model.detuning.smoothing >= FLEXIBLE.smoothing:
                page["notes"].append(
                    "A rigid twin does not fit quick motion, so its correction is smoothed"
                )
            page["notes"] += [describe_left_out(left_out)] * bool(left_out)
            page["findings"] += [line[0].upper() + line[1:] for line in _weighty_notes(study)]
        of_cameras, camera_values = camera_findings(robot, bags)
        page["findings"], values = of_cameras + page["findings"], values | camera_values
    page["findings"][:0] = record.goal_errors
    page["findings"] += [note[0].upper() + note[1:] for note in notes]
    page["findings"] += [f"A fault: {reason}" for reason in dict.fromkeys(record.faults)]
    said = [page["headline"], *page["findings"]]
    files = [*bags, *test_bags, Path(), *(robot.config.files if robot else [])]
    page["headline"] = without_folders(page["headline"], files)
    for key in ("findings", "notes"):
        page[key] = [without_folders(line, files) for line in dict.fromkeys(page[key])]
    record.verdicts = [replace(v, reason=without_folders(v.reason, files)) for v in record.verdicts]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    html = templates.get_template("page.html").render(
        **page, **_about_contents(contents), record=record, version=__version__
    )
    write_output(out, html.encode(errors="replace"))
    on_step()
    return Report(said, values)


def _earlier_model(folder: Path, robot: Robot) -> InverseModel:
    model = open_model(folder, robot)
    if model.uncertainty is None or model.prior is not None:
        raise InputError(f"--since: {folder} holds no twin that was fitted to this robot")
    return model


def _weighty_notes(study: Study) -> list[str]:
    """Those that a reader of the terminal must not miss: on the model, and on much lost data."""
    samples = study.logs.samples.items()
    lossy = {key: own for key, own in samples if own[USED] < _MOSTLY * sum(own.values())}
    return [*study.robot.notes, *disagreements(study.commanded), *describe_losses(lossy)]


def _trained_on(folder: RunFolder, record: RunRecord) -> tuple[list[Path], list[Path]]:
    """The bags that `train` read, and those that it tested on."""
    bags, test_bags = ([*map(Path, record.training[key])] for key in ("bags", "test_bags"))
    try:
        if not set(record.training.get("digests", ())) <= set(bag_digests([*bags, *test_bags])):
            raise InputError("its bags have been replaced since `train` read them")
    except InputError as error:
        raise InputError(
            f"{folder.path}: {error}; give the robot file and the bags, and this folder as --model"
        ) from None
    return bags, test_bags


def _about_robot(study: Study, record: RunRecord) -> dict[str, Any]:
    robot = study.robot
    joints = zip(
        robot.joints,
        figures.motion_plots(study),
        figures.coverage_plots(study),
        study.source_errors,
        study.twin_errors,
        *1e3 * np.nan_to_num([study.following.robot, study.following.simulator]),
        strict=True,
    )
    keys = ("name", "motion", "coverage", "source_error", "twin_error", "lag", "simulated_lag")
    return {
        "title": robot.config.name,
        "headline": headline(study),
        "findings": findings(study),
        "study": study,
        "colours": figures.COLOURS,
        "joints": [dict(zip(keys, joint, strict=True)) for joint in joints],
        "scores": [] if study.is_new else score_rows(robot, record.training),
        "learning": figures.learning_plot(study),
        "episodes": figures.episodes_plot(record.summary),
        **parameter_tables(study),
    }


def _about_contents(contents: Survey) -> dict[str, Any]:
    busiest = sorted(contents.intervals.items(), key=lambda item: -len(item[1]))[:_TIMED_TOPICS]
    return {
        "topics": topic_rows(contents),
        "joint_ranges": joint_rows(contents),
        "intervals": [(n, figures.interval_plot(steps)) for n, steps in busiest if len(steps) > 20],
    }
