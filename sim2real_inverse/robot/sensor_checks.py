"""Checking sensors against each other: live, in `doctor` and in recordings alike.

Each check takes a window of samples, a row each. Leading axes hold further windows.
"""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.rotations import rotated, up_axis

ORIENTATION_WINDOW = 1.0
"""Seconds over which a gait's accelerations cancel, and leave gravity."""
SAME_CLOCK = 1.0  # s. Stamps further apart than this are on different clocks, or absent.
NO_ORIENTATION = "gives no orientation: it is marked as absent, or is not a unit quaternion"

# How far a true rate's integral may be from the change that it describes:
_SHARE = 0.35  # of that change, for stamps that jitter;
_LAG = 0.04  # s, for a driver's filter;
JOINT_FLOOR, _TILT_FLOOR = 0.01, 0.1  # rad, for coarse encoders, and for a gyro's bias.
_RAD_PER_METRE = 10.0  # A slide's floor is then 1 mm.
# A wrong scale shows in a miss that has the motion's own shape,
_LIKENESS = 0.9  # as a correlation,
_CLEAR_MOTION = 5.0  # once that motion is so many floors,
_LEAST_ALIKE = 15  # over so many samples: fewer are alike by chance.
# A rate that swings too fast for that is false if it claims so many times the path travelled,
_PATH_FACTOR = 3.0
_JOINT_NOISE, _GYRO_NOISE = 0.5, 2.0  # plus this many rad/s of noise and vibration.
_STRICTER = 4.0  # Times, for a quick look.
# Nothing is known of the motion within a longer step, as when states were lost in a stall.
_LONGEST_STEP, _MOST_MEAN_STEPS = 0.1, 5.0  # s; times the mean
_SLOWEST_PACE = 0.2  # Of a simulator whose messages are timed by their arrival.
_LEAST_GRAVITY = 5.0  # m/s^2. An accelerometer that reads less has had gravity taken out.
_STEADY = 1.0  # m/s^2 of spread, below which the base is at rest.
_ONE_G = 9.81  # m/s^2
# How far the accelerometer may point from the vertical.
_AT_REST, _MOVING = math.radians(15), math.radians(35)
_NO_ROTATION = (0.0, 0.0, 0.0, 1.0)


def joint_scale(hinges: Array) -> Array:
    """What makes each joint's motion comparable with an angle."""
    return np.where(hinges, 1.0, _RAD_PER_METRE)


def false_velocities(
    time: Array, q: Array, dq: Array, scale: Array, is_stamped: bool = True
) -> Array:
    """For each joint, whether its velocity is at odds with the change of its position."""
    return _false_rates(time, q, dq, JOINT_FLOOR / scale, _JOINT_NOISE, is_stamped)


def velocities_agree(seconds: float, q: Array, dq: Array, scale: Array) -> bool:
    """A quick look at a few rows, which any velocity false enough for a runaway fails."""
    moved = q[-1] - q[0]
    miss = np.abs(moved - dq.sum(axis=0) * (seconds / len(dq)))
    allowed = JOINT_FLOOR / scale + 3 * _SHARE * np.abs(moved) + 2 * _LAG * np.abs(dq[-1] - dq[0])
    return bool((_STRICTER * miss < allowed).all())


def is_marked_absent(xyzw: Array, covariance: Array | float) -> Array:
    """Some drivers mark a good quaternion as absent, so it must also be the message's default."""
    return (covariance == -1) & (xyzw == _NO_ROTATION).all(axis=-1)


def has_orientation(imu: Array) -> Array:
    """For each row that begins with a quaternion, whether that is of about unit length."""
    return np.abs(np.linalg.norm(imu[..., :4], axis=-1) - 1) < 0.1


def gyro_contradicts(time: Array, wxyz: Array, gyro: Array, is_stamped: bool = True) -> Array:
    """Only tilt is compared, since many filters have no heading, or one that jumps."""
    up = up_axis(wxyz)
    false = _false_rates(time, up, np.cross(up, gyro), _TILT_FLOOR, _GYRO_NOISE, is_stamped)
    return np.asarray(false.any(axis=-1))


