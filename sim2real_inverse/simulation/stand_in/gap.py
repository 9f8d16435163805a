"""The gap file: how a stand-in robot differs from the simulator."""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Literal

import mujoco
import numpy as np
from pydantic import Field, model_validator

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.twin import Twin, masses_changed
from sim2real_inverse.resources import config_folder
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import (
    NonNegative,
    NonNegativePerJoint,
    Number,
    PerJoint,
    Positive,
    PositivePerJoint,
    Vector,
)
from sim2real_inverse.schema.yaml_file import Section, load_yaml
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap
from sim2real_inverse.simulation.stand_in.drive_gap import DriveGap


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


class Floor(Section):
    """What a floating base stands on. Steps lie across the x axis, and a slope rises along it."""

    friction: Positive | None = None
    """Default: the model's."""
    softness: Positive | None = None
    """The contacts' time constant, s. Default: the model's, which is usually 0.02."""
    step: Annotated[NonNegative, Field(le=0.2)] = 0.0
    """Every other strip of the floor is raised by this, m."""
    step_length: Annotated[Number, Field(ge=0.3, le=10)] = 1.0
    """The length of a strip, m."""
    step_friction: Positive | None = None
    """The friction of the raised strips. Default: `friction`."""
    stairs: bool = False
    """Each strip is a `step` above the one before, and none is lowered again."""
    slope: Annotated[Number, Field(ge=-45, le=45)] = 0.0
    """Degrees."""
    roughness: Annotated[NonNegative, Field(le=0.2)] = 0.0
    """The greatest height of random bumps, 0.2 m apart, m."""

    @model_validator(mode="after")
    def _check_steps(self) -> "Floor":
        if (self.step_friction or self.stairs) and not self.step:
            raise ValueError("step_friction and stairs need a step")
        if self.step and self.roughness:
            raise ValueError("give a step or a roughness, not both")
        return self


class Push(Section):
    """Level shoves on a floating base, from random directions."""

    force: NonNegative
    """N."""
    duration: Positive = 0.1
    """Seconds."""
    interval: Positive = 4.0
    """Seconds from one to the next. The first comes after half of that."""


class Tether(Section):
    """Ropes that hold a floating base."""

    share: Annotated[Number, Field(ge=0, le=1)] = 1.0
    """Of its weight. With all of it, the base hangs level, with its feet off the floor."""


class Wall(Section):
    """A plane that the centre of each chain's last link cannot pass."""

    point: Vector
    """Any on it, m, in the world's frame."""
    normal: Vector
    """Towards the free side."""
    stiffness: Annotated[Positive, Field(le=1e5)] = 1e4
    """N/m."""

    @model_validator(mode="after")
    def _check_normal(self) -> "Wall":
        if not any(self.normal):
            raise ValueError("normal cannot be zero")
        return self


class Tracker(Section):
    """What reports the robot file's `objects`."""

    rate: Positive = 30.0
    """Sightings a second."""
    delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """From a sighting's stamp to its arrival, s."""
    noise: NonNegative = 0.0005
    """Of a position, m, or of a hinge, rad."""
    turn_noise: NonNegative = 0.005
    """Of an orientation, rad."""


class Sensors(Section):
    """What the measurements suffer."""

    position_step: NonNegative | None = None
    """Encoder step, rad. Default: 0.0001, or 0.0015 with a floating base."""
    velocity_noise: NonNegative | None = None
    """rad/s. Default: 0.01, or 0.1 with a floating base."""
    gyro_noise: NonNegative = 0.05
    """rad/s."""
    gyro_drift: NonNegative = 0.0
    """The standard deviation of a bias that wanders over 30 s, rad/s."""
    odometry_noise: NonNegative = 0.05
    """m/s."""
    accelerometer_noise: NonNegative = 0.2
    """m/s^2."""
    zero_offset: PerJoint = [0.0]
    """What each encoder reads above the true angle, rad. A servo goes by its encoder."""
    imu_tilt: Annotated[list[Number], Field(min_length=2, max_length=2)] = [0.0, 0.0]
    """How the IMU is turned about the base's x and y axes, degrees."""
    delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """From a reading to its stamp, s, rounded to ticks."""
    velocity_filter: NonNegative = 0.0
    """Time constant of a first-order filter on the joints' velocities, s."""
    dropped: Annotated[NonNegative, Field(lt=1)] = 0.0
    """The share of readings that are lost. The last one is repeated in their place."""
    tracker: Tracker = Tracker()
    """What reports the objects."""


