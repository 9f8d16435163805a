"""Benchmark rows as tables and plots."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.table import Table

from sim2real_inverse.tools.report.plot_file import save_plot

Row = dict[str, Any]


def _distinct(rows: list[Row], key: str) -> list[str]:
    return list(dict.fromkeys(row[key] for row in rows))


def transfer_table(rows: list[Row]) -> Table:
    """For the terminal."""
    table = Table("Robot", "Gap", "Method", "Error", "Range", "Worst 5%", "Closed", "Falls")
    for row in rows:
        low, high = row["error_range"]
        table.add_row(
            *(row[key] for key in ("robot", "gap", "method")),
            f"{row['error']:.3g}",
            f"{low:.3g} to {high:.3g}" if high > low else "",
            f"{row['worst_error']:.3g}",
            "" if row["gap_closed"] is None else f"{row['gap_closed']:.0%}",
            f"{row['falls']:.3g}",
        )
    return table


def paper_table(rows: list[Row]) -> Table:
    """For the terminal."""
    table = Table("Task", "Condition", "Method", "Score", "Spread", "Worst 5%", "Falls", "Samples")
    for row in rows:
        scores = (f"{row[key]:.2f}" for key in ("score", "spread", "worst_score"))
        names = (row[key] for key in ("task", "condition", "method"))
        table.add_row(*names, *scores, f"{row['falls']:.3g}", str(row["samples"]))
    return table


def loop_tables(content: dict[str, Any]) -> list[Table]:
    """For the terminal."""
    tables = []
    if cost := content.get("cost"):
        nodes = Table("Node", "CPU a tick, us", "Round trip, us", "Late, trainer busy", "MB")
        for name in ("floor", "message_echo", "inverse_dynamics", "usual"):
            row = cost["medians"][name]
            times = (f"{row[key]:.0f}" for key in ("cpu_us", "round_trip_us"))
            nodes.add_row(name, *times, f"{row['late_share_busy']:.2%}", f"{row['memory_mb']:.0f}")
        ratios = Table("The controller", "Value")
        for key, value in cost.items():
            if isinstance(value, float):
                ratios.add_row(key.replace("_", " "), f"{value:.2f}")
        tables += [nodes, ratios]
    if watched := content.get("watch"):
        tables.append(Table("watch", "Late ticks, %", "Points more", "Standard error"))
        for state, row in watched.items():
            tables[-1].add_row(state, *(f"{value:.2f}" for value in row.values()))
    if reactions := content.get("reactions"):
        caption = f"The guard covers after {1e3 * reactions['cover_time']:g} ms."
        columns = ("Median, ms", "p95, ms", "Speed before", "Worst 3 s later", "Worst travel")
        tables.append(Table("Event", *columns, caption=caption))
        for event, row in reactions["events"].items():
            tables[-1].add_row(event, *(f"{v:.3g}" for k, v in row.items() if k != "trials"))
    return tables


def plot_transfer(rows: list[Row], path: Path) -> None:
    """For each robot, the methods' errors and the learning curves."""
    robots = _distinct(rows, "robot")
    figure = Figure(figsize=(13, 4 * len(robots)), layout="constrained")
    grid = figure.subplots(len(robots), 2, squeeze=False, width_ratios=(2, 1))
    for robot, (bars, curves) in zip(robots, grid, strict=True):
        own = [row for row in rows if row["robot"] == robot]
        _bars(bars, own, "gap", "error", _distinct(rows, "method"))
        for row in own:
            if row["curve"]:
                curves.plot(*zip(*row["curve"], strict=True), "o-", label=plain_text(row["gap"]))
        for axes in (bars, curves):
            axes.set(ylabel=f"error, {own[0]['unit']}", yscale="log")
            axes.set_title(plain_text(robot))
        curves.set_xlabel("seconds of robot data")
        if curves.lines:
            curves.legend(fontsize="small")
    save_plot(figure, path, dpi=90)


def plot_paper(rows: list[Row], path: Path) -> None:
    """For each task, the methods' scores."""
    tasks = _distinct(rows, "task")
    figure = Figure(figsize=(11, 3 * len(tasks)), layout="constrained")
    for task, (axes,) in zip(tasks, figure.subplots(len(tasks), 1, squeeze=False), strict=True):
        own = [row for row in rows if row["task"] == task]
        _bars(axes, own, "condition", "score", _distinct(rows, "method"))
        axes.set(title=task, ylabel="score", ylim=(-0.25, 1.25))
    save_plot(figure, path, dpi=90)


def _bars(axes: Axes, rows: list[Row], group: str, value: str, methods: list[str]) -> None:
    from matplotlib import colormaps

    groups, width = _distinct(rows, group), 0.85 / len(methods)
    for index, method in enumerate(methods):
        if own := [row for row in rows if row["method"] == method]:
            places = np.array([groups.index(row[group]) for row in own]) + width * (index + 0.5)
            heights = [row[value] for row in own]
            colour = colormaps["tab20"]((2 * index + index // 10) % 20)
            axes.bar(places - 0.425, heights, width, label=method, color=colour)
    axes.set_xticks(range(len(groups)), [plain_text(name) for name in groups], fontsize="small")
    axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def plain_text(name: str) -> str:
    """matplotlib would read text between dollar signs as mathematics."""
    return name.replace("$", r"\$")
