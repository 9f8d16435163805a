"""The fewest differences that explain a robot's recordings."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.explaining.onset import onset
from sim2real_inverse.learning.explaining.posterior import Posterior
from sim2real_inverse.learning.explaining.replay_fit import ReplayProblem, needs_replays
from sim2real_inverse.learning.explaining.weighing import WeighingProblem, is_too_slow
from sim2real_inverse.learning.fitting.equations import Equations
from sim2real_inverse.learning.fitting.flexibility import WIDE_WINDOW
from sim2real_inverse.learning.fitting.model_fit import split
from sim2real_inverse.learning.fitting.recipe import Recipe
from sim2real_inverse.learning.fitting.term_choice import choose_terms
from sim2real_inverse.learning.fitting.twin_fit import Problem, TwinProblem, fit_twin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_SECONDS = 60.0  # s of data, which is plenty for so few values
_TERM_SAMPLES = 200  # With fewer, too little is held out to choose drive terms by.
_NEEDED = 2.0  # The chi square that a cause must gain, to be kept.
_NEEDED_OF_LINKS = 30.0  # Likewise, for other links to have changed since an earlier twin.
# Of a drive's strength, for which the twin's other errors pass. Gears' friction and flex do most.
_STRENGTH_BIAS, _GEARED_BIAS = 0.015, 0.07
_GEAR_TERMS = {"load_friction", "stribeck"}
# Each is dropped in this order if the rest explain the data as well, so the likelier ones stay.
CAUSES = {
    "gravity": ("gravity",),
    "links": (),
    "strength": ("strength",),
    "shape": ("added_moment", "added_inertia"),
    "armature": ("armature",),
    "damping": ("damping", "servo_damping"),
    "friction": ("friction", *_GEAR_TERMS),
    "timing": ("delay", "lag"),
    "payload": ("added_mass",),
}
_OF_BODIES = (*CAUSES["shape"], *CAUSES["payload"])
_LOOK_ALIKE = (("payload", "strength"), ("friction", "damping"), ("timing", "damping"))


class Estimate(NamedTuple):
    value: float
    sigma: float
    unit: str

    def differs_from(self, other: float, least: float = 0.0) -> bool:
        """By two standard deviations, which is about 95% sure, and by more than `least`."""
        return abs(self.value - other) > max(least, 2 * self.sigma)


@dataclass(frozen=True)
class Explanation:
    problem: Problem
    """The centre of its parameters is what the robot is compared with."""
    posterior: Posterior
    values: Array
    """Of the twin with only the `kept` causes."""
    whole: Array
    """Of the twin with every cause."""
    rows: dict[str, Array]
    """Each cause's values."""
    kept: frozenset[str]
    recipe: Recipe
    strength_bias: float
    baseline: Twin
    """The simulator with what the user knows, or an earlier twin."""
    onset: float | None
    """The delay of an arm that flexes, which the fit was held to."""

    @property
    def twin(self) -> Twin:
        """The simplest that explains the data."""
        return self.problem.parameters.unpack(self.values)

    @property
    def spread(self) -> Twin:
        """One standard deviation of each value."""
        return self.problem.parameters.unpack(np.sqrt(np.diag(self.posterior.covariance)))

    @cached_property
    def unexplained(self) -> float:
        """The share of the torques, or of the servos' errors, that even every cause leaves."""
        return self.problem.unexplained(self.whole)

    def estimate(self, cause: str, weights: Array, unit: str) -> Estimate:
        """Of a weighted sum of the values. One that was dropped is fitted on top of the rest."""
        values = self.values if cause in self.kept else self.posterior.best(self._free(cause))
        variance = weights @ self.posterior.covariance @ weights
        # Its interval reaches what the twin with every cause says, too.
        variance += (weights @ (values - self.whole) / 2) ** 2
        return Estimate(float(weights @ values), float(np.sqrt(variance)), unit)

    def rivals(self) -> dict[str, tuple[str, Twin]]:
        """For a kept cause: a dropped one that would do as well, and the twin with that."""
        found, gain = {}, self.posterior.gain(self._free())
        for pair in _LOOK_ALIKE:
            for own, other in (pair, pair[::-1]):
                swapped = self._free(other) & ~self.rows[own]
                is_open = own in self.kept and other not in self.kept
                if is_open and self.posterior.gain(swapped) > gain - _NEEDED:
                    found[own] = other, self.problem.parameters.unpack(self.posterior.best(swapped))
        return found

    def _free(self, *more: str) -> Array:
        return _free_rows(self.rows, {*self.kept, *more})