class Gap(Section):
    """An empty gap leaves only the sensors' noise."""

    format: Literal[1] = 1
    """The version of this file format."""
    payload: Payload = Payload()
    """A mass that the simulator lacks."""
    mass_scale: dict[str, Positive] | Positive = 1.0
    """Multiplies the mass and inertia of every moving body, or of those named."""
    center_shift: dict[str, Vector] = {}
    """Moves the centres of mass of the bodies named, m, each in its own frame."""
    strength: PositivePerJoint = [1.0]
    """Multiplies torque commands, or a position servo's `kp`."""
    delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """From a command to the drive, s, rounded to ticks."""
    jitter: Annotated[NonNegative, Field(le=1)] = 0.0
    """The delay is redrawn every 20 ms, evenly within this of `delay`, s."""
    lag: NonNegative = 0.0
    """Time constant of a first-order lag on the command, s."""
    friction: NonNegativePerJoint = [0.0]
    """Dry friction added to the model's, Nm."""
    friction_scale: NonNegativePerJoint = [1.0]
    """Multiplies the model's dry friction."""
    damping: NonNegativePerJoint = [0.0]
    """Joint damping added to the model's, Nm s/rad."""
    damping_scale: NonNegativePerJoint = [1.0]
    """Multiplies the model's joint damping."""
    armature: NonNegativePerJoint = [0.0]
    """Armature added to the model's, kg m^2."""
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
    drives: DriveGap = DriveGap()
    """Motors, gearboxes and their bus."""
    obstacles: list[Wall] = []
    """What an arm can run into."""
    floor: Floor = Floor()
    """What a floating base stands on."""
    push: Push | None = None
    """Shoves on a floating base."""
    tether: Tether | None = None
    """What a floating base hangs from."""
    sensors: Sensors = Sensors()
    """What the measurements suffer."""
    cameras: dict[str, CameraGap] = {}
    """By their names in the robot file."""

    def digest(self) -> str:
        """Tells one gap from another, for those who control or learn and must not see it."""
        values = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return f"sha256:{hashlib.sha256(values.encode()).hexdigest()[:16]}"

    def build(self, robot: Robot, scene: Robot, loaded: bool = True) -> mujoco.MjModel:
        """The model of `scene`, which is the robot or that with scenery, under this gap."""
        model = self.twin(robot, loaded).build(scene)
        if isinstance(self.mass_scale, dict):
            scales = {robot.body_id(name): scale for name, scale in self.mass_scale.items()}
        else:
            scales = dict.fromkeys(np.flatnonzero(robot.model.body_weldid), self.mass_scale)
        for body, scale in scales.items():
            model.body_mass[body] += (scale - 1) * robot.model.body_mass[body]
            model.body_inertia[body] *= scale
        shifted = [robot.body_id(name) for name in self.center_shift]
        model.body_ipos[shifted] += np.reshape(list(self.center_shift.values()), (-1, 3))
        if model.body_mass.min() < 0:
            raise InputError("payload.mass and mass_scale leave a body with no mass")
        masses_changed(model, shifted)
        return model

    def twin(self, robot: Robot, loaded: bool = True) -> Twin:
        """The part of the gap that a twin can hold."""
        payload = self.payload if loaded else Payload(body=self.payload.body)
        bodies = robot.payload_bodies[-1:] or [robot.model.nbody - 1]
        if payload.body is not None:
            bodies = [robot.body_id(payload.body)]
        mass = robot.model.body_mass[bodies[0]] + payload.mass
        if payload.mass and mass <= 0:
            raise InputError(f"payload.mass {payload.mass:g} leaves the body with no mass")
        source = Twin.of_source(robot, bodies if mass > 0 else [])
        cos, sin = np.cos(np.radians(self.gravity_tilt)), np.sin(np.radians(self.gravity_tilt))
        turn = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])

        def changed(key: str) -> Array:
            scale = robot.per_joint(getattr(self, f"{key}_scale"), f"{key}_scale")
            return getattr(source, key) * scale + robot.per_joint(getattr(self, key), key)

        return source.changed(
            delay=self.delay,
            lag=self.lag,
            strength=robot.per_joint(self.strength, "strength"),
            friction=changed("friction"),
            damping=changed("damping"),
            armature=changed("armature"),
            gravity=self.gravity_scale * turn @ source.gravity,
            added_mass=source.added_mass + payload.mass,
            added_moment=source.added_moment + mass * np.array(payload.center_shift),
        )


def shipped_gaps() -> dict[str, Path]:
    """Their files, by name."""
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
    """A file, a shipped gap, or with None the empty one."""
    return load_yaml(find_gap(name), Gap, "gap file") if name else Gap()
