"""What a fit can tell apart, once its errors are taken to be the twin's and not noise.

Noise averages out, and so a fit's own deviations shrink with every second of data. What the twin
lacks does not. Here all the data counts only as much as a fixed number of independent samples.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.fitting.twin_fit import Problem

_SAMPLES = 40.0  # As calibrated on simulated robots with gears, backlash and legs.


class Posterior:
    """A Gaussian over the values, from a problem that is linearised at its solution."""

    def __init__(self, problem: Problem, values: Array) -> None:
        own = self._parameters = problem.parameters
        errors, slopes, _ = problem.linearised(values)
        flat = slopes.reshape(-1, len(values)).astype(float)
        self._own = flat.T @ flat
        # In units of the prior's spread, and from its centre.
        self._pull = (
            self._own @ ((values - own.centre) / own.prior_spread) - flat.T @ errors.ravel()
        )
        self._worth = min(1.0, _SAMPLES / max(float((errors**2).sum()), 1e-12))
        self.precision: Array = self._worth * self._own + own.prior_precision
        """In units of the prior's spread."""
        self.covariance: Array = np.linalg.inv(self.precision) * np.outer(*[own.prior_spread] * 2)

    def gain(self, free: Array) -> float:
        """How much better the data is explained with these values free than with none: a chi
        square, in which 4 is two standard deviations."""
        return self._solve(free, self.precision, self._worth * self._pull)[1]

    def best(self, free: Array) -> Array:
        """The values that explain the data best, with all others at the prior's centre."""
        own = self._parameters
        values = own.centre.copy()
        step, _ = self._solve(free, self._own + own.prior_precision, self._pull)
        values[free] += step * own.prior_spread[free]
        return values

    def _solve(self, free: Array, precision: Array, pull: Array) -> tuple[Array, float]:
        """The best step from the centre within the bounds, and what it gains."""
        own = self._parameters
        if not free.any():
            return np.empty(0), 0.0
        bounds = [((end - own.centre) / own.prior_spread)[free] for end in (own.lower, own.upper)]
        factor = cholesky(precision[np.ix_(free, free)])
        target = solve_triangular(factor, pull[free], trans="T")
        found = lsq_linear(factor, target, bounds, method="bvls")
        return found.x, float(target @ target - 2 * found.cost)