def explain(
    robot: Robot,
    recordings: list[Recording],
    period: float,
    recipe: Recipe,
    since: Twin | None = None,
) -> Explanation:
    """Against the simulator, or an earlier twin. `period` is the time between samples."""
    payloads, robot = robot.payload_bodies, robot.with_payload_bodies(recipe.bodies)
    given, delay = robot, None
    if recipe.window >= WIDE_WINDOW and (delay := onset(robot, recordings, period)) is not None:
        robot = robot.with_known(delay=delay, lag=0.0)
    problem, start = _problem(robot, recordings, period, recipe, since)
    parameters, whole = problem.parameters, problem.solve(start)[0]
    posterior, rows = Posterior(problem, whole), _rows(parameters, payloads)
    is_geared = recipe.window >= WIDE_WINDOW or _GEAR_TERMS & parameters.at.keys()
    bias = _GEARED_BIAS if is_geared else _STRENGTH_BIAS
    kept = set(CAUSES)
    for cause in CAUSES:
        with_it, without = (posterior.gain(_free_rows(rows, own)) for own in (kept, kept - {cause}))
        is_bias = cause == "strength" and _is_within(bias, parameters, posterior, whole)
        needed = _NEEDED_OF_LINKS if cause == "links" and since is not None else _NEEDED
        if with_it - without < needed or is_bias:
            kept.remove(cause)
    free, fewest = _free_rows(rows, kept), copy.copy(problem)
    fewest.parameters = parameters.held(~free, parameters.centre)
    values = fewest.solve(np.where(free, whole, parameters.centre))[0]
    baseline = parameters.unpack(parameters.centre)
    if delay is not None:
        kept.add("timing")
        before = TwinParameters(given).about(since).with_known(given)
        timing = before.unpack(before.centre)
        baseline = baseline.changed(delay=timing.delay, lag=timing.lag)
    found = problem, posterior, values, whole, rows, frozenset(kept), recipe, bias
    return Explanation(*found, baseline, delay)


def has_equations(robot: Robot, recordings: list[Recording], period: float) -> bool:
    """Whether the equations of motion will do for these recordings."""
    return not (is_too_slow(robot, period) or needs_replays(robot, recordings, period))


def _problem(
    robot: Robot,
    recordings: list[Recording],
    period: float,
    recipe: Recipe,
    earlier: Twin | None,
) -> tuple[Problem, Array]:
    """And where its search starts."""
    if is_too_slow(robot, period):
        weighing = WeighingProblem(robot, recordings, earlier)
        return weighing, weighing.parameters.centre
    if needs_replays(robot, recordings, period):
        replays = ReplayProblem(robot, recordings, earlier)
        return replays, replays.first_guess()
    sample = spread_out(recordings, _SECONDS, robot.dt)
    if not (parts := list(filter(None, map(recipe.builder(robot), sample)))):
        raise InputError("there is no unbroken motion to fit; `inspect` shows a recording's gaps")
    data = Equations.join(parts)
    twin = earlier or fit_twin(robot, data).twin
    if earlier is None and len(data) > _TERM_SAMPLES:
        twin = choose_terms(robot, twin, *split(robot, data)).twin
    parameters = TwinParameters.of(robot, twin).about(earlier).with_known(robot)
    return TwinProblem(robot, data, np.zeros_like(data.q), parameters), parameters.pack(twin)


def _is_within(
    bias: float, parameters: TwinParameters, posterior: Posterior, values: Array
) -> bool:
    """Whether the drives' change in strength, together and one by one, could be that bias."""
    at = parameters.at["strength"]
    change, covariance = (values - parameters.centre)[at], posterior.covariance[at, at]
    floor = bias * parameters.centre[at]
    together = abs(change.mean()) < 2 * np.sqrt(covariance.mean() + floor.mean() ** 2)
    return bool(together and (np.abs(change) < 3 * np.sqrt(np.diag(covariance) + floor**2)).all())


def _rows(parameters: TwinParameters, payloads: list[int]) -> dict[str, Array]:
    rows = {cause: parameters.rows(terms) for cause, terms in CAUSES.items()}
    is_link = ~np.isin(parameters.source.bodies, payloads)
    for name in _OF_BODIES:
        at = parameters.at[name]
        rows["links"][at] = is_link.repeat((at.stop - at.start) // max(1, len(is_link)))
    for cause in ("shape", "payload"):
        rows[cause] &= ~rows["links"]
    return rows


def _free_rows(rows: dict[str, Array], kept: set[str]) -> Array:
    """Terms that are no cause here were chosen on held-out data, or by the user."""
    return ~np.any([own & (cause not in kept) for cause, own in rows.items()], axis=0)
