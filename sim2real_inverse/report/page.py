"""One self-contained HTML page on a run, or on recordings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from sim2real_inverse._version import __version__
from sim2real_inverse.bags.survey import Survey, survey
from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically
from sim2real_inverse.learning.run_folder import RunFolder
from sim2real_inverse.report import figures
from sim2real_inverse.report.contents import joint_rows, topic_rows
from sim2real_inverse.report.findings import findings, headline
from sim2real_inverse.report.study import RunRecord, Study, best_model
from sim2real_inverse.report.training import describe_losses, score_rows
from sim2real_inverse.robot.model import Robot

STEPS = 3
_TIMED_TOPICS = 6
_JOINT_PARAMETERS = ("strength", "friction", "damping", "armature")


def write_report(
    out: Path,
    robot: Robot | None,
    bags: list[Path],
    model: InverseModel | None = None,
    folder: RunFolder | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> list[str]:
    """Returns the findings. With no robot, the page shows only what the bags hold."""
    record, test_bags = RunRecord(), []
    if folder is not None and robot is not None:
        record, model = RunRecord.read(folder, robot), model or best_model(folder, robot)
        if record.training and not any(folder.bags.glob("*")):
            bags, test_bags = ([*map(Path, record.training[k])] for k in ("bags", "test_bags"))
    contents = survey(bags, robot.config.log if robot else None)
    on_step()
    page: dict[str, Any] = {
        "title": bags[0].resolve().name,
        "headline": "Give a robot file as well, to compare the robot with its simulator.",
        "findings": contents.findings,
        "notes": [],
    }
    if robot is not None:
        try:
            study = Study(robot, bags, test_bags, model)
        except InputError as error:
            # A run that ended early is the one whose faults are most worth reading.
            if not record.faults:
                raise
            page["headline"] = f"There is too little data to compare: {error}"
        else:
            on_step()
            page = _about_robot(study, record) | {
                "notes": [*contents.faults, *study.logs.notes, *describe_losses(study.logs.samples)]
            }
    page["findings"] += [f"A fault: {reason}" for reason in dict.fromkeys(record.faults)]
    page["notes"] = list(dict.fromkeys(page["notes"]))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    html = templates.get_template("page.html").render(
        **page, **_about_contents(contents), record=record, version=__version__
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, html.encode(errors="replace"))
    on_step()
    return [page["headline"], *page["findings"]]


def _about_robot(study: Study, record: RunRecord) -> dict[str, Any]:
    robot = study.robot
    joints = zip(
        robot.joints,
        figures.motion_plots(study),
        figures.coverage_plots(study),
        study.source_errors,
        study.twin_errors,
        strict=True,
    )
    keys = ("name", "motion", "coverage", "source_error", "twin_error")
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
        **_parameters(study),
    }


def _parameters(study: Study) -> dict[str, Any]:
    robot, twin, spread = study.robot, study.model.physics, study.model.uncertainty
    assert spread is not None
    mass = robot.model.body_mass[twin.bodies]

    def cell(value: float, deviation: float, source: float = 0.0) -> dict[str, str]:
        digits = int(np.clip(1 - np.floor(np.log10(max(deviation, 1e-12))), 0, 5))
        shown = {"value": round(value, digits) + 0.0, "deviation": deviation}
        own = f"{source:.3g}" if robot.has_model else ""
        return {key: f"{number:.{digits}f}" for key, number in shown.items()} | {"source": own}

    def joint_cells(joint: int) -> list[dict[str, str]]:
        return [
            cell(*(getattr(physics, key)[joint] for physics in (twin, spread, study.source)))
            for key in _JOINT_PARAMETERS
        ]

    def body_cells(row: int) -> list[dict[str, str]]:
        whole, inertia = mass[row] + twin.added_mass[row], twin.added_inertia[row]
        shifts = 1e3 * np.array([twin.added_moment[row], spread.added_moment[row]]).T / whole
        return [
            cell(whole, spread.added_mass[row], mass[row]),
            *(cell(*shift) for shift in shifts),
            cell(inertia, spread.added_inertia[row]),
        ]

    timing = [cell(1e3 * getattr(twin, k), 1e3 * getattr(spread, k)) for k in ("delay", "lag")]
    return {
        "timing_parameters": [("all joints", timing)],
        "joint_parameters": [(name, joint_cells(row)) for row, name in enumerate(robot.joints)],
        "body_parameters": [
            (robot.body_name(int(body)), body_cells(row)) for row, body in enumerate(twin.bodies)
        ],
    }


def _about_contents(contents: Survey) -> dict[str, Any]:
    busiest = sorted(contents.intervals.items(), key=lambda item: -len(item[1]))[:_TIMED_TOPICS]
    return {
        "topics": topic_rows(contents),
        "joint_ranges": joint_rows(contents),
        "intervals": [(n, figures.interval_plot(steps)) for n, steps in busiest if len(steps) > 20],
    }
