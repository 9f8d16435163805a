"""Two plain inverses, which a model is blended with where they recover commands better than it.

One is linear in the motion of all joints. The other is the baseline: the position that comes next,
or the simulator's own torque.
"""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array


def linear_inputs(features: Array) -> Array:
    """From (samples, joints, features), with a column of ones."""
    return np.c_[features.reshape(len(features), -1), np.ones(len(features))]


@dataclass(frozen=True)
class Fallback:
    weights: Array
    """From `linear_inputs` to commands."""
    shares: Array
    """Of the linear inverse and of the baseline. The rest is the twin's and the network's."""
    whitening: Array
    """Takes the inputs of all motion that it was tried on to within the unit ball."""

    def __call__(self, features: Array, own: Array, baseline: Array) -> Array:
        """The blended commands. In new motion it fades, since only physics holds there."""
        inputs = linear_inputs(features)
        distance = np.linalg.norm(inputs @ self.whitening, axis=1, keepdims=True)
        change = self.shares[0] * (inputs @ self.weights - own) + self.shares[1] * (baseline - own)
        return own + np.clip(2.0 - distance, 0.0, 1.0) * change

    def check(self, joints: int, features: int) -> None:
        """Raises `ValueError` unless it fits."""
        size = joints * features + 1
        shapes = self.weights.shape, self.shares.shape, self.whitening.shape
        if shapes != ((size, joints), (2,), (size, size)):
            raise ValueError("the fallback does not fit the robot")
        if self.shares.min() < 0 or self.shares.sum() > 1.001:
            raise ValueError("the fallback's shares are out of range")
