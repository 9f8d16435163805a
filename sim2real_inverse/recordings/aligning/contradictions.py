"""Where a recording's sensors are at odds with each other."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot import sensor_checks

_VELOCITY_WINDOW = 1.0  # s. Longer than a live one, since log times come in bursts.
_WINDOWS_AT_ONCE = 16  # They then fit the CPU's cache.
# A sensor that is false in more than this share of a recording is not believed in the rest.
_MOSTLY = 0.25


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


def _windows(length: int, *signals: Array) -> Iterator[tuple[slice, list[Array]]]:
    """Runs of rows, and each signal's part cut into windows. The last may be a short one."""
    start, total, length = 0, len(signals[0]), max(length, 1)
    while start < total:
        size = min(length, total - start)
        rows = slice(start, start + size * min(_WINDOWS_AT_ONCE, (total - start) // size))
        yield rows, [signal[rows].reshape(-1, size, *signal.shape[1:]) for signal in signals]
        start = rows.stop
