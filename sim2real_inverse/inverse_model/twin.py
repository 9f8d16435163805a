"""The twin: the simulator, with the values that explain one robot."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.drive_terms import DRIVE_TERMS
from sim2real_inverse.inverse_model.terms import (
    BUILT_IN_TERMS,
    DryFriction,
    JointTerm,
    Motion,
    Term,
    Values,
)
from sim2real_inverse.plugins import load_plugin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

_OF_BODIES = ("added_mass", "added_moment", "added_inertia")


@cache
def find_term(name: str) -> Term:
    """A built-in term, or a `JointTerm` from the entry points `sim2real_inverse.twin_terms`."""
    if name in (own := BUILT_IN_TERMS | DRIVE_TERMS):
        return own[name]
    term: Term = load_plugin("twin_terms", name, own, JointTerm)()
    term.name = name
    return term


@dataclass(frozen=True)
class Twin:
    """Each term's values are an attribute, as in `twin.delay`. SI units."""

    values: Mapping[str, Values]
    """By the term's name, in the order in which they are written into a model."""
    bodies: Array
    """Those whose mass may differ from the model's."""

    def __getattr__(self, name: str) -> Values:
        try:
            return self.__dict__["values"][name]
        except KeyError:
            raise AttributeError(name) from None

    @staticmethod
    def of_source(robot: Robot, bodies: Sequence[int] | None = None) -> "Twin":
        """The simulator's own values, for the built-in terms and those of the robot file."""
        ids = np.array(robot.payload_bodies if bodies is None else bodies, dtype=np.int64)
        names = (*BUILT_IN_TERMS, *robot.config.inverse_model.terms)
        return Twin({name: find_term(name).nominal(robot, ids) for name in names}, ids)

    @cached_property
    def joint_terms(self) -> list[JointTerm]:
        """The terms that are a torque at each joint."""
        return [term for term in map(find_term, self.values) if isinstance(term, JointTerm)]

    @cached_property
    def added_terms(self) -> list[JointTerm]:
        """Those that MuJoCo does not simulate, so that its callers apply them."""
        return [term for term in self.joint_terms if not term.is_simulated]

    @cached_property
    def outer_terms(self) -> list[JointTerm]:
        """Those that `Dynamics` leaves out."""
        return [term for term in self.joint_terms if term.name not in ("damping", "armature")]

    @cached_property
    def dry_terms(self) -> list[DryFriction]:
        """Each kind of dry friction."""
        return [term for term in self.joint_terms if isinstance(term, DryFriction)]

    def friction_limit(self, motion: Motion) -> Values:
        """The most that dry friction holds, Nm."""
        return sum(term.limit(self.values[term.name], motion) for term in self.dry_terms)

    def without_drive_terms(self) -> "Twin":
        """With only the terms that every twin of its robot has."""
        kept = {name: values for name, values in self.values.items() if name not in DRIVE_TERMS}
        return Twin(kept, self.bodies)

    def with_constant_friction(self, robot: Robot) -> "Twin":
        """For a simulator that has no other kind: the friction of motion about `home`."""
        weight, ones = Dynamics(robot, self.build(robot)).gravity(robot.home), np.ones(robot.size)
        moving = Motion(robot.home, ones, 0 * ones, ones, weight)
        own = {name: v for name, v in self.values.items() if find_term(name) not in self.dry_terms}
        return Twin(own | {"friction": self.friction_limit(moving)}, self.bodies)

    def changed(self, **values: Values) -> "Twin":
        """With other values for some terms."""
        return Twin({**self.values, **values}, self.bodies)

    def for_bodies(self, bodies: list[int]) -> "Twin":
        """With a row for each of these, which is zero for any that had none."""
        if self.bodies.tolist() == bodies:
            return self
        choice = np.equal.outer(bodies, self.bodies).astype(float)
        rows = {name: choice @ self.values[name] for name in _OF_BODIES}
        return Twin({**self.values, **rows}, np.array(bodies, dtype=np.int64))

    def torque(self, motion: Motion, terms: Sequence[JointTerm]) -> Values:
        """The sum of these terms' torques."""
        return sum(term.torque(self.values[term.name], motion) for term in terms)

    def build(self, robot: Robot) -> mujoco.MjModel:
        """The robot's model with these values. Delay, lag and `added_terms` are not in it."""
        model = copy.copy(robot.model)
        robot.drives.write(model)
        for name, values in self.values.items():
            find_term(name).write(values, model, robot, self.bodies)
        masses_changed(model, self.bodies.tolist())
        return model


def masses_changed(model: mujoco.MjModel, shifted: list[int]) -> None:
    """Updates what MuJoCo derives from masses, and from the `shifted` bodies' centres of mass."""
    # These shortcuts assume that centres of mass are where the compiler saw them.
    model.body_sameframe[shifted] = 0
    model.geom_sameframe[np.isin(model.geom_bodyid, shifted)] = 0
    model.site_sameframe[np.isin(model.site_bodyid, shifted)] = 0
    mujoco.mj_setConst(model, mujoco.MjData(model))
