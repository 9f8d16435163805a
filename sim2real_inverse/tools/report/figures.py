"""The report's plots, as images to embed. Users' names stay out of them, and in the page's text."""

import base64
import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.learning.scores import replay
from sim2real_inverse.tools.report.study import Study

COLOURS = {"command": "#9aa3af", "simulator": "#d9480f", "twin": "#1c7ed6", "measured": "#111827"}
_SHOWN_SECONDS = 5.0  # s, so that single strides can be seen
_SIZE = (5.0, 2.9)  # inches


def _figure(size: tuple[float, float] = _SIZE) -> Figure:
    return Figure(figsize=size, layout="constrained")


def _embedded(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(which="both", labelsize=8)
        axes.grid(alpha=0.2)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def motion_plots(study: Study) -> list[str]:
    """For each joint, the liveliest stretch of the replayed data."""
    robot, ticks = study.robot, round(_SHOWN_SECONDS / study.robot.dt)
    pieces = [
        whole[at : at + ticks] for whole in study.test for at in range(0, len(whole) - 1, ticks)
    ]
    shown = max(pieces, key=lambda piece: np.abs(piece.qvel[:, robot.dof_index]).sum())
    models = {"simulator": study.source} if robot.has_model else {}
    replays = {
        k: replay(robot, Predictor(robot.with_gains(shown.gains), p), shown)
        for k, p in (models | {"twin": study.model.twin}).items()
    }
    time, measured = shown.time[1:] - shown.time[0], shown.qpos[1:, robot.qpos_index]
    plots = []
    for joint in range(robot.size):
        # A torque needs axes of its own, and a target shares the position's.
        apart = not robot.drives.servos[joint]
        figure = _figure((5.0, 3.5) if apart else _SIZE)
        *top, moved, off = figure.subplots(2 + apart, sharex=True)
        commanded = top[0] if top else moved
        commanded.plot(time, shown.command[1:, joint], color=COLOURS["command"], lw=1.2)
        commanded.set_ylabel("command, Nm", fontsize=8)
        moved.plot(time, measured[:, joint], color=COLOURS["measured"], lw=2.2)
        for name, replayed in replays.items():
            rows, line = slice(len(replayed)), {"color": COLOURS[name], "lw": 1.0}
            moved.plot(time[rows], replayed[:, joint], **line)
            off.plot(time[rows], replayed[:, joint] - measured[rows, joint], **line)
        moved.set_ylabel("position, rad", fontsize=8)
        off.set_ylabel("error, rad", fontsize=8)
        off.set_xlabel("s", fontsize=8)
        plots.append(_embedded(figure))
    return plots


def coverage_plots(study: Study) -> list[str]:
    """For each joint, the positions and speeds that the data has."""
    plots = []
    for q, dq in zip(study.q.T, study.dq.T, strict=True):
        figure = _figure((2.6, 1.9))
        axes = figure.subplots()
        axes.hist2d(q, dq, bins=36, cmap="Blues", norm="log", vmin=0.1, cmin=1)
        axes.set_xlabel("rad", fontsize=8)
        axes.set_ylabel("rad/s", fontsize=8)
        plots.append(_embedded(figure))
    return plots


def learning_plot(study: Study) -> str | None:
    """The twin's error against the amount of data."""
    if not (points := study.learning_curve()):
        return None
    figure = _figure()
    axes = figure.subplots()
    axes.plot(*zip(*points, strict=True), "o-", color=COLOURS["twin"], label="twin")
    if study.robot.has_model:
        source = rms(study.source_errors)
        axes.axhline(source, color=COLOURS["simulator"], label="simulator")
    axes.set(xlabel="seconds of data", ylabel="replay error, rad", xlim=(0, None), yscale="log")
    axes.legend(frameon=False)
    return _embedded(figure)


def episodes_plot(summary: dict[str, Any]) -> str | None:
    """A simulated run's errors over time."""
    if not (episodes := summary.get("episodes")):
        return None
    figure = _figure()
    axes = figure.subplots()
    axes.plot([e["time"] for e in episodes], [e["error"] for e in episodes], ".-")
    axes.set(xlabel="robot time, s", ylabel="episode error", yscale="log")
    return _embedded(figure)


def interval_plot(intervals: Array) -> str:
    """A histogram of the times between a topic's messages."""
    figure = _figure((3.4, 1.9))
    axes, milliseconds = figure.subplots(), 1e3 * intervals
    longest = 4 * max(float(np.quantile(milliseconds, 0.9)), 1e-3)
    axes.hist(
        np.minimum(milliseconds, longest),
        bins=60,
        range=(0, longest),
        log=True,
        color=COLOURS["twin"],
    )
    axes.set_xlabel("ms between messages", fontsize=8)
    return _embedded(figure)
