"""From the driver's signs, offsets and units to the model's, and back."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.ros import DriverJoint

UNITS = {"rad": 1.0, "deg": math.pi / 180, "rev": math.tau, "m": 1.0, "mm": 1e-3}
POSITION, VELOCITY, EFFORT = range(3)
Rows = int | slice | tuple[Array, Array]


class Calibration:
    """`scale` and `offset` have a row each for position, velocity and effort."""

    def __init__(self, config: RobotConfig) -> None:
        joints = [config.ros.joints.get(name, DriverJoint()) for name in config.joints]
        self.names = [own.name or name for own, name in zip(joints, config.joints, strict=True)]
        """The driver's, in the order of the robot's joints."""
        sign = np.array([joint.sign for joint in joints], dtype=float)
        unit = np.array([joint.scale or UNITS[joint.unit or config.ros.unit] for joint in joints])
        self.scale = np.array([sign * unit, sign * unit, sign])
        self.offset = np.array([[joint.offset for joint in joints], 0 * sign, 0 * sign])
        self._changes = bool((self.scale != 1).any() or self.offset.any())

    def to_model(self, values: Array, rows: Rows = slice(None)) -> Array:
        """`rows` says which of position, velocity and effort the values are."""
        return values * self.scale[rows] + self.offset[rows] if self._changes else values

    def to_driver(self, values: Array, rows: Rows = slice(None)) -> Array:
        """The inverse of `to_model`."""
        return (values - self.offset[rows]) / self.scale[rows] if self._changes else values
