"""What a network may observe. A term is a function, and registers itself under its name."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.schema.policy import ObservationTerm

_OPTIONS = ("joints", "quaternion", "period", "value", "entry")

Read = Callable[[PolicyState, ObservationTerm, Array], Array]
"""From the state, the term's options, and the indices of its joints."""


class TermKind(NamedTuple):
    read: Read
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    goal: str = ""
    """The kind of goal that it reads."""
    needs_imu: bool = False


TERMS: dict[str, TermKind] = {}


def term_kind(term: ObservationTerm) -> TermKind:
    """Raises for an unknown term, and for options that are missing or are another term's."""
    if (kind := TERMS.get(term.name)) is None:
        raise InputError(f"policy.observations: {unknown('term', term.name, TERMS)}")
    for option in _OPTIONS:
        owners = [name for name, own in TERMS.items() if option in own.required + own.optional]
        if getattr(term, option) is None and option in kind.required:
            raise InputError(f"policy.observations: {term.name} needs the option {option}")
        if getattr(term, option) is not None and term.name not in owners:
            theirs = " and ".join(owners)
            raise InputError(f"policy.observations: {option} belongs to {theirs}, not {term.name}")
    return kind


def _term(**about: Any) -> Callable[[Read], Read]:
    def register(read: Read) -> Read:
        TERMS[read.__name__.removeprefix("_")] = TermKind(read, **about)
        return read

    return register


@_term(needs_imu=True)
def _base_linear_velocity(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.base_linear_velocity


@_term(needs_imu=True)
def _base_angular_velocity(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.base_angular_velocity


@_term(needs_imu=True)
def _projected_gravity(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.projected_gravity


@_term(optional=("joints",))
def _joint_position(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.joint_position[joints]


@_term(optional=("joints",))
def _joint_velocity(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.joint_velocity[joints]


@_term()
def _last_action(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.last_action


@_term(goal="velocity")
def _velocity_command(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.goal


@_term(goal="pose", optional=("quaternion",))
def _pose_goal(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return state.goal[[0, 1, 2, 4, 5, 6, 3]] if term.quaternion == "xyzw" else state.goal


@_term(required=("period",))
def _gait_phase(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    angle = math.tau * state.time / (term.period or math.inf)
    return np.array([math.sin(angle), math.cos(angle)])


@_term(required=("value",))
def _constant(state: PolicyState, term: ObservationTerm, joints: Array) -> Array:
    return np.array(term.value)


# The user's own function is called in its place, since that has a memory too.
TERMS["python"] = TermKind(_constant, required=("entry",))
BASE_TERMS = tuple(name for name, kind in TERMS.items() if kind.needs_imu)
