"""The gap file: how a stand-in robot differs from the simulator."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim2real_inverse.errors import InputError
from sim2real_inverse.resources import config_folder
from sim2real_inverse.robot.fields import (
    NonNegative,
    NonNegativePerJoint,
    Number,
    PerJoint,
    Positive,
    PositivePerJoint,
    Vector,
)
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics
from sim2real_inverse.robot.yaml_file import Section, load_yaml


class Payload(Section):
    """A mass at a body's centre of mass."""

    body: str | None = None
    """Default: a moving base, or else the last link."""
    mass: Number = 0.0
    """kg."""
    center_shift: Vector = [0.0, 0.0, 0.0]
    """Moves the loaded body's centre of mass, m, in the body's frame."""
    dropped_at: Positive | None = None
    """Seconds of running after which the payload is gone."""


class Ripple(Section):
    """A torque of `amplitude * sin(frequency * q)`."""

    amplitude: PerJoint
    """Nm."""
    frequency: Number
    """1/rad."""


class Cord(Section):
    """An elastic cord: a torque of `-stiffness * max(0, arms . (q - home) + preload)`."""

    stiffness: dict[str, Number]
    """Nm/rad, for each joint that it pulls."""
    arms: dict[str, Number]
    """How much each joint stretches it."""
    preload: Number = 0.0
    """Its stretch at home, rad."""


class MotorNoise(Section):
    """Added to each command: `e' = correlation * e + sqrt(1 - correlation^2) * N(0, std^2)`."""

    std: NonNegativePerJoint
    """In command units."""
    correlation: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """From one draw to the next. At 1 the noise is a bias, drawn afresh each episode."""
    hold: NonNegative = 0.0
    """Seconds between draws, and at least a tick."""


class Sensors(Section):
    """What the measurements suffer."""

    position_step: NonNegative | None = None
    """Encoder step, rad. Default: 0.0001, or 0.0015 with a floating base."""
    velocity_noise: NonNegative | None = None
    """rad/s. Default: 0.01, or 0.1 with a floating base."""
    gyro_noise: NonNegative = 0.05
    """rad/s."""
    odometry_noise: NonNegative = 0.05
    """m/s."""


class Gap(Section):
    """An empty gap leaves only the sensors' noise."""

    format: Literal[1] = 1
    """The version of this file format."""
    payload: Payload = Payload()
    """A mass that the simulator lacks."""
    strength: PositivePerJoint = [1.0]
    """Multiplies torque commands, or a position servo's `kp`."""
    delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """From a command to the drive, s, rounded to ticks."""
    lag: NonNegative = 0.0
    """Time constant of a first-order lag on the command, s."""
    friction: NonNegativePerJoint = [0.0]
    """Dry friction added to the model's, Nm."""
    friction_scale: NonNegativePerJoint = [1.0]
    """Multiplies the model's dry friction."""
    damping_scale: NonNegativePerJoint = [1.0]
    """Multiplies the model's joint damping."""
    armature_scale: NonNegativePerJoint = [1.0]
    """Multiplies the model's armature."""
    gravity_scale: NonNegative = 1.0
    """Multiplies gravity."""
    gravity_tilt: Number = 0.0
    """Turns gravity about the world's x axis, degrees."""
    ripple: Ripple | None = None
    """A torque periodic in the joint's angle."""
    drag: NonNegativePerJoint = [0.0]
    """A torque of `-drag * dq * |dq|`."""
    cord: Cord | None = None
    """An elastic cord."""
    motor_noise: MotorNoise | None = None
    """Noise on the commands."""
    sensors: Sensors = Sensors()
    """What the measurements suffer."""

    def physics(self, robot: Robot, loaded: bool = True) -> Physics:
        """The part of the gap that a MuJoCo model can hold."""
        payload = self.payload if loaded else Payload(body=self.payload.body)
        bodies = robot.payload_bodies[-1:] or [robot.model.nbody - 1]
        if payload.body is not None:
            bodies = [robot.body_id(payload.body)]
        mass = robot.model.body_mass[bodies[0]] + payload.mass
        if payload.mass and mass <= 0:
            raise InputError(f"payload.mass {payload.mass:g} leaves the body with no mass")
        source = Physics.of_source(robot, bodies if mass > 0 else [])
        cos, sin = np.cos(np.radians(self.gravity_tilt)), np.sin(np.radians(self.gravity_tilt))
        turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        return replace(
            source,
            delay=self.delay,
            lag=self.lag,
            strength=robot.per_joint(self.strength, "strength"),
            friction=source.friction * robot.per_joint(self.friction_scale, "friction_scale")
            + robot.per_joint(self.friction, "friction"),
            damping=source.damping * robot.per_joint(self.damping_scale, "damping_scale"),
            armature=source.armature * robot.per_joint(self.armature_scale, "armature_scale"),
            gravity=self.gravity_scale * turn @ source.gravity,
            added_mass=source.added_mass + payload.mass,
            added_moment=source.added_moment + mass * np.array(payload.center_shift),
        )


def shipped_gaps() -> dict[str, Path]:
    folder = config_folder() / "gaps"
    return {f"{p.parent.name}/{p.stem}": p for p in sorted(folder.glob("*/*.yaml"))}


def find_gap(name: str | Path) -> Path:
    """A file, or the name of a shipped gap such as `arm/moderate`."""
    shipped = shipped_gaps()
    if Path(name).is_file():
        return Path(name).resolve()
    if str(name) in shipped:
        return shipped[str(name)]
    raise InputError(f"no gap file at {name}; give a file, or one of: {', '.join(shipped)}")


def load_gap(name: str | Path | None) -> Gap:
    return load_yaml(find_gap(name), Gap, "gap file") if name else Gap()
