"""Bounds on what a robot is sent: the robot file's, and where it has none, the model's."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.base import Base
from sim2real_inverse.robot.description.mjcf import Compiled
from sim2real_inverse.robot.drives import Drives
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.robot_file import RobotConfig

_TARGET_CORRECTION = 0.8  # rad: a soft servo's saturation is further off than is safe to aim.
_SPEED_CORRECTION, _WHEEL_CORRECTION = 0.5, 10.0  # rad/s: a wheel's loop is soft, an arm's stiff
_SPEED_EXPLORATION = 0.1  # rad/s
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
    """How far a target position or velocity may be from its joint's."""
    correction: Array
    exploration: Array

    def clip(self, command: Array) -> Array:
        """Keeps a command within the drives' fixed range."""
        least, most = self.command_range
        return np.minimum(np.maximum(command, least), most)

    def beyond(self, q: Array) -> Array:
        """How far each joint is past its position limits: positive above, and negative below."""
        return q - np.clip(q, self.lower, self.upper)


def resolve_limits(config: RobotConfig, compiled: Compiled, base: Base, inertia: Array) -> Limits:
    """`inertia` is each joint's, with the others free."""
    stated, drives = compiled.limits, compiled.drives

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
    slew = drives.choose(limit("velocity", np.inf if base.moves else speed), np.inf, np.inf)
    saturation, is_free = drives.effort / drives.gain, ~compiled.grippers

    correction = drives.choose(
        np.minimum(saturation, _TARGET_CORRECTION),
        _TORQUE_CORRECTION * saturation,
        np.minimum(saturation, _WHEEL_CORRECTION if base.moves else _SPEED_CORRECTION),
    )
    targets = np.array([lower, upper])
    if not clips_targets(config, base):
        # A servo pulls no harder than this, and a wilder target would only be a risk.
        targets = np.clip(
            targets + np.outer([-1, 1], np.minimum(saturation, np.pi)), *compiled.inputs
        )
    fastest = limit("velocity", np.inf if base.moves else speed)
    speeds = np.clip(compiled.inputs, -fastest, fastest)
    least, most = drives.choose(targets, drives.torque_range, speeds)
    return Limits(
        lower=lower,
        upper=upper,
        velocity=limit("velocity", speed),
        command_range=(least, most),
        command_rate=np.minimum(limit("rate_of_change", np.inf), slew),
        # Servos saturate by themselves, so a target is held back only where the file asks for it.
        lead=np.where(drives.take_torques, np.inf, limit("effort", np.inf) / drives.gain),
        # Any offset to a gripper's command would tighten or loosen its grasp.
        correction=limit("correction", correction) * is_free,
        # A biped needs all its balance, and its own strides show enough.
        exploration=limit("exploration", usual_exploration(drives, inertia) * (not base.balances))
        * is_free,
    )


def clips_targets(config: RobotConfig, base: Base) -> bool:
    """Training frameworks let a leg's target pass its joint's range, and a gait uses that."""
    own = config.limits
    if own.clip_targets is not None:
        return own.clip_targets
    is_gait = base.floats and config.policy is not None and config.policy.type == "network"
    return not is_gait or own.lower is not None or own.upper is not None


def usual_exploration(drives: Drives, inertia: Array) -> Array:
    """Offsets to commands that just stand out from sensor noise."""
    saturation = drives.effort / drives.gain
    return drives.choose(
        np.minimum(_TARGET_EXPLORATION_SHARE * saturation, _TARGET_EXPLORATION),
        np.minimum(_TORQUE_EXPLORATION_SHARE * saturation, _EXPLORATION_ACCELERATION * inertia),
        np.minimum(_TARGET_EXPLORATION_SHARE * saturation, _SPEED_EXPLORATION),
    )


def _check_positions(config: RobotConfig, lower: Array, upper: Array) -> None:
    for index, (joint, low, high) in enumerate(zip(config.joints, lower, upper, strict=True)):
        if not low < high:
            raise InputError(f"limits.lower is not below limits.upper for {joint}")
        if config.home is not None and not low <= (home := config.home[index]) <= high:
            hint = "; is it in degrees?" if abs(home) > 2 * np.pi else ""
            raise InputError(f"home: {home:g} is outside {low:g} to {high:g} for {joint}{hint}")
