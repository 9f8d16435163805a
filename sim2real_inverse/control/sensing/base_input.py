"""The base's state at each tick: a floating one's, from its IMU and from odometry or its legs."""

from collections.abc import Sequence

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, model_state
from sim2real_inverse.robot.sensor_checks import (
    NO_ORIENTATION,
    ORIENTATION_WINDOW,
    SAME_CLOCK,
    false_orientation,
    has_orientation,
)
from sim2real_inverse.robot.state_estimator import state_estimator

_MOST_SAMPLES = 2000  # A second's worth, from the fastest IMUs.
_CHECK_PERIOD = 0.1  # s, in which a robot that topples tilts by a few degrees
_IMPOSSIBLE = 1e3  # In any of a sensor's units.


class Sensor:
    """The last second of one sensor's samples."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._is_fresh, self._heard = False, -np.inf
        self.recent = np.empty((0, 0))
        """A row a sample: its stamp or else its arrival, its stamp, its arrival and its values."""

    def add(self, samples: Array) -> None:
        """A row a sample: its stamp or zero, its arrival, and its values."""
        rows = samples[np.abs(samples[:, 2:]).max(axis=1) < _IMPOSSIBLE]
        if len(rows):
            rows = np.column_stack([np.where(rows[:, 0], rows[:, 0], rows[:, 1]), rows])
            recent = np.vstack([self.recent, rows]) if len(self.recent) else rows
            reset = np.flatnonzero(np.diff(recent[:, 0]) < 0).max(initial=-1) + 1
            recent = recent[reset:][-_MOST_SAMPLES:]
            self.recent = recent[recent[:, 0] >= recent[-1, 0] - ORIENTATION_WINDOW]
            self._is_fresh = True

    def at(self, stamps: Array, now: float, timeout: float) -> Array:
        """The latest sample at each of the joint states' stamps."""
        self._heard, self._is_fresh = now if self._is_fresh else self._heard, False
        if not abs(now - self._heard) <= timeout:
            raise InputError(f"no usable messages on {self.name}")
        own, values = self.recent[:, 0], self.recent[:, 3:]
        if abs(own[-1] - stamps[-1]) > SAME_CLOCK:
            return np.repeat(values[-1:], len(stamps), axis=0)
        return values[np.maximum(0, own.searchsorted(stamps) - 1)]


class BaseInput:
    """For a fixed base, which has nothing to measure."""

    sensors: Sequence[Sensor] = ()

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def reset(self) -> None:
        """The robot has been placed somewhere else."""

    def at(self, ticks: Ticks, errors: SensorErrors) -> tuple[Array | None, Recording]:
        """Rows of the base's measurements, and the whole robot's motion, mended for `errors`."""
        state = model_state(self._robot, ticks.q, ticks.dq, None)
        return None, errors.mend(self._robot, Recording(ticks.time, *state, ticks.command))

    def contradiction(self, now: float, is_driven: bool) -> str:
        """What the base's sensors say against each other, once `at` has succeeded."""
        return ""


class ImuInput(BaseInput):
    """`sensors` are the IMU (wxyz, gyro and accelerometer), and then any odometry."""

    def __init__(self, robot: Robot, imu: str, odometry: str) -> None:
        super().__init__(robot)
        self._names = [imu] if robot.base.estimates_velocity else [imu, odometry]
        self._mount = imu_mount(robot)
        self.reset()

    def reset(self) -> None:
        self.sensors = [Sensor(name) for name in self._names]
        self._estimator = state_estimator(self._robot)
        self._checked, self._contradiction = -np.inf, ""

    def at(self, ticks: Ticks, errors: SensorErrors) -> tuple[Array | None, Recording]:
        robot, now = self._robot, float(ticks.time[-1])
        stamps = ticks.time - ticks.clock_offset[-1] + robot.dt / 2
        imu, *odometry = (s.at(stamps, now, robot.config.safety.timeout) for s in self.sensors)
        rows = np.hstack([imu[:, :7], *(odometry or [np.zeros((len(ticks), 3))]), imu[:, 7:]])
        if not has_orientation(imu).all():
            raise InputError(f"{self.sensors[0].name} {NO_ORIENTATION}")
        rows = self._mount.to_base(ticks.q, ticks.dq, rows)
        state = model_state(robot, ticks.q, ticks.dq, rows)
        motion = Recording(ticks.time, *state, ticks.command, specific_force=rows[:, 10:])
        return rows, self._estimator.complete(errors.mend(robot, motion))

    def contradiction(self, now: float, is_driven: bool) -> str:
        if not 0 <= now - self._checked < _CHECK_PERIOD:
            recent, safety = self.sensors[0].recent, self._robot.config.safety
            self._checked = now
            # A gait's accelerations cancel only over a whole window.
            is_steady = not is_driven or float(np.ptp(recent[:, 0])) > 0.9 * ORIENTATION_WINDOW
            self._contradiction = false_orientation(
                recent[:, 1], recent[:, 2], recent[:, 3:], safety.check_gravity and is_steady
            )
        return self._contradiction


def base_input(robot: Robot, imu: str, odometry: str) -> BaseInput:
    """`imu` and `odometry` name the sensors in messages to the user."""
    return ImuInput(robot, imu, odometry) if robot.base.floats else BaseInput(robot)
