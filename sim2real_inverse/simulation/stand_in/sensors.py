"""What a stand-in robot reports of its true state."""

import copy
import math
from collections import deque
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.timing import lag_step
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.rotations import quaternion_of, rotated
from sim2real_inverse.robot.state_estimator import StateEstimator
from sim2real_inverse.simulation.stand_in.gap import Gap, Sensors

_DRIFT_TIME = 30.0  # s over which a gyro's bias wanders


class Measurement(NamedTuple):
    """In the model's layout. What a floating base does not measure is zero: its position, and
    with no odometry its linear velocity."""

    qpos: Array
    qvel: Array
    specific_force: Array | None = None
    """A floating base's accelerometer, in its own frame."""

    def estimated(self, estimator: StateEstimator, time: float, command: Array) -> "Measurement":
        """With what `estimator` adds, under the command that was last sent."""
        felt = None if self.specific_force is None else self.specific_force[None]
        rows = np.array([time]), self.qpos[None], self.qvel[None], command[None]
        return self._replace(qvel=estimator.complete(Recording(*rows, None, felt)).qvel[0])


def encoder_step(robot: Robot, sensors: Sensors) -> float:
    """The gap's, or else the usual one for such a robot, rad."""
    usual = robot.base.defaults.encoder_step
    return usual if sensors.position_step is None else sensors.position_step


class NoisySensors:
    def __init__(self, robot: Robot, sensors: Sensors, gravity: Array) -> None:
        self._robot, self._step, self._gravity = robot, encoder_step(robot, sensors), gravity
        usual = robot.base.defaults.velocity_noise
        self._noise = np.full(
            robot.model.nv, usual if sensors.velocity_noise is None else sensors.velocity_noise
        )
        self.zeros = robot.per_joint(sensors.zero_offset, "sensors.zero_offset")
        self._drift, self._shaking = sensors.gyro_drift, sensors.accelerometer_noise
        self._mount = quaternion_of(np.radians([*sensors.imu_tilt, 0.0]))
        self._to_imu = rotated(self._mount, np.eye(3))
        if robot.base.floats:
            self._noise[:6] = [sensors.odometry_noise] * 3 + [sensors.gyro_noise] * 3
        elif any(sensors.imu_tilt):
            raise InputError("sensors.imu_tilt needs a floating base")

    def reset(self, random: np.random.Generator) -> None:
        """Draws its noise from this generator from now on."""
        self._random, self._time = random, -math.inf
        self._imu_random = np.random.default_rng(copy.deepcopy(random).integers(2**63))
        self._bias = self._speed = self._acceleration = np.zeros(3)

    def __call__(self, time: float, qpos: Array, qvel: Array) -> Measurement:
        """From the true state, which it may change."""
        robot, q = self._robot, qpos[self._robot.qpos_index] + self.zeros
        qpos[robot.qpos_index] = np.rint(q / self._step) * self._step if self._step else q
        felt = self._accelerometer(time, qpos, qvel) if robot.base.floats else None
        qvel += self._noise * self._random.standard_normal(len(self._noise))
        if robot.base.floats:
            qvel[3:6] = self._to_imu @ qvel[3:6] + self._gyro_bias(time)
            mujoco.mju_mulQuat(qpos[3:7], qpos[3:7].copy(), self._mount)
        self._time = time
        robot.base.hide_unmeasured(qpos, qvel)
        return Measurement(qpos, qvel, felt)

    def _gyro_bias(self, time: float) -> Array:
        if self._drift:
            kept = math.exp(min(0.0, self._time - time) / _DRIFT_TIME)
            fresh = self._random.normal(0.0, self._drift * math.sqrt(1 - kept**2), 3)
            self._bias = kept * self._bias + fresh
        return self._bias

    def _accelerometer(self, time: float, qpos: Array, qvel: Array) -> Array:
        """The mean since the last reading."""
        flat, turning = np.empty(9), np.empty(3)
        mujoco.mju_quat2Mat(flat, qpos[3:7])
        mujoco.mju_cross(turning, qvel[3:6], self._robot.base.accelerometer_position)
        axes = flat.reshape(3, 3)
        before, self._speed = self._speed, qvel[:3] + axes @ turning
        if time > self._time:
            self._acceleration = (self._speed - before) / (time - self._time)
        felt: Array = self._to_imu @ ((self._acceleration - self._gravity) @ axes)
        return felt + self._imu_random.normal(0.0, self._shaking, 3)


class StateBus:
    """Readings on their way from the robot: filtered, sent now and then, lost and late."""

    def __init__(self, robot: Robot, gap: Gap, random: np.random.Generator) -> None:
        self._dofs, self._dropped, self._random = robot.dof_index, gap.sensors.dropped, random
        self._smoothing = lag_step(gap.sensors.velocity_filter, robot.dt)
        self._period = max(1, round(gap.drives.bus_period / robot.dt))
        self._line: deque[Measurement] = deque(maxlen=round(gap.sensors.delay / robot.dt) + 1)
        self._ticks = 0

    @staticmethod
    def is_needed(gap: Gap) -> bool:
        """Whether readings are anything but the newest."""
        own = gap.sensors
        return any((own.delay, own.velocity_filter, own.dropped, gap.drives.bus_period))

    def add(self, reading: Measurement) -> None:
        """Once a tick."""
        dq = reading.qvel[self._dofs]
        self._dq: Array = self._dq + self._smoothing * (dq - self._dq) if self._line else dq
        reading.qvel[self._dofs] = self._dq
        is_sent = self._ticks % self._period == 0 and self._random.random() >= self._dropped
        self._line.append(reading if is_sent or not self._line else self._line[-1])
        self._ticks += 1

    @property
    def arrived(self) -> Measurement:
        """A copy of the newest that has."""
        qpos, qvel, felt = self._line[0]
        return Measurement(qpos.copy(), qvel.copy(), felt)
