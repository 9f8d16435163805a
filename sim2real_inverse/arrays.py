"""The array type used throughout, and users' numbers as one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim2real_inverse.errors import InputError

Array = NDArray[Any]


def rms(values: Array) -> float:
    """The root of the mean square, over all elements."""
    return float(np.sqrt(np.mean(values**2)))


def numbers(given: Any, count: int | None, what: str) -> Array:
    """A new flat array of `count` floats, or of any number. `what` names it in an error."""
    try:
        values = np.array(given, dtype=float)
    except (TypeError, ValueError):
        values = np.empty((0, 0))
    if values.ndim != 1 or count not in (None, len(values)):
        raise InputError(f"{what} needs {count or 'a list of'} numbers, not {given!r:.80}")
    return values


def finite_numbers(given: Any, count: int | None, what: str) -> Array:
    """As `numbers`, with no NaN or infinity."""
    if not np.isfinite(values := numbers(given, count, what)).all():
        raise InputError(f"{what} has a value that is not finite")
    return values
