"""The twin's terms: each is one way in which a robot may differ from its simulator.

Priors are broad, and scaled to the robot, so that one set of defaults serves any.
"""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

COMMAND_MEMORY = 0.2  # s, after which a command is taken to have had all its effect
_UNSCALED = 20.0  # Nm, or Nm s/rad: the spread where no model gives a scale
_USUAL_ACCELERATION = 200.0  # rad/s^2, that a drive with no stated limit is taken to give
_PAYLOAD_SHARE = 0.3  # Of the moving mass: about an arm's or a quadruped's rated load.
_SHORTEST_LINK = 0.05  # m

Values = Any
"""A number, or an array."""


class Motion(NamedTuple):
    """Joints are along the last axis. SI units."""

    q: Array
    dq: Array
    ddq: Array
    slip: Array
    """The sign of `dq`, softened near rest: the direction that dry friction opposes."""
    load: Array | float = 0.0
    """The torque that the motion takes, dry friction aside. A leg's is not known."""
    asked: Array | float = 0.0
    """The torque that the drive is told to give, where that is known."""


class Term:
    """Named values that are fitted. `bodies` are those whose mass may differ from the model's."""

    name: str
    correlation = 0.0
    """Between its values, before any data. Through it, one joint informs the others."""

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        """The simulator's own values, which also set their shape."""
        return np.zeros(robot.size)

    def spread(self, robot: Robot, bodies: Array) -> Values:
        """One standard deviation about the nominal values, before any data."""
        raise NotImplementedError

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        """The least and the greatest values that a fit may give."""
        return 0.0, np.inf

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        """Puts the values into a copy of the simulator, where MuJoCo has a place for them."""


class JointTerm(Term):
    """A torque that each joint takes to move. Its values are shaped (joints,) or (rows, joints),
    and each column acts on its own joint alone."""

    unit: str
    noun: str
    """What a report calls it, as in "has 2 Nm more dry friction"."""
    correlation = 0.5
    is_simulated = False
    """Whether `write` gives it to MuJoCo."""
    limits_drive = False
    """Whether it is torque that the drive is asked for and does not give."""

    def torque(self, values: Array, motion: Motion) -> Array:
        """What the drives must add for this motion, Nm. Zero at the nominal values, unless MuJoCo
        simulates the term."""
        raise NotImplementedError


class DryFriction(JointTerm):
    """One that holds a joint at rest with any torque up to its limit."""

    def limit(self, values: Array, motion: Motion) -> Array:
        """Nm."""
        raise NotImplementedError

    def torque(self, values: Array, motion: Motion) -> Array:
        return self.limit(values, motion) * motion.slip


class _Timing(Term):
    """Seconds, the same for all joints."""

    def __init__(self, name: str, spread: float, longest: float) -> None:
        self.name, self._spread, self._longest = name, spread, longest

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return 0.0

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return self._spread

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return 0.0, self._longest


class _Strength(Term):
    """Multiplies a torque command, a servo's stiffness, or a velocity drive's gain."""

    name, correlation = "strength", 0.95

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return np.ones(robot.size)

    def spread(self, robot: Robot, bodies: Array) -> Values:
        # With no model, the drives set the scale of all else.
        return 0.3 * robot.has_model

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return 0.2, 4.0

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.actuator_gainprm[:, 0] *= values
        model.actuator_biasprm[:, 1] *= values
        model.actuator_biasprm[:, 2] *= robot.drives.choose(1.0, 1.0, values)


class _JointLoss(JointTerm):
    """One that MuJoCo simulates, from its array `field`."""

    field: str
    is_simulated = True

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return getattr(robot.model, self.field)[robot.dof_index]

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        getattr(model, self.field)[robot.dof_index] = values


class _Friction(DryFriction, _JointLoss):
    name, noun, unit, field = "friction", "dry friction", "Nm", "dof_frictionloss"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return (
            self.nominal(robot, bodies) + 0.03 * largest_torque(robot)
            if robot.has_model
            else _UNSCALED
        )

    def limit(self, values: Array, motion: Motion) -> Array:
        return values


