"""Whether the robot was the same in all of its recordings. A twin of two robots is of neither."""

import contextlib
import math

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.explaining.explanation import Estimate, explain
from sim2real_inverse.learning.explaining.quantities import Quantities
from sim2real_inverse.learning.fitting.equations import WINDOW
from sim2real_inverse.learning.fitting.recipe import Recipe
from sim2real_inverse.learning.fitting.residuals import MOST_UNEXPLAINED
from sim2real_inverse.recordings.aligning.align import Aligned
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_MOST_GROUPS = 6  # Of bags, since each takes a fit.
_SECONDS, _LEAST_SECONDS = 20.0, 4.0  # s of a group that are fitted
_DEVIATIONS = 2.5  # More than for a finding, since many pairs are compared.
_LEAST_MASS, _LEAST_DELAY, _LEAST_STRENGTH = 0.02, 0.01, 0.15  # Of the moving mass; s; of itself


def keep_latest_robot(robot: Robot, logs: Aligned) -> list[str]:
    """Drops the bags in which it differs from the last one, and returns a note on each."""
    edges = np.cumsum([0, *(count for _, count in logs.sources)])
    groups = np.array_split(np.arange(len(logs.sources)), min(_MOST_GROUPS, len(logs.sources)))
    if len(groups) < 2:
        return []
    parts = [logs.recordings[edges[group[0]] : edges[group[-1] + 1]] for group in groups]
    names = [
        " to ".join(dict.fromkeys(logs.sources[i][0] for i in group[[0, -1]])) for group in groups
    ]
    measured = {
        i: own for i, part in enumerate(parts) if (own := _measure(robot, part, logs.period))
    }
    last = max(measured, default=0)
    changes = {i: _change(robot, own, measured[last]) for i, own in measured.items()}
    logs.recordings = [r for i, part in enumerate(parts) if not changes.get(i) for r in part]
    logs.sources = [logs.sources[j] for i, g in enumerate(groups) if not changes.get(i) for j in g]
    return [
        f"the robot changed between recordings: in {names[last]} {change} than in {names[i]},"
        " which was left out"
        for i, change in changes.items()
        if change
    ]


def _measure(robot: Robot, recordings: list[Recording], period: float) -> dict[str, Estimate]:
    if sum(map(len, recordings)) * robot.dt >= _LEAST_SECONDS:
        sample = spread_out(recordings, _SECONDS, robot.dt)
        recipe = Recipe(tuple(robot.payload_bodies), WINDOW if robot.base.moves else 2 * WINDOW)
        with contextlib.suppress(InputError):
            explanation = explain(robot, sample, period, recipe)
            if explanation.unexplained < MOST_UNEXPLAINED:
                return Quantities(robot, explanation, period).named()
    return {}


def _change(robot: Robot, then: dict[str, Estimate], now: dict[str, Estimate]) -> str:
    for key in (key for key in ("payload", "delay", "strength") if key in then and key in now):
        change, sigma = (
            now[key].value - then[key].value,
            math.hypot(now[key].sigma, then[key].sigma),
        )
        size, more = abs(change), change > 0
        least, words = {
            "payload": (
                _LEAST_MASS * robot.moving_mass,
                f"it is {size:.2g} kg {'heavier' if more else 'lighter'}",
            ),
            "delay": (
                _LEAST_DELAY,
                f"commands arrive {1e3 * size:.0f} ms {'later' if more else 'sooner'}",
            ),
            "strength": (
                _LEAST_STRENGTH * then[key].value,
                f"its drives are {'stronger' if more else 'weaker'}",
            ),
        }[key]
        if size > max(least, _DEVIATIONS * sigma):
            return words
    return ""
