"""The results of offline training, in words."""

from collections.abc import Mapping
from typing import Any

from sim2real_inverse.recordings.aligning.align import USED
from sim2real_inverse.robot.model import Robot


def score_rows(robot: Robot, result: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A label and a figure for each score."""
    unit, baseline = robot.drives.mode.unit, "source model" if robot.has_model else "mean command"
    baseline = baseline if (mode := robot.drives.mode.name) == "effort" else f"next {mode}"
    if result.get("of_efforts"):
        unit, baseline = "Nm", "source model" if robot.has_model else "mean torque"
    rows = (
        ("replay", "source_rms", "replayed motion, rad: source model"),
        ("replay", "twin_rms", "replayed motion, rad: twin"),
        ("command", "baseline_rms", f"recovered command, {unit}: {baseline}"),
        ("command", "linear_rms", f"recovered command, {unit}: linear model"),
        ("command", "model_rms", f"recovered command, {unit}: learned model"),
    )
    return [(label, f"{result[group][key]:.4g}") for group, key, label in rows if group in result]


def describe_losses(samples: Mapping[str, Mapping[str, int]]) -> list[str]:
    """A sentence for each signal that had samples dropped."""
    lines = []
    for signal, counts in samples.items():
        if dropped := [f"{count:,} {why}" for why, count in counts.items() if why != USED]:
            lines.append(
                f"{counts.get(USED, 0):,} of {sum(counts.values()):,} samples of {signal} were"
                f" used; dropped: {', '.join(dropped)}"
            )
    return lines
