"""Summing up episodes."""

import math

import numpy as np
from scipy.special import stdtrit


def worst_share(values: list[float]) -> float:
    """The mean of the largest 5%."""
    return float(np.mean(sorted(values)[-math.ceil(0.05 * len(values)) :]))


def paired_interval(own: list[float], other: list[float]) -> list[float]:
    """The 95% interval of the mean of `own - other`."""
    differences = np.subtract(own, other)
    spread = np.std(differences, ddof=1) / np.sqrt(len(differences))
    margin = stdtrit(len(differences) - 1, 0.975) * spread
    return [float(differences.mean() - margin), float(differences.mean() + margin)]
