"""Bounds on what a robot is sent: the robot file's, and where it has none, the model's."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.base import Base
from sim2real_inverse.robot.description.stated_limits import JointLimits
from sim2real_inverse.robot.drives import Drives
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.robot_file import RobotConfig

_TARGET_CORRECTION = 0.8  # rad: a soft servo's saturation is further off than is safe to aim.
_TORQUE_CORRECTION = 0.5  # Of the drive's limit, so that the policy keeps the other half.
# Exploration has to stand out from sensor noise, and no more.
_TARGET_EXPLORATION, _TARGET_EXPLORATION_SHARE = 0.06, 0.1  # rad; of the drive's limit
_EXPLORATION_ACCELERATION, _TORQUE_EXPLORATION_SHARE = 4.0, 0.05  # rad/s^2; of the drive's limit


@dataclass(frozen=True)
class Limits:
    """A value a joint. Those on commands are in each drive's own unit."""

    lower: Array
    upper: Array
    velocity: Array
    command_range: tuple[Array, Array]
    command_rate: Array
    """The fastest change of a command, a second."""
    lead: Array
    """How far a servo's target may be from its joint."""
    correction: Array
    exploration: Array

    def clip(self, command: Array) -> Array:
        """Keeps a command within the drives' fixed range."""
        least, most = self.command_range
        return np.minimum(np.maximum(command, least), most)

    def beyond(self, q: Array) -> Array:
        """How far each joint is past its position limits: positive above, and negative below."""
        return q - np.clip(q, self.lower, self.upper)


def resolve_limits(
    config: RobotConfig, stated: list[JointLimits], drives: Drives, base: Base, inertia: Array
) -> Limits:
    """`stated` are the model's. `inertia` is each joint's, with the others free."""

    def limit(key: str, default: Array | float) -> Array:
        return per_joint(getattr(config.limits, key), config.joints, f"limits.{key}", default)

    low, high, speed = np.array(stated).T
    lower, upper = limit("lower", low), limit("upper", high)
    speed = per_joint(config.actuation.max_velocity, config.joints, "actuation.max_velocity", speed)
    if config.limits.workspace is not None and base.moves:
        raise InputError("limits.workspace needs a fixed base: a moving one is not located")
    if config.safety.max_force is not None and base.moves:
        raise InputError("safety.max_force needs a fixed base: feet are always in contact")
    _check_positions(config, lower, upper)
    # A leg's target steps far faster than its joint moves, and a gait was trained with that.
    slew = drives.choose(limit("velocity", np.inf if base.moves else speed), np.inf)
    saturation = drives.effort / drives.gain

    correction = drives.choose(
        np.minimum(saturation, _TARGET_CORRECTION), _TORQUE_CORRECTION * saturation
    )
    least, most = drives.choose(np.array([lower, upper]), drives.torque_range)
    return Limits(
        lower=lower,
        upper=upper,
        velocity=limit("velocity", speed),
        command_range=(least, most),
        command_rate=np.minimum(limit("rate_of_change", np.inf), slew),
        # Servos saturate by themselves, so a target is held back only where the file asks for it.
        lead=drives.choose(limit("effort", np.inf) / drives.gain, np.inf),
        correction=limit("correction", correction),
        exploration=limit("exploration", usual_exploration(drives, inertia)),
    )


def usual_exploration(drives: Drives, inertia: Array) -> Array:
    """Offsets to commands that just stand out from sensor noise."""
    saturation = drives.effort / drives.gain
    return drives.choose(
        np.minimum(_TARGET_EXPLORATION_SHARE * saturation, _TARGET_EXPLORATION),
        np.minimum(_TORQUE_EXPLORATION_SHARE * saturation, _EXPLORATION_ACCELERATION * inertia),
    )


def _check_positions(config: RobotConfig, lower: Array, upper: Array) -> None:
    for index, (joint, low, high) in enumerate(zip(config.joints, lower, upper, strict=True)):
        if not low < high:
            raise InputError(f"limits.lower is not below limits.upper for {joint}")
        if config.home is not None and not low <= (home := config.home[index]) <= high:
            hint = "; is it in degrees?" if abs(home) > 2 * np.pi else ""
            raise InputError(f"home: {home:g} is outside {low:g} to {high:g} for {joint}{hint}")
