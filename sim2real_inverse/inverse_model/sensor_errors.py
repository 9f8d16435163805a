"""How a robot's sensors are wrong. No torque mends a policy that acts on a false pose."""

from dataclasses import dataclass, replace
from functools import cached_property

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.rotations import quaternion_of, rotated
from sim2real_inverse.robot.state_estimator import state_estimator

MOST_ANGLE = 0.25  # rad: any more is a mistake in the robot file, for `doctor` to find
LONGEST_LAG = 0.03  # s


@dataclass(frozen=True)
class SensorErrors:
    zero_offset: Array
    """What each encoder reads above the true angle, rad. A servo goes by its encoder."""
    imu_tilt: Array
    """How the IMU is turned about the base's x and y axes, rad."""
    velocity_lag: float = 0.0
    """Of the joints' velocities behind their positions, s."""

    @staticmethod
    def none(robot: Robot) -> "SensorErrors":
        """Those of sensors that are right."""
        return SensorErrors(np.zeros(robot.size), np.zeros(2))

    @property
    def angles(self) -> Array:
        """The offsets, and then the tilt."""
        return np.concatenate([self.zero_offset, self.imu_tilt])

    def with_angles(self, angles: Array) -> "SensorErrors":
        """The inverse of `angles`."""
        return replace(self, zero_offset=angles[:-2], imu_tilt=angles[-2:])

    def beyond(self, other: "SensorErrors") -> "SensorErrors":
        """What is left in readings that have been mended for `other`."""
        return self.with_angles(self.angles - other.angles)

    def mend(self, robot: Robot, motion: Recording) -> Recording:
        """What right sensors would have shown, and the commands for servos with right zeros."""
        if not self.angles.any():
            return motion
        qpos, qvel, felt = motion.qpos.copy(), motion.qvel.copy(), motion.specific_force
        qpos[:, robot.qpos_index] -= self.zero_offset
        if robot.base.floats:
            axes, undone = self._imu_turn
            qpos[:, 3:7], qvel[:, 3:6] = qpos[:, 3:7] @ undone, qvel[:, 3:6] @ axes
            felt = None if felt is None else felt @ axes
        command = motion.command - self.zero_offset * robot.drives.servos
        return replace(motion, qpos=qpos, qvel=qvel, command=command, specific_force=felt)

    @cached_property
    def _imu_turn(self) -> tuple[Array, Array]:
        """The matrices that take a row of the IMU's vectors, and its wxyz, to the base's."""
        mount, undone = quaternion_of(np.append(self.imu_tilt, 0.0)), np.empty((4, 4))
        for row, unit in zip(undone, np.eye(4), strict=True):
            mujoco.mju_mulQuat(row, unit, mount * [1, -1, -1, -1])
        return rotated(mount, np.eye(3)), undone


def recalibrated(robot: Robot, errors: SensorErrors, motion: Recording) -> Recording:
    """A whole recording, mended, with its velocity and ground estimated afresh."""
    if not errors.angles.any():
        return motion
    has_velocity = not robot.base.estimates_velocity or robot.config.log.linear_velocity is not None
    return state_estimator(robot, has_velocity).complete(errors.mend(robot, motion))
