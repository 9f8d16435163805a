"""What gearboxes and motors do beyond the simulator's own parameters.

A twin has one of these terms only where held-out data supports it.
"""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.terms import (
    DryFriction,
    JointTerm,
    Motion,
    Values,
    largest_torque,
)
from sim2real_inverse.robot.model import Robot

_STRIBECK_SPEED = 0.1  # rad/s, as in a harmonic drive
_BITING = 90  # The percentile of the asked torque, above which a first guess cuts it.


class DriveTerm(JointTerm):
    """One that is tried on top of a fitted twin."""

    def suits(self, robot: Robot) -> bool:
        """Whether this robot's data could show it."""
        raise NotImplementedError

    def first_guess(self, robot: Robot, motion: Motion) -> Values:
        """Where the search starts."""
        return self.nominal(robot, np.empty(0))


class _Gearbox(DryFriction, DriveTerm):
    def suits(self, robot: Robot) -> bool:
        # A leg's load comes from the ground, and a robot with no model has no known one.
        return robot.has_model and not robot.base.moves


class _LoadFriction(_Gearbox):
    name, noun, unit = "load_friction", "friction that grows with load", "Nm/Nm"

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return 0.15

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return 0.0, 0.8

    def limit(self, values: Array, motion: Motion) -> Array:
        return values * np.abs(motion.load)


class _Stribeck(_Gearbox):
    """A row of the friction that is added at rest, and a row of the speeds over which it fades."""

    name, noun, unit = "stribeck", "more dry friction at low speed", "Nm"

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return np.outer([0.0, _STRIBECK_SPEED], np.ones(robot.size))

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return np.array([0.02 * largest_torque(robot), np.full(robot.size, 2 * _STRIBECK_SPEED)])

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return np.array([[0.0], [0.03]]), np.inf

    def limit(self, values: Array, motion: Motion) -> Array:
        fading: Array = values[0] * np.exp(-np.abs(motion.dq) / values[1])
        return fading


class _ServoDamping(DriveTerm):
    """What a weak motor takes from its servo's damping. It is never more than zero."""

    name, noun, unit = "servo_damping", "servo damping", "Nm s/rad"
    is_simulated, correlation = True, 0.9

    def suits(self, robot: Robot) -> bool:
        return bool(robot.drives.damping.any())

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return 0.3 * robot.drives.damping

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        return -0.8 * robot.drives.damping - 1e-9, 0.0

    def torque(self, values: Array, motion: Motion) -> Array:
        return values * motion.dq

    def write(self, values: Values, model: mujoco.MjModel, robot: Robot, bodies: Array) -> None:
        model.actuator_biasprm[:, 2] -= values


class _TorqueSpeed(DriveTerm):
    """A row of the most torque at rest, and a row of how much of it each rad/s takes away."""

    name, noun, unit = "torque_speed", "torque that falls with speed", "Nm"
    limits_drive, correlation = True, 0.8

    def suits(self, robot: Robot) -> bool:
        return robot.has_model and bool(np.isfinite(robot.drives.effort).all())

    def nominal(self, robot: Robot, bodies: Array) -> Values:
        return np.outer([1.0, 0.0], largest_torque(robot))

    def spread(self, robot: Robot, bodies: Array) -> Values:
        return np.outer([0.3, 0.1], largest_torque(robot))

    def bounds(self, robot: Robot, bodies: Array) -> tuple[Values, Values]:
        most = largest_torque(robot)
        return np.outer([0.2, 0.0], most), np.outer([1.0, np.inf], most)

    def first_guess(self, robot: Robot, motion: Motion) -> Values:
        """A limit that is never met has no slope to follow."""
        most = largest_torque(robot)
        stall = np.clip(2 * np.percentile(np.abs(motion.asked), 99, axis=0), 0.3 * most, most)
        speed = np.maximum(motion.dq * np.sign(motion.asked), 1e-3)
        meets = np.maximum(stall - np.abs(motion.asked), 0.0) / speed
        return np.array([stall, np.minimum(np.percentile(meets, 100 - _BITING, axis=0), most)])

    def torque(self, values: Array, motion: Motion) -> Array:
        side = np.sign(motion.asked)
        most = np.maximum(values[0] - values[1] * np.maximum(side * motion.dq, 0.0), 0.0)
        short: Array = side * np.maximum(np.abs(motion.asked) - most, 0.0)
        return short


DRIVE_TERMS: dict[str, DriveTerm] = {
    term.name: term for term in (_LoadFriction(), _Stribeck(), _ServoDamping(), _TorqueSpeed())
}
