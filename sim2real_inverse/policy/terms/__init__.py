"""What a network may observe. Each term registers itself under its name."""

from sim2real_inverse.policy.terms import body, cameras, clocks, goals, ground, places
from sim2real_inverse.policy.terms.registry import TERMS, joint_indices, term_kind

BASE_TERMS = ("base_linear_velocity", "base_angular_velocity", "projected_gravity")
"""Those that are also fields of a `PolicyState`."""

__all__ = [
    "BASE_TERMS",
    "TERMS",
    "body",
    "cameras",
    "clocks",
    "goals",
    "ground",
    "joint_indices",
    "places",
    "term_kind",
]
