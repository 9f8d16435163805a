"""What a stand-in robot reports of its true state."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.gap import Sensors

_DRIFT_TIME = 30.0  # s over which a gyro's bias wanders


class Measurement(NamedTuple):
    """In the model's layout. What a floating base does not measure is zero: its position, and
    with no odometry its linear velocity."""

    qpos: Array
    qvel: Array


def encoder_step(robot: Robot, sensors: Sensors) -> float:
    """The gap's, or else the usual one for such a robot, rad."""
    usual = robot.base.defaults.encoder_step
    return usual if sensors.position_step is None else sensors.position_step


class NoisySensors:
    def __init__(self, robot: Robot, sensors: Sensors) -> None:
        self._robot, self._step = robot, encoder_step(robot, sensors)
        usual = robot.base.defaults.velocity_noise
        self._noise = np.full(
            robot.model.nv, usual if sensors.velocity_noise is None else sensors.velocity_noise
        )
        self._drift = sensors.gyro_drift * robot.base.floats
        if robot.base.floats:
            self._noise[:6] = [sensors.odometry_noise] * 3 + [sensors.gyro_noise] * 3

    def reset(self, random: np.random.Generator) -> None:
        """Draws its noise from this generator from now on."""
        self._random, self._time = random, -math.inf
        self._bias = np.zeros(3)

    def __call__(self, data: mujoco.MjData) -> Measurement:
        robot, qpos = self._robot, data.qpos.copy()
        if self._step:
            qpos[robot.qpos_index] = np.rint(qpos[robot.qpos_index] / self._step) * self._step
        qvel = data.qvel + self._noise * self._random.standard_normal(len(self._noise))
        if self._drift:
            kept, self._time = math.exp(min(0.0, self._time - data.time) / _DRIFT_TIME), data.time
            fresh = self._random.normal(0.0, self._drift * math.sqrt(1 - kept**2), 3)
            self._bias = kept * self._bias + fresh
            qvel[3:6] += self._bias
        robot.base.hide_unmeasured(qpos, qvel)
        return Measurement(qpos, qvel)
