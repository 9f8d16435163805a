"""Quaternions on many rows at once. SciPy's would add 0.4 s to the start of every node."""

import math

import numpy as np

from sim2real_inverse.arrays import Array


def cross(first: Array, second: Array) -> Array:
    """Along the last axis, in a fifth of the time that NumPy's takes for a few rows."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    return first[..., ahead] * second[..., behind] - first[..., behind] * second[..., ahead]


def rotated(wxyz: Array, vectors: Array) -> Array:
    """From the frame that each quaternion describes to the world's."""
    unit = wxyz / np.linalg.norm(wxyz, axis=-1, keepdims=True)
    twice = 2 * cross(unit[..., 1:], vectors)
    return vectors + unit[..., :1] * twice + cross(unit[..., 1:], twice)


def up_axis(wxyz: Array) -> Array:
    """The world's, in the frame that each quaternion describes."""
    return rotated(wxyz * [1, -1, -1, -1], np.array([0.0, 0.0, 1.0]))


def tilt(wxyz: Array) -> float:
    """The angle between one frame's up axis and the vertical, rad."""
    return math.acos(max(1 - 2 * float(wxyz[1] ** 2 + wxyz[2] ** 2), -1.0))


def quaternion_of(turn: Array) -> Array:
    """The wxyz of a turn about an axis, by its length in rad."""
    angle = float(np.linalg.norm(turn))
    wxyz: Array = np.r_[math.cos(angle / 2), turn * np.sinc(angle / math.tau) / 2]
    return wxyz
