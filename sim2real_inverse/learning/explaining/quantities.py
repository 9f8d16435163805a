"""An explanation's values as people ask for them, each with a deviation that can be believed."""

import math
from collections.abc import Iterable

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.explaining.explanation import CAUSES, Estimate, Explanation
from sim2real_inverse.learning.fitting.flexibility import WIDE_WINDOW
from sim2real_inverse.robot.model import Robot

# What no amount of data removes, as shares of a value: the model's other errors pass for these.
_MASS_BIAS, _LOSS_BIAS = 0.03, 0.08
_WINDOW_BIAS = 0.05  # Of the window that the equations were smoothed by, in a delay.
_FLEX_BIAS = 0.15  # Likewise, where links trail their motors.
_FINEST_MASS = 0.001  # Of the moving mass.
_LOSS_UNITS = {"friction": "Nm", "damping": "Nm s/rad", "armature": "kg m²"}


class Quantities:
    """`period` is the time between the log's samples."""

    def __init__(self, robot: Robot, explanation: Explanation, period: float) -> None:
        self._robot, self._explanation, self._period = robot, explanation, max(period, robot.dt)
        self._parameters = explanation.problem.parameters

    def payload(self, body: int | None = None) -> Estimate:
        """On one of the twin's bodies, or on all that may carry one; beyond the baseline's."""
        explanation, weights = self._explanation, self._weights(["added_mass"], body)
        weights *= explanation.rows["payload"] | (body is not None)
        own = explanation.estimate("payload", weights, "kg")
        own = own._replace(value=own.value - float(weights @ self._parameters.centre))
        return _widened(own, _MASS_BIAS * own.value, _FINEST_MASS * self._robot.moving_mass)

    def delay(self, terms: tuple[str, ...] = ("delay", "lag")) -> Estimate:
        """Where within a sample a command was sent is not known."""
        own = self._explanation.estimate("timing", self._weights(terms), "s")
        window = self._explanation.recipe.window
        share = _FLEX_BIAS if window >= WIDE_WINDOW else _WINDOW_BIAS
        return _widened(own, self._period / 2.5, share * window * (self._explanation.onset is None))

    @property
    def is_delay_bounded(self) -> bool:
        """Whether the robot may be later than a twin can be."""
        timing = self._parameters.rows(CAUSES["timing"])
        return bool(self.delay().value > 0.98 * self._parameters.upper[timing].sum())

    def strength(self, joint: int | None = None) -> Estimate:
        """Of one joint, or their mean."""
        weights = self._weights(["strength"], joint)
        own = self._explanation.estimate("strength", weights / weights.sum(), "1")
        return _widened(own, self._explanation.strength_bias * own.value)

    def loss(self, kind: str, joint: int) -> Estimate:
        """A joint's `friction`, `damping` or `armature`. A servo's damping is not told from the
        joint's, so what it lacks is counted here."""
        terms = CAUSES[kind] if kind == "damping" else [kind]
        own = self._explanation.estimate(kind, self._weights(terms, joint), _LOSS_UNITS[kind])
        return _widened(own, _LOSS_BIAS * own.value)

    def baseline_loss(self, kind: str, joint: int) -> float:
        """What `loss` is compared with."""
        terms = CAUSES[kind] if kind == "damping" else [kind]
        return float(self._weights(terms, joint) @ self._parameters.centre)

    def named(self) -> dict[str, Estimate]:
        """All that can be measured on this robot, and that the user has not given."""
        robot, is_free = self._robot, self._parameters.is_free
        is_timed = is_free[self._parameters.rows(CAUSES["timing"])].any()
        found = {"delay": self.delay()} if is_timed or self._explanation.onset is not None else {}
        if self.is_delay_bounded:
            return {}
        if not robot.has_model:
            return found
        if is_free[self._explanation.rows["payload"]].any():
            found["payload"] = self.payload()
        if is_free[self._explanation.rows["strength"]].any():
            found["strength"] = self.strength()
        # The ground's forces bias a leg's own values by more than a fit can know.
        for index, name in enumerate(() if robot.base.moves else robot.joints):
            if "strength" in found:
                found[f"strength/{name}"] = self.strength(index)
            for kind in _LOSS_UNITS:
                if is_free[self._parameters.at[kind]].any():
                    found[f"{kind}/{name}"] = self.loss(kind, index)
        return found

    def _weights(self, terms: Iterable[str], index: int | None = None) -> Array:
        weights = np.zeros(len(self._parameters.centre))
        for at in filter(None, map(self._parameters.at.get, terms)):
            weights[at if index is None else at.start + index] = 1.0
        return weights


def _widened(estimate: Estimate, *biases: float) -> Estimate:
    return estimate._replace(sigma=math.hypot(estimate.sigma, *biases))
