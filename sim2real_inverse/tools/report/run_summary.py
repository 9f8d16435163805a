"""How a simulated run went: its episodes, as JSON, a table and a plot."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from rich.table import Table

from sim2real_inverse.outputs import write_output
from sim2real_inverse.tools.report.plot_file import save_plot

SUMMARY_FILE, PLOT_FILE = "summary.json", "error.png"
BEFORE, LEARNING, AFTER = "before", "learning", "after"
_FORMAT = 1


@dataclass(frozen=True)
class EpisodeResult:
    phase: str
    time: float
    error: float
    fell: bool
    model: int
    succeeded: bool | None = None
    """None for a task that only has an error."""
    translated: bool = False
    """Whether a camera had a translator."""

    def describe(self, unit: str) -> str:
        """As one line of progress."""
        model = (
            f"model {self.model}" if self.model else "no model"
        ) + ", translated" * self.translated
        fell = (
            "  fell"
            if self.fell
            else {None: "", True: "  success", False: "  failure"}[self.succeeded]
        )
        return (
            f"{self.time:5.0f} s  {self.phase:<8}  {model:<9} error {self.error:.4f} {unit}{fell}"
        )


@dataclass
class RunSummary:
    robot: str
    unit: str
    episodes: list[EpisodeResult] = field(default_factory=list)

    def compared(self) -> tuple[list[EpisodeResult], list[EpisodeResult]]:
        """The scoring episodes, or where there were none the first and the last."""
        before, after = ([e for e in self.episodes if e.phase == p] for p in (BEFORE, AFTER))
        return before or self.episodes[:1], after or self.episodes[-1:]

    def figures(self) -> dict[str, Any]:
        """What `--json` prints."""
        before, after = self.compared()
        shares = {"direct_success": _success(before), "adapted_success": _success(after)}
        return {
            "format": _FORMAT,
            "robot": self.robot,
            "unit": self.unit,
            "direct_error": fmean(episode.error for episode in before),
            "adapted_error": fmean(episode.error for episode in after),
            **({} if before[0].succeeded is None else shares),
            "direct_falls": sum(episode.fell for episode in before),
            "falls": sum(episode.fell for episode in after),
            "model": after[-1].model,
            "episodes": [asdict(episode) for episode in self.episodes],
        }

    def table(self) -> Table:
        """For the terminal."""
        has_successes = self.episodes[0].succeeded is not None
        table = Table(
            "",
            "Model",
            f"Error, {self.unit}",
            "Successes" if has_successes else "Falls",
            "Episodes",
        )
        scored = self.episodes[0].phase == BEFORE and self.episodes[-1].phase == AFTER
        errors, labels = [], ("Before", "After") if scored else ("First", "Last")
        for label, episodes in zip(labels, self.compared(), strict=True):
            errors.append(fmean(episode.error for episode in episodes))
            count = sum(bool(e.succeeded) if has_successes else e.fell for e in episodes)
            model = str(episodes[-1].model or "none") + ", translated" * episodes[-1].translated
            table.add_row(label, model, f"{errors[-1]:.4f}", str(count), str(len(episodes)))
        # Other episodes have different goals, so their ratio would say little.
        if scored:
            table.caption = f"before / after = {errors[0] / max(errors[1], 1e-12):.1f}"
        return table

    def save(self, folder: Path) -> Path:
        """Returns the plot's path."""
        from matplotlib.figure import Figure

        write_output(folder / SUMMARY_FILE, json.dumps(self.figures(), indent=1).encode())
        figure = Figure(figsize=(7, 3.5), layout="constrained")
        axes = figure.subplots()
        axes.plot([e.time for e in self.episodes], [e.error for e in self.episodes], color="0.8")
        for phase, colour in ((BEFORE, "tab:red"), (LEARNING, "tab:blue"), (AFTER, "tab:green")):
            if points := [(e.time, e.error) for e in self.episodes if e.phase == phase]:
                axes.plot(*zip(*points, strict=True), "o", color=colour, label=phase)
        axes.set(xlabel="robot time, s", ylabel=f"episode error, {self.unit}", yscale="log")
        axes.set_title(self.robot, parse_math=False)
        axes.grid(alpha=0.3, which="both")
        axes.legend()
        save_plot(figure, folder / PLOT_FILE, dpi=120)
        return folder / PLOT_FILE


def _success(episodes: list[EpisodeResult]) -> float:
    return fmean(bool(episode.succeeded) for episode in episodes)
