"""What a robot's joints are mounted on: how it is measured, and the ground that it stands on."""

from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.mjcf import has_contacts
from sim2real_inverse.robot.frames import BaseFrame, FloatingFrame, LinkFrame, Placement
from sim2real_inverse.robot.ground import Ground, SoftFloor
from sim2real_inverse.robot.rotations import tilt
from sim2real_inverse.schema.robot_file import RobotConfig

NO_FEET = "ros.odometry is needed: the base floats, and has no feet on a floor"


@dataclass(frozen=True)
class Defaults:
    """The settings that differ between a mounted robot and one that walks."""

    max_stray: float  # rad
    max_oscillation: float  # rad/s
    oscillation_frequency: float  # Hz
    clearance: float  # m
    look_ahead: float  # s, for which motion is carried forward to check the clearance
    observer_time: float  # s
    ramp_time: float  # s
    encoder_step: float  # rad, of a stand-in
    velocity_noise: float  # rad/s, of a stand-in
    max_chatter: float  # Times that of the policy's own commands.


class Base:
    """A fixed base. The others are told by how they differ from it."""

    moves = False
    """Whether it has degrees of freedom, which only contacts can drive."""
    floats = False
    """Whether it has all six, and an IMU: `qpos[:7]` is its position and wxyz, and `qvel[:6]` its
    linear velocity in the world's frame and its angular velocity in its own."""
    defaults = Defaults(0.3, 0.5, 6.0, 0.03, 0.15, 0.02, 1.0, 0.0001, 0.01, 5.0)

    def __init__(self, config: RobotConfig, model: mujoco.MjModel, home: Array) -> None:
        """`home` is the whole `qpos` of the resting pose."""
        self.config, self._model, self._home = config, model, home
        self.body = int(model.jnt_bodyid[0])

    @property
    def estimates_velocity(self) -> bool:
        """Whether its linear velocity has to come from the legs."""
        return self.floats and self.config.ros.odometry is None

    @property
    def has_floor(self) -> bool:
        """Whether it stands on one, which its model computes contacts with."""
        return self.floats and has_contacts(self._model)

    @property
    def balances(self) -> bool:
        """Whether it stands on two feet or fewer, so that only its policy keeps it up."""
        return 0 < len(self.ground.soles) <= 2

    @cached_property
    def ground(self) -> Ground:
        """Under the policy's own simulator."""
        return self.ground_in(self._model)

    def ground_in(self, model: mujoco.MjModel) -> Ground:
        """Under a copy of the model with other masses, which sink in by another depth."""
        return Ground()

    def frame(self, site: str | None = None) -> BaseFrame:
        """Where a policy's base terms are measured: at a site, or at the base's origin."""
        return BaseFrame()

    def place(self, name: str | None, key: str = "policy.base_site") -> Placement:
        """A site or body of the robot's, or by default its own origin. `key` is what named it."""
        return Placement(self._model, self.body, name, key)

    @cached_property
    def centre(self) -> Array:
        """Of its mass, with that of the links that are fixed to it, in its frame."""
        model, data = self._model, mujoco.MjData(self._model)
        mujoco.mj_kinematics(model, data)
        masses = model.body_mass * (model.body_weldid == self.body)
        away = masses @ data.xipos / masses.sum() - data.xpos[self.body]
        centre: Array = away @ data.xmat[self.body].reshape(3, 3)
        return centre

    @property
    def _at_origin(self) -> Array:
        """`home`, for a floating base that is at the origin and is not turned."""
        return np.concatenate([[0, 0, 0, 1, 0, 0, 0], self._home[7:]])

    def tilt(self, qpos: Array) -> float:
        """The angle between its up axis and the vertical, rad."""
        return 0.0

    @cached_property
    def accelerometer_position(self) -> Array:
        """In its frame: at `ros.imu_site`, or where the model has one on it, or at its origin."""
        model = self._model
        if self.floats and (site := self.config.ros.imu_site):
            return self.place(site, "ros.imu_site").pose(self._at_origin)[0]
        sites = model.sensor_objid[model.sensor_type == int(mujoco.mjtSensor.mjSENS_ACCELEROMETER)]
        own = sites[model.site_bodyid[sites] == self.body]
        return model.site_pos[own[0]].copy() if len(own) else np.zeros(3)

    def check_sensors(self) -> None:
        """Raises unless the robot file's topics are enough to know its state."""

    def hide_unmeasured(self, qpos: Array, qvel: Array) -> None:
        """Zeroes what no sensor reports."""


class MovingBase(Base):
    """On joints of its own that are measured and not driven, as a planar hopper's is."""

    moves = True
    # A stride reverses a knee four times, passes within 2 cm of the trunk, and is too quick to be
    # carried forward. Contacts hide the torque that a motion took, so the observer has to be slow.
    defaults = Defaults(1.0, 4.0, 10.0, 0.01, 0.0, 4.0, 0.2, 0.0015, 0.1, 3.0)


class FloatingBase(MovingBase):
    """Free, with an IMU, and with odometry or else feet."""

    floats = True

    def ground_in(self, model: mujoco.MjModel) -> Ground:
        return SoftFloor(model, self.body, self._home) if self.has_floor else Ground()

    def frame(self, site: str | None = None) -> BaseFrame:
        place = self.place(site)
        if self._model.body_weldid[place.body] != self.body:
            return LinkFrame(place)
        return FloatingFrame(*place.pose(self._at_origin))

    def tilt(self, qpos: Array) -> float:
        return tilt(qpos[3:7])

    def check_sensors(self) -> None:
        if self.config.ros.imu_topic and self.estimates_velocity and not self.ground.feet:
            raise InputError(NO_FEET)

    def hide_unmeasured(self, qpos: Array, qvel: Array) -> None:
        qpos[:3] = 0.0
        qvel[:3] *= not self.estimates_velocity


def base_for(config: RobotConfig, model: mujoco.MjModel, home: Array) -> Base:
    """The kind of base that a compiled model has."""
    if model.jnt_type[0] == int(mujoco.mjtJoint.mjJNT_FREE):
        return FloatingBase(config, model, home)
    return (MovingBase if model.nv > len(config.joints) else Base)(config, model, home)