class _Damping(_JointLoss):
    name, noun, unit, field = "damping", "damping", "Nm s/rad", "dof_damping"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        scaled = 2 * self.nominal(robot, bodies) + 0.02 * largest_torque(robot)
        return scaled if robot.has_model else _UNSCALED

    def torque(self, values: Array, motion: Motion) -> Array:
        return values * motion.dq


class _Armature(_JointLoss):
    name, noun, unit, field = "armature", "rotor inertia", "kg m²", "dof_armature"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        scaled = 0.7 * self.nominal(robot, bodies) + 0.2 * robot.free_inertia
        return scaled if robot.has_model else _UNSCALED / 10

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        # With no links, any lighter and a servoed joint could not be simulated at this rate.
        lightest = 1e-4 + robot.drives.kp * robot.dt**2
        return 0.2 * self.nominal(robot, bodies) if robot.has_model else lightest, np.inf

    def torque(self, values: Array, motion: Motion) -> Array:
        return values * motion.ddq


class _Gravity(Term):
    name = "gravity"

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return robot.model.opt.gravity.copy()

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return robot.config.inverse_model.gravity_uncertainty * robot.has_model

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return -np.inf, np.inf

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.opt.gravity[:] = values


class _OfBodies(Term):
    """A row for each body, which is zero where it is as the model says."""

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return np.zeros(len(bodies))


class _AddedMass(_OfBodies):
    name = "added_mass"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return _payload(robot, bodies)

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return -0.7 * robot.model.body_mass[bodies], np.inf

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.body_mass[bodies] += values


class _AddedMoment(_OfBodies):
    """The body's whole mass times the shift of its centre of mass, in the body's frame."""

    name = "added_moment"

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return np.zeros((len(bodies), 3))

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return 0.5 * _link_length(robot) * _payload(robot, bodies)

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return -np.inf, np.inf

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.body_ipos[bodies] += values / model.body_mass[bodies, None]


class _AddedInertia(_OfBodies):
    """The same about every axis."""

    name = "added_inertia"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        of_payload = _payload(robot, bodies) * (0.3 * _link_length(robot)) ** 2
        return np.maximum(of_payload, 0.5 * spare_inertia(robot, bodies))

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return -0.95 * spare_inertia(robot, bodies), np.inf

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.body_inertia[bodies] += values[:, None]


BUILT_IN_TERMS: dict[str, Term] = {
    term.name: term
    for term in (
        _Timing("delay", spread=0.03, longest=COMMAND_MEMORY / 2),
        _Timing("lag", spread=0.015, longest=COMMAND_MEMORY / 5),
        _Strength(),
        _Friction(),
        _Damping(),
        _Armature(),
        _Gravity(),
        _AddedMass(),
        _AddedMoment(),
        _AddedInertia(),
    )
}


def spare_inertia(robot: Robot, bodies: Array) -> Array:
    """How much each body could lose about every axis, and still be a possible body."""
    moments = robot.model.body_inertia[bodies]
    return np.maximum(0.0, moments.sum(axis=1) - 2 * moments.max(axis=1, initial=0.0))


def largest_torque(robot: Robot) -> Array:
    """Of each drive, or a usual one where none is stated, Nm."""
    effort = robot.drives.effort
    return np.where(np.isfinite(effort), effort, _USUAL_ACCELERATION * robot.free_inertia)


def longest_shift(robot: Robot) -> float:
    """The furthest that a load could move a link's centre of mass, m."""
    return 1.5 * _link_length(robot)


def _payload(robot: Robot, bodies: Array) -> float:
    model = robot.model
    return _PAYLOAD_SHARE * model.body_mass[model.body_weldid > 0].sum() / max(1, len(bodies))


def _link_length(robot: Robot) -> float:
    offsets = robot.model.body_pos[robot.model.body_weldid > 0][1:]
    return max(float(np.linalg.norm(offsets, axis=1).sum()) / max(1, len(offsets)), _SHORTEST_LINK)
