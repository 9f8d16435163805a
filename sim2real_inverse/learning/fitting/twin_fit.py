"""Fitting the twin: bounded, robust Gauss-Newton on the equations of motion, with a prior."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.fitting.equations import Equations, body_terms
from sim2real_inverse.learning.fitting.residuals import (
    acting_commands,
    dof_strength,
    drive_shares,
    given_strength,
    misfit,
    residuals,
    unexplained_share,
)
from sim2real_inverse.robot.model import Robot

_NUDGE = 1e-6  # Of a value, for derivatives by finite differences.
_MAX_STEPS = 20  # Of Gauss-Newton, so that a fit which cycles still ends.
_CONVERGED = 2e-3  # The largest step that counts as none, in prior spreads.
_OUTLIER = 2.5  # Standard deviations, beyond which a sample counts for ever less.
_MAX_CORRELATION = 0.95  # Of neighbouring errors, so that no joint's data is worth nothing.
_MOST_NOISE_RATIO = 30.0  # Of one row's noise to the median, which a sound model stays within.
_BLOCK = 50  # Samples, a second's worth, over which the model's errors last.
# Of a biped's errors, which is sensor noise. The rest leaks from its soles, and taken for noise it
# would make the twin too strong and too heavy. This share replays seven public bipeds best.
_BIPEDS_NOISE_SHARE = 0.4
_FIRST_DELAYS = (0.005, 0.02, 0.04, 0.07)  # s, to start from, since a delay has local minima


@dataclass(frozen=True)
class TwinFit:
    twin: Twin
    uncertainty: Twin


def fit_twin(
    robot: Robot, equations: Equations, forces: Array | None = None, start: Twin | None = None
) -> TwinFit:
    """`forces` are joint forces that something else explains; `start` speeds the search, and its
    drive terms are fitted too."""
    parameters = TwinParameters(robot) if start is None else TwinParameters.of(robot, start)
    forces = np.zeros_like(equations.q) if forces is None else forces
    problem = TwinProblem(robot, equations, forces, parameters.with_known(robot))
    values, spread = problem.solve(
        problem.first_guess() if start is None else parameters.pack(start)
    )
    return TwinFit(parameters.unpack(values), parameters.unpack(spread))


class Problem(ABC):
    """Weighted residuals of a twin's values, and a prior."""

    parameters: TwinParameters

    @abstractmethod
    def linearised(self, values: Array) -> tuple[Array, Array, Array]:
        """The weighted residuals, their slopes in units of the prior's spread, and the weights."""

    @abstractmethod
    def unexplained(self, values: Array) -> float:
        """The residuals, as a share of what there is to explain."""

    def left_out(self) -> dict[str, float]:
        """The shares of the joints' samples that tell it nothing, by the reason."""
        return {}

    def solve(self, values: Array) -> tuple[Array, Array]:
        """The best values near these, and their standard deviations."""
        parameters = self.parameters
        for _ in range(_MAX_STEPS):
            step, spread = self.step(values)
            values = np.clip(values + step, parameters.lower, parameters.upper)
            if np.abs(step / parameters.prior_spread).max() < _CONVERGED:
                break
        return values, spread

    def step(self, values: Array) -> tuple[Array, Array]:
        """The change to `values`, and their standard deviations."""
        parameters, scale = self.parameters, self.parameters.prior_spread
        errors, jacobian, _ = self.linearised(values)
        flat = jacobian.reshape(-1, len(values)).astype(float)
        precision = parameters.prior_precision
        hessian = flat.T @ flat + precision
        gradient = flat.T @ errors.ravel() + precision @ ((values - parameters.centre) / scale)
        factor = cholesky(hessian)
        bounds = ((parameters.lower - values) / scale, (parameters.upper - values) / scale)
        target = -solve_triangular(factor, gradient, trans="T")
        step = lsq_linear(factor, target, bounds, method="bvls").x

        # Model errors last longer than a sample, so also count how whole blocks disagree.
        pulls = np.einsum("sip,si->sp", jacobian, errors.astype(np.float32))
        blocks = np.add.reduceat(pulls, np.arange(0, len(pulls), _BLOCK))
        blocks = blocks - blocks.mean(axis=0)
        covariance = np.linalg.inv(hessian)
        variance = np.diag(covariance) + ((blocks @ covariance) ** 2).sum(axis=0)
        return step * scale, np.sqrt(np.minimum(variance, 1.0)) * scale


