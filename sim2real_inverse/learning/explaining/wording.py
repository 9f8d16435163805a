"""The sentences for a robot's differences, and the sizes below which none is worth one."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.robot.model import Robot

LEAST_DELAY = 0.003  # s: more than a tick at 500 Hz
LEAST_STRENGTH = 0.07  # Of the nominal.
LEAST_MASS_SHARE = 0.01  # Of the robot's moving mass.
_LEAST_ANGLE = 0.02  # rad, of a sensor's error
_NAMED_JOINTS = 3  # Any more share one sentence.


def strengths(
    robot: Robot, change: Array, words: tuple[str, str] | None = None, is_brief: bool = False
) -> Iterator[str]:
    """For each joint's change, as a share. `words` are for more and for less."""
    words = words or ("too stiff" if robot.drives.mode.name == "position" else "too strong", "weak")
    for word, size in zip(words, (change, -change), strict=True):
        if (chosen := size > 0).sum() > _NAMED_JOINTS:
            is_counted = is_brief and not chosen.all()
            joints = (
                f"{chosen.sum()} of {robot.size} joints" if is_counted else names(robot, chosen)
            )
            yield f"{joints} are {span(np.rint(100 * size[chosen]), '.0f')}% {word}"
        else:
            yield from (
                f"{robot.joints[j]} is {size[j]:.0%} {word}" for j in np.flatnonzero(chosen)
            )


def mass(robot: Robot, body: int, added: float) -> str:
    """For so many kg."""
    word = "heavier" if added > 0 else "lighter"
    return f"The link {robot.body_name(body)} is {abs(added):.2g} kg {word}"


def more_or_less(robot: Robot, change: Array, unit: str, noun: str) -> Iterator[str]:
    """For each joint's change."""
    for word, size in (("more", change), ("less", -change)):
        if (chosen := size > 0).any():
            verb, amount = "have" if chosen.sum() > 1 else "has", span(size[chosen], ".2g")
            yield f"{names(robot, chosen)} {verb} {amount} {unit} {word} {noun}"


def sensor_errors(robot: Robot, errors: SensorErrors | None, period: float) -> Iterator[str]:
    """`period` is the time between the samples that they were found from."""
    if errors is None:
        return
    if len(wrong := np.flatnonzero(np.abs(errors.zero_offset) > _LEAST_ANGLE)):
        offsets = (f"{robot.joints[j]} {errors.zero_offset[j]:+.2f}" for j in wrong)
        yield f"Encoders read off their zeros, in rad: {', '.join(offsets)}"
    if (tilt := np.linalg.norm(errors.imu_tilt)) > _LEAST_ANGLE:
        yield f"The IMU is mounted {np.degrees(tilt):.1f} degrees askew"
    if errors.velocity_lag > max(LEAST_DELAY, period):
        yield f"Velocities trail positions by {1e3 * errors.velocity_lag:.0f} ms"


def names(robot: Robot, chosen: Array) -> str:
    """Of these joints, to begin a sentence with."""
    if chosen.all() and len(chosen) > 2:
        return f"All {len(chosen)} joints"
    *others, last = (robot.joints[joint] for joint in np.flatnonzero(chosen))
    return f"{', '.join(others)} and {last}" if others else last


def span(values: Array, form: str) -> str:
    """From the least to the greatest, or one where they round alike."""
    ends = (format(float(format(end, form)), "g") for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
