"""How long motion trails its commands, judged with no model."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve

from sim2real_inverse.arrays import Array

_LONGEST = 0.5
_LEAST_CORRELATION = 0.15
_SMOOTHING = 0.004


def apparent_lag(q: Array, command: Array, dt: float, effort: bool) -> float | None:
    """None where nothing in the motion follows the commands.

    A target's changes are matched with velocity, so a servo's own sluggishness counts too. A
    torque's are matched with jerk.
    """
    reach = min(round(_LONGEST / dt), len(q) // 4)
    if reach < 3:
        return None
    order = 3 if effort else 1
    changes = []
    for values, times in ((q, order), (command, 1)):
        smooth = gaussian_filter1d(values, max(1.0, _SMOOTHING / dt), axis=0, mode="nearest")
        changes.append(np.diff(smooth, times, axis=0))
    # A third difference is centred one sample later than a first, and is two samples shorter.
    motion, cause = changes[0], changes[1][order // 2 :][: len(changes[0])]
    motion, cause = motion - motion.mean(axis=0), cause - cause.mean(axis=0)
    sizes = np.linalg.norm(motion, axis=0) * np.linalg.norm(cause, axis=0)
    if not (active := sizes > 1e-3 * sizes.max()).any():
        return None
    products = fftconvolve(motion[:, active], cause[::-1, active], axes=0)
    correlation = (products[len(cause) - 1 :][:reach] / sizes[active]).mean(axis=1)
    best = int(correlation.argmax())
    return best * dt if correlation[best] > _LEAST_CORRELATION and best < reach - 1 else None