class TwinProblem(Problem):
    def __init__(
        self, robot: Robot, equations: Equations, forces: Array, parameters: TwinParameters
    ) -> None:
        self._robot, self._equations, self._forces = robot, equations, forces
        self.parameters = parameters
        own_share = np.einsum("sii->si", equations.projector) * robot.dof_inertia**0.5
        self._informative = np.maximum(own_share, 0.0)

    def left_out(self) -> dict[str, float]:
        robot, equations = self._robot, self._equations
        if robot.base.moves:
            return {}
        unknown = self._informative[:, robot.dof_index] < 0.5
        asked = equations.drives(robot).torque_of(
            equations.commands[..., -1], equations.q, equations.dq
        )
        saturated = ~robot.drives.take_torques & (np.abs(asked) > 0.9 * robot.drives.effort)
        reasons = {"with a saturated servo": saturated, "at rest or at an end stop": ~saturated}
        return {
            why: share
            for why, own in reasons.items()
            if (share := float((unknown & own).mean())) > 0.005
        }

    def first_guess(self) -> Array:
        """The simulator's values, with whichever of a few delays fits best."""
        parameters = self.parameters
        guesses = np.tile(parameters.centre, (len(_FIRST_DELAYS), 1))
        guesses[:, parameters.at["delay"].start] = _FIRST_DELAYS
        guesses[:, parameters.at["lag"]] = 0.002
        misfits = [misfit(self._robot, self._equations, parameters.unpack(g)) for g in guesses]
        best: Array = guesses[np.argmin(misfits)]
        return best

    def unexplained(self, values: Array) -> float:
        """The residuals, as a share of the drives' torques."""
        return unexplained_share(
            self._robot, self._equations, self.parameters.unpack(values), self._forces
        )

    def linearised(self, values: Array) -> tuple[Array, Array, Array]:
        twin = self.parameters.unpack(values)
        errors = residuals(self._robot, self._equations, twin, self._forces)
        weights = self._weights(errors)
        return errors * weights, self.slopes(values) * weights[..., None].astype("f4"), weights

    def slopes(self, values: Array) -> Array:
        """Of the calm residuals, by each value in units of its prior spread."""
        robot, equations, parameters = self._robot, self._equations.calm, self.parameters
        twin, at, dofs = parameters.unpack(values), parameters.at, robot.dof_index
        raw = np.zeros((len(equations), robot.model.nv, len(values)), dtype=np.float32)
        acting = acting_commands(robot, equations, twin.delay, twin.lag)
        drives, nudge = equations.drives(robot), robot.dt / 4
        for name, shift in (("delay", (nudge, 0.0)), ("lag", (0.0, nudge))):
            later = acting_commands(robot, equations, twin.delay + shift[0], twin.lag + shift[1])
            gain = drives.gain * twin.strength
            raw[:, dofs, at[name].start] = gain * (acting - later) / nudge
        columns = np.arange(len(values))
        raw[:, dofs, columns[at["strength"]]] = drives.gain * (
            drives.fed_back(equations.q, equations.dq) - acting
        )
        motion = equations.motion(robot, twin, acting)
        for term in twin.joint_terms:
            rows = columns[at[term.name]].reshape(-1, robot.size)
            before = term.torque(twin.values[term.name], motion)
            for row in rows:
                nudged = parameters.unpack(values + _NUDGE * np.isin(columns, row))
                after = term.torque(nudged.values[term.name], motion)
                raw[:, dofs, row] = (after - before) / _NUDGE
        rigid, terms = slice(at["gravity"].start, at["added_inertia"].stop), body_terms(robot, twin)
        others = map(parameters.unpack, values + _NUDGE * np.eye(len(values))[rigid])
        slopes = [(body_terms(robot, other) - terms) / _NUDGE for other in others]
        raw[:, :, rigid] = equations.regressor @ np.transpose(slopes)

        jacobian: Array = equations.projector @ raw
        # The residuals are divided by strength, which so enters a second time.
        errors = residuals(robot, equations, twin, self._forces)
        errors *= _BIPEDS_NOISE_SHARE if robot.base.balances else 1.0
        given = given_strength(robot, equations, twin)
        limiting = ["strength", *(term.name for term in twin.joint_terms if term.limits_drive)]
        for row in columns[parameters.rows(limiting)].reshape(-1, robot.size):
            nudged = parameters.unpack(values + _NUDGE * np.isin(columns, row))
            slope = (given_strength(robot, equations, nudged) - given) / _NUDGE
            if robot.base.moves:
                jacobian[:, :, row] -= errors[..., None] * (slope * drive_shares(robot, equations))
            else:
                jacobian[:, dofs, row] -= errors[:, dofs] * slope
        jacobian *= (
            parameters.prior_spread / dof_strength(robot, equations, twin)[:, None]
        ).astype("f4")
        return jacobian

    def _weights(self, errors: Array) -> Array:
        """By each row's noise, less for outliers, and less where neighbouring errors are alike.

        Differencing neighbours instead would amplify sensor noise, and fits real robots worse.
        """
        noise = 1.25 * np.abs(errors).sum(axis=0) / (np.sqrt(self._informative).sum(axis=0) + 1e-9)
        # A link that the model leaves nearly massless has errors that would drown all others.
        largest = min(
            noise.max(), _MOST_NOISE_RATIO * np.median(noise[noise > 0.0] if noise.any() else 0.0)
        )
        noise = np.maximum(noise, 0.05 * largest + 1e-6)
        alike = (errors[1:] * errors[:-1]).sum(axis=0) / ((errors**2).sum(axis=0) + 1e-12)
        alike = np.clip(alike, 0.0, _MAX_CORRELATION)
        return np.sqrt((1 - alike) / (1 + alike) / (noise**2 + (errors / _OUTLIER) ** 2))
