"""The array type used throughout."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))
