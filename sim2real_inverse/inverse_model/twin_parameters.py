"""The twin's values as one vector, with what is believed of them before any data."""

import copy
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.drive_terms import DRIVE_TERMS
from sim2real_inverse.inverse_model.terms import JointTerm, Term, Values
from sim2real_inverse.inverse_model.twin import Twin, find_term
from sim2real_inverse.robot.model import Robot

_PINNED = 1e-6  # The spread of a value that is not to be fitted, since zero cannot be inverted.


class TwinParameters:
    def __init__(self, robot: Robot, names: Sequence[str] | None = None) -> None:
        """`names` are the terms in the vector, in order. Default: all of the robot's."""
        self.source = source = Twin.of_source(robot)
        terms = [find_term(name) for name in names or source.values]
        self._nominal = {term.name: term.nominal(robot, source.bodies) for term in terms}
        sizes = [np.size(values) for values in self._nominal.values()]
        edges = np.cumsum([0, *sizes])
        self.at = {term.name: slice(*edges[i : i + 2]) for i, term in enumerate(terms)}
        self.prior_mean = self.pack(source)
        self.centre = self.prior_mean
        """What a fit falls back on: the simulator's values, unless others are `held`."""
        spreads = self._vector({term.name: term.spread(robot, source.bodies) for term in terms})
        self.prior_spread = np.maximum(spreads, _PINNED)
        blocks = (_correlation(term, self._nominal[term.name]) for term in terms)
        self.prior_precision: Array = np.linalg.inv(block_diag(*blocks))
        """Of the values in units of `prior_spread`."""
        self.lower, self.upper = (
            self._vector({term.name: term.bounds(robot, source.bodies)[end] for term in terms})
            for end in range(2)
        )

    @staticmethod
    def of(robot: Robot, twin: Twin) -> "TwinParameters":
        """The robot's terms, and the drive terms that this twin has."""
        own = [name for name in twin.values if name in DRIVE_TERMS]
        return TwinParameters(robot, [*Twin.of_source(robot).values, *own])

    @property
    def is_free(self) -> Array:
        """For each value, whether it is fitted."""
        return self.prior_spread > _PINNED

    def rows(self, names: Iterable[str]) -> Array:
        """Which of the values belong to these terms."""
        chosen = np.zeros(len(self.centre), dtype=bool)
        for name in set(names) & set(self.at):
            chosen[self.at[name]] = True
        return chosen

    def held(self, rows: Array, values: Array) -> "TwinParameters":
        """With these `rows` kept at their `values`."""
        other = copy.copy(self)
        other.centre = np.where(rows, values, self.centre)
        other.prior_spread = np.where(rows, _PINNED, self.prior_spread)
        other.lower = np.minimum(self.lower, other.centre)
        other.upper = np.maximum(self.upper, other.centre)
        return other

    def about(self, earlier: Twin | None) -> "TwinParameters":
        """Centred on an earlier twin, if there is one."""
        other = copy.copy(self)
        if earlier is not None:
            other.centre, other.prior_spread = self.pack(earlier), self.prior_spread.copy()
            other.prior_spread[self.at["strength"]] *= np.minimum(earlier.strength, 1.0)
        return other

    def with_known(self, robot: Robot) -> "TwinParameters":
        """With the values that the robot file knows held."""
        known = {k: np.array(v) for k, v in robot.config.inverse_model.known or () if v is not None}
        return self.held(self.rows(known), self._vector(known))

    def pack(self, twin: Twin) -> Array:
        """A term or a body that the twin lacks is as the simulator has it."""
        return self._vector(twin.for_bodies(self.source.bodies.tolist()).values)

    def unpack(self, vector: Array) -> Twin:
        """The inverse of `pack`."""
        parts = {
            name: vector[at].reshape(np.shape(self._nominal[name])) + 0.0
            for name, at in self.at.items()
        }
        return self.source.changed(**parts)

    def _vector(self, values: Mapping[str, Values]) -> Array:
        parts = (values.get(name, own) + np.zeros_like(own) for name, own in self._nominal.items())
        return np.concatenate([np.ravel(part) for part in parts])


def _correlation(term: Term, values: Values) -> Array:
    """A joint term's rows are of different things."""
    rows = len(np.atleast_2d(values)) if isinstance(term, JointTerm) else 1
    alike = term.correlation + (1 - term.correlation) * np.eye(np.size(values) // rows)
    return np.kron(np.eye(rows), alike)
