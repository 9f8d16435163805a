"""Where a recording's sensors are at odds with each other."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot import sensor_checks
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.rotations import rotated
from sim2real_inverse.robot.state_estimator import state_estimator

_VELOCITY_WINDOW = 1.0  # s. Longer than a live one, since log times come in bursts.
_WINDOWS_AT_ONCE = 16  # They then fit the CPU's cache.
# A sensor that is false in more than this share of a recording is not believed in the rest.
_MOSTLY = 0.25
_ODOMETRY_TIME, _LEAST_MISS = 20.0, 0.02  # s that are compared with the legs; m/s


def false_velocity_rows(time: Array, q: Array, dq: Array, dt: float, hinges: Array) -> Array:
    """For each row and joint."""
    found, scale = np.zeros(q.shape, dtype=bool), sensor_checks.joint_scale(hinges)
    for rows, (times, angles, speeds) in _windows(round(_VELOCITY_WINDOW / dt), time, q, dq):
        false = sensor_checks.false_velocities(times, angles, speeds, scale)
        found[rows] = false.repeat(times.shape[1], axis=0)
    # Zeros throughout are false however slow the motion, but an encoder may flicker at rest.
    flicker = sensor_checks.JOINT_FLOOR / scale if dq.any() else 0.0
    is_silent = ~dq.any(axis=0) & (np.abs(q - q[:1]) > flicker).any(axis=0)
    return found | is_silent | (found.sum(axis=0) > _MOSTLY * len(found))


def false_orientation_rows(time: Array, imu: Array, dt: float, checks_gravity: bool) -> Array:
    """Raises if there are many. A row of `imu` is wxyz, gyro and acceleration."""
    found, length = np.zeros(len(time), dtype=bool), round(sensor_checks.ORIENTATION_WINDOW / dt)
    for rows, (times, windows) in _windows(length, time, imu):
        wxyz, gyro, acceleration = np.split(windows, [4, 7], axis=-1)
        wrong = sensor_checks.gyro_contradicts(times, wxyz, gyro)
        wrong |= checks_gravity & sensor_checks.accelerometer_contradicts(wxyz, acceleration)
        found[rows] = wrong.repeat(times.shape[1])
    if found.sum() > _MOSTLY * len(found):
        first = slice(found.argmax(), found.argmax() + length)
        times = time[first]
        raise InputError(sensor_checks.false_orientation(times, times, imu[first], checks_gravity))
    return found


def check_odometry(robot: Robot, recording: Recording) -> None:
    """Raises if the legs show its velocity to be in the world's frame, or in a turned one."""
    if not robot.base.ground.feet:
        return
    middle, half = len(recording) // 2, round(_ODOMETRY_TIME / robot.dt / 2)
    part = recording[max(0, middle - half) : middle + half]
    by_legs = state_estimator(robot, has_velocity=False).complete(part).qvel[:, :3]
    as_given = rotated(part.qpos[:, 3:7] * [1, -1, -1, -1], part.qvel[:, :3])
    legs, read, given = (own[:, 0] + 1j * own[:, 1] for own in (by_legs, part.qvel, as_given))
    # The odometry's north need not be the IMU's.
    turned = given * np.exp(1j * np.angle(np.vdot(given, legs)))
    size, miss, other_miss = (np.median(np.abs(own)) for own in (legs, read - legs, turned - legs))
    if miss > max(_LEAST_MISS, 0.5 * size, 1.5 * other_miss):
        raise InputError(
            "the legs contradict the odometry, whose twist seems not to be in the base's frame;"
            " leave out ros.odometry and log.linear_velocity, and the velocity is estimated"
        )


def _windows(length: int, *signals: Array) -> Iterator[tuple[slice, list[Array]]]:
    """Runs of rows, and each signal's part cut into windows. The last may be a short one."""
    start, total, length = 0, len(signals[0]), max(length, 1)
    while start < total:
        size = min(length, total - start)
        rows = slice(start, start + size * min(_WINDOWS_AT_ONCE, (total - start) // size))
        yield rows, [signal[rows].reshape(-1, size, *signal.shape[1:]) for signal in signals]
        start = rows.stop
