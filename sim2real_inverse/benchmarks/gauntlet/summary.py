"""The gauntlet's draws as figures, a table and a plot."""

from pathlib import Path
from statistics import fmean, median

from matplotlib.figure import Figure
from rich.table import Table

from sim2real_inverse.benchmarks.tables import Row, plain_text
from sim2real_inverse.tools.report.plot_file import save_plot


def gauntlet_figures(rows: list[Row]) -> Row:
    """Over all draws."""
    closed = [row["gap_closed"] for row in rows if row["gap_closed"] is not None]
    return {
        "draws": len(rows),
        "share_worse": fmean(row["worse"] for row in rows),
        "median_gap_closed": median(closed) if closed else None,
        **{
            key: sum(row[key] for row in rows)
            for key in ("direct_falls", "falls", "learning_falls")
        },
        "most_chatter": max(row["chatter"] for row in rows),
    }


def gauntlet_table(rows: list[Row]) -> Table:
    """For the terminal."""
    figures = gauntlet_figures(rows)
    caption = f"{figures['share_worse']:.0%} made worse"
    if figures["median_gap_closed"] is not None:
        caption += f"; median gap closed {figures['median_gap_closed']:.0%}"
    columns = ("Source", "Direct", "Inverse", "Closed", "Falls", "Chatter")
    table = Table("Seed", "Robot", "Gap", *columns, caption=caption)
    for row in rows:
        closed = "" if row["gap_closed"] is None else f"{row['gap_closed']:.0%}"
        table.add_row(
            str(row["seed"]),
            row["robot"],
            ", ".join(row["families"]) or "none",
            *(f"{row[key]:.3g}" for key in ("source_error", "direct_error", "error")),
            "worse" if row["worse"] else closed,
            f"{row['direct_falls']} to {row['falls']}",
            f"{row['chatter']:.1f}",
        )
    return table


def plot_gauntlet(rows: list[Row], path: Path) -> None:
    """Each draw's error against direct's, and its chatter."""
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    errors, chatter = figure.subplots(1, 2, sharex=True)
    for robot in dict.fromkeys(row["robot"] for row in rows):
        own = [row for row in rows if row["robot"] == robot]
        before, after = (
            [row[key] / row["source_error"] for row in own] for key in ("direct_error", "error")
        )
        errors.plot(before, after, "o", label=plain_text(robot))
        chatter.plot(before, [row["chatter"] for row in own], "o")
    ends = [1.0, max(row["direct_error"] / row["source_error"] for row in rows)]
    errors.plot(ends, ends, color="0.6", label="as direct")
    errors.set(ylabel="inverse's error over the source's", xscale="log", yscale="log")
    chatter.set(ylabel="chatter over direct's", ylim=(0, None))
    for axes in (errors, chatter):
        axes.set_xlabel("direct's error over the source's")
    errors.legend(fontsize="small")
    save_plot(figure, path, dpi=90)
