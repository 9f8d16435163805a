"""A sweep's result as a table and a plot."""

import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from rich.table import Table

from sim2real_inverse.tools.report.plot_file import save_plot

_COLUMNS = 3


def sweep_table(result: dict[str, Any]) -> Table:
    """For the terminal."""
    headings = (
        "Parameter",
        "Usual",
        "Worst at",
        f"Error, {result['unit']}",
        "Worst 5%",
        "Falls",
        "Cost",
    )
    table = Table(*headings, caption=f"{result['episodes']} episodes each; * is in ranges.yaml")

    def figures(row: dict[str, Any]) -> list[str]:
        return [f"{row['error']:.3g}", f"{row['worst_error']:.3g}", str(row["falls"])]

    table.add_row("(simulator)", "", "", *figures(result["source"]), "")
    for row in result["parameters"]:
        name = row["parameter"] + " *" * (row["parameter"] in result["matter"])
        values = f"{row['usual']:.3g}", f"{row['value']:.3g} {row['unit']}"
        table.add_row(name, *values, *figures(row), f"{row['cost']:+.0%}")
    return table


def plot_sweep(result: dict[str, Any], path: Path) -> None:
    """The ranking, and beside it how the error grows with each of the first six."""
    rows = result["parameters"]
    figure = Figure(figsize=(13, 5.5), layout="constrained")
    left, right = map(figure.add_subfigure, figure.add_gridspec(1, 2, width_ratios=(1, 2)))  # type: ignore[call-overload]
    ranking = left.subplots()
    colours = ["tab:red" if row["parameter"] in result["matter"] else "0.7" for row in rows]
    ranking.barh(
        [row["parameter"] for row in rows], [100 * row["cost"] for row in rows], color=colours
    )
    ranking.invert_yaxis()
    ranking.set_xlabel("cost at its worst, % of the simulator's error")
    ranking.set_title(result["robot"], parse_math=False)
    shown = rows[: 2 * _COLUMNS]
    for index, row in enumerate(shown):
        axes = right.add_subplot(math.ceil(len(shown) / _COLUMNS), _COLUMNS, index + 1)
        points = [*row["curve"], {"value": row["usual"], **result["source"]}]
        points.sort(key=lambda point: point["value"])
        for key, style, label in (("error", "o-", "mean"), ("worst_error", ".:", "worst 5%")):
            axes.plot([p["value"] for p in points], [p[key] for p in points], style, label=label)
        for point in points:
            if point["falls"]:
                place = point["value"], point["error"]
                axes.annotate(
                    f"{point['falls']} fell",
                    place,
                    (0, 7),
                    textcoords="offset points",
                    ha="center",
                    color="tab:red",
                )
        axes.set_xlabel(", ".join(filter(None, (row["parameter"], row["unit"]))))
        axes.margins(0.12)
        axes.locator_params(nbins=5)
        axes.set_ylim(bottom=0)
        if index == 0:
            axes.set_ylabel(f"error, {result['unit']}")
            axes.legend(fontsize="small")
    save_plot(figure, path, dpi=90)