def accelerometer_contradicts(wxyz: Array, acceleration: Array) -> Array:
    """On average it reads upwards."""
    mean = rotated(wxyz, acceleration).mean(axis=-2)
    size = np.linalg.norm(mean, axis=-1)
    spread = np.linalg.norm(acceleration.std(axis=-2), axis=-1)
    allowed = np.where(spread < _STEADY, _AT_REST, _MOVING)
    # Only at rest can a reading in g be told from one that has had gravity taken out.
    is_in_g = np.maximum(np.abs(size - 1), spread) < _STEADY / _ONE_G
    return ((size > _LEAST_GRAVITY) | is_in_g) & (mean[..., 2] < size * np.cos(allowed))


def false_orientation(
    stamps: Array, arrivals: Array, imu: Array, checks_gravity: bool = True
) -> str:
    """What is wrong with one window, if anything. A row of `imu` is wxyz, gyro and acceleration."""
    if not (known := has_orientation(imu)).any():
        return f"the IMU {NO_ORIENTATION}"
    stamps, arrivals = stamps[known], arrivals[known]
    wxyz, gyro, acceleration = np.hsplit(imu[known], [4, 7])
    if checks_gravity and accelerometer_contradicts(wxyz, acceleration):
        return (
            "gravity points the wrong way: the IMU's acceleration and its orientation disagree;"
            " check that it has an orientation, its frame, and the order of its quaternion"
        )
    is_stamped = bool((np.diff(stamps) > 0).all())
    if gyro_contradicts(stamps if is_stamped else arrivals, wxyz, gyro, is_stamped):
        return (
            "the IMU's angular velocity and its orientation disagree; check that it has both, in"
            " one frame, and in rad/s"
        )
    return ""


def _false_rates(
    time: Array, values: Array, rates: Array, floor: Array | float, noise: float, is_stamped: bool
) -> Array:
    if values.shape[-2] < 3:
        return np.zeros(values.shape[:-2] + values.shape[-1:], dtype=bool)
    steps = np.diff(time)[..., None]
    moved = np.diff(values, axis=-2)
    claimed = (rates[..., 1:, :] + rates[..., :-1, :]) * (steps / 2)
    # A jump or a reset is no fault of the rate's, so the worst step is left out.
    misfit = np.abs(moved - claimed)
    longest = np.minimum(_LONGEST_STEP, _MOST_MEAN_STEPS * steps.mean(axis=-2, keepdims=True))
    counts = np.broadcast_to(steps < longest, moved.shape).copy()
    np.put_along_axis(counts, (misfit * counts).argmax(axis=-2, keepdims=True), False, axis=-2)
    moved, claimed = moved * counts, claimed * counts
    path = np.abs(moved).sum(axis=-2)
    claimed_path = (np.abs(rates[..., 1:, :]) * steps * counts).sum(axis=-2)
    if not is_stamped:
        pace = np.clip(path / (claimed_path + 1e-12), _SLOWEST_PACE, 1.0)
        claimed, claimed_path = claimed * pace[..., None, :], claimed_path * pace
    travel, integral = np.cumsum(moved, axis=-2), np.cumsum(claimed, axis=-2)
    size = np.maximum(np.ptp(travel, axis=-2), np.ptp(integral, axis=-2))
    # Positions that are read seldom and repeated come in stairs, one of which was just left out.
    stairs = 2 * np.abs(moved).max(axis=-2)
    allowed = floor + stairs + _SHARE * size + _LAG * np.ptp(rates, axis=-2)
    is_overstated = claimed_path > floor + _PATH_FACTOR * path + noise * steps.sum(axis=-2)
    is_clear = np.ptp(travel, axis=-2) > _CLEAR_MOTION * floor + stairs
    is_clear &= values.shape[-2] >= _LEAST_ALIKE
    is_scaled = is_clear & _is_scaled(travel, integral, rates[..., 1:, :])
    return (np.ptp(travel - integral, axis=-2) > allowed) | is_overstated | is_scaled


def _is_scaled(travel: Array, integral: Array, rates: Array) -> Array:
    """In fast motion, the room that is left for a lag would hide a factor of two or three."""

    def covariance(first: Array, second: Array) -> Array:
        return np.einsum("...ij,...ij->...j", first, second)

    travel, miss, rates = (
        part - part.mean(axis=-2, keepdims=True) for part in (travel, travel - integral, rates)
    )
    lag = np.clip(covariance(miss, rates) / (covariance(rates, rates) + 1e-12), -_LAG, _LAG)
    miss -= lag[..., None, :] * rates
    shared, motion = np.abs(covariance(miss, travel)), covariance(travel, travel)
    is_alike = shared > _LIKENESS * np.sqrt(motion * covariance(miss, miss))
    return is_alike & (shared > _SHARE * motion)
