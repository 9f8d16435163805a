"""How long motion trails its commands, judged with no model."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.signal import fftconvolve

from sim2real_inverse.arrays import Array

_LONGEST = 0.5  # s: the longest lag that is looked for
_DEVIATIONS = 4.0  # Standard deviations above chance, for a lag to be named.
_SMOOTHING = 0.012  # s, to see past the noise of differentiated positions


def apparent_lag(stretches: Sequence[tuple[Array, Array]], dt: float, effort: bool) -> float | None:
    """From unbroken stretches of positions and commands. None where no motion follows them.

    A target's changes are matched with velocity, so a servo's own sluggishness counts too. A
    torque's are matched with jerk.
    """
    correlation, chance = _correlation(stretches, dt, effort)
    if not (active := correlation.any(axis=0)).any():
        return None
    mean = correlation[:, active].mean(axis=1)
    best, is_sure = int(mean.argmax()), mean.max() > _DEVIATIONS * chance / np.sqrt(active.sum())
    return best * dt if is_sure and best < len(mean) - 1 else None


def joints_driven(stretches: Sequence[tuple[Array, Array]], dt: float) -> tuple[Array, Array]:
    """Pairs columns of positions with the columns of unnamed torques that drive them."""
    joints, torques = (part.shape[1] for part in stretches[0])
    strength, columns = np.zeros((joints, torques)), np.arange(torques)
    for shift in range(joints):
        rows = (columns + shift) % joints
        paired = [(q[:, rows], command) for q, command in stretches]
        strength[rows, columns] = _correlation(paired, dt, effort=True)[0].max(axis=0)
    return linear_sum_assignment(strength, maximize=True)


def _correlation(
    stretches: Sequence[tuple[Array, Array]], dt: float, effort: bool
) -> tuple[Array, float]:
    """For each lag and column; and how large it would be by chance."""
    reach = max(1, min(round(_LONGEST / dt), max(len(q) for q, _ in stretches) // 4))
    width, order = max(1.0, _SMOOTHING / dt), 3 if effort else 1
    sums, samples = np.zeros((3, reach, stretches[0][0].shape[1])), 0
    for q, command in (stretch for stretch in stretches if len(stretch[0]) > 3 * reach + order):
        motion = _changes(q, order, width)
        # A third difference is centred one sample later than a first.
        cause = _changes(command, 1, width)[order // 2 :][: len(motion) - reach + 1]
        cause = cause - cause.mean(axis=0)
        sums[0] += fftconvolve(motion, cause[::-1], "valid", axes=0)
        sums[1] += fftconvolve(motion**2, np.ones_like(cause), "valid", axes=0)
        sums[2] += (cause**2).sum(axis=0)
        samples += len(cause)
    sizes = np.sqrt(np.abs(sums[1] * sums[2]))
    active = sizes.min(axis=0) > 1e-3 * sizes.max()
    return sums[0] / np.where(active, sizes, np.inf), np.sqrt(2 * width / max(samples, 1))


def _changes(values: Array, order: int, width: float) -> Array:
    change = np.diff(gaussian_filter1d(values, width, axis=0, mode="nearest"), order, axis=0)
    # One jump would outweigh all the rest.
    usual = 2 * np.quantile(np.abs(change), 0.9, axis=0)
    return np.where(usual > 0, np.clip(change, -usual, usual), change)
