"""The deep part of the inverse model: the joint forces that the twin cannot express.

Its inputs are the state, the desired acceleration and a short history of velocities. Past commands
are left out on purpose: they give the next command away, and a network that leans on them
predicts well and controls badly.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array

HISTORY_SECONDS = (0.02, 0.06)  # s ago, to tell a reversal from a steady motion
# Gear ripple and cogging are periodic in a joint's angle, which plain layers learn slowly.
WAVES = 2.5 * np.arange(1, 11)
_STATE_INPUTS = 3 + len(HISTORY_SECONDS)
JOINT_INPUTS = _STATE_INPUTS + 2 * len(WAVES)

Weights = Mapping[str, Any]


def history_ticks(dt: float) -> list[int]:
    """`HISTORY_SECONDS`, in ticks."""
    return [max(1, round(seconds / dt)) for seconds in HISTORY_SECONDS]


def motion_features(q: Array, dq: Array, ddq: Array, past_dq: list[Array]) -> Array:
    """The raw inputs, shaped (joints, samples, features)."""
    return np.stack([q, dq, ddq, *(dq - past for past in past_dq)], axis=-1).swapaxes(0, 1)


def without_acceleration(features: Array) -> Array:
    """The same states, passed through at a steady speed."""
    return features * (np.arange(features.shape[-1]) < 2)


def encode(features: Array, mean: Array, scale: Array) -> tuple[Array, Array]:
    """The inputs of the per-joint branch and of the shared branch."""
    normal = ((features - mean) / scale).astype(np.float32)
    phases = (features[..., :1] * WAVES).astype(np.float32)
    own = np.concatenate([normal, np.sin(phases), np.cos(phases)], axis=-1)
    return own, normal[..., :2].swapaxes(0, 1).reshape(normal.shape[1], -1)


def layers(weights: Weights, own: Any, shared: Any, relu: Callable[[Any], Any]) -> Any:
    """The forward pass, for numpy arrays and torch tensors alike: (samples, joints)."""

    def branch(name: str, inputs: Any) -> Any:
        hidden = relu(inputs @ weights[f"{name}.w1"] + weights[f"{name}.b1"])
        deep = relu(hidden @ weights[f"{name}.w2"] + weights[f"{name}.b2"])
        direct = inputs @ weights[f"{name}.w0"] + hidden @ weights[f"{name}.w4"]
        return direct + deep @ weights[f"{name}.w3"] + weights[f"{name}.b3"]

    return (branch("own", own)[..., 0].T + branch("shared", shared)) * weights["output_scale"]


class ResidualNetwork:
    """Runs in numpy. The normaliser and the range of the training data travel in `weights`."""

    def __init__(self, weights: Weights) -> None:
        self.weights = dict(weights)

    def __call__(self, features: Array) -> Array:
        """Joint forces, (samples, joints), faded out where the motion is unlike the data."""
        force, share = self.unfaded(features)
        return force * share

    def unfaded(self, features: Array) -> tuple[Array, Array]:
        """The forces at the nearest motion within the data, and the share of them to trust."""
        weights, inside = self.weights, self._within_data(features)
        own, shared = encode(inside, weights["mean"], weights["scale"])
        force = layers(weights, own, shared, lambda values: np.maximum(values, 0))
        novelty = self._distance(features, inside)[:, None]
        return force, np.minimum(np.maximum(2.0 - novelty, 0.0), 1.0)

    def novelty(self, features: Array) -> Array:
        """How far each sample's state lies outside the training data, in standard deviations."""
        return self._distance(features, self._within_data(features))

    def _within_data(self, features: Array) -> Array:
        """Physics extrapolates better than a network does."""
        return np.minimum(np.maximum(features, self.weights["low"]), self.weights["high"])

    def _distance(self, features: Array, inside: Array) -> Array:
        return (np.abs(features - inside) / self.weights["scale"])[..., :2].max(axis=(0, 2))
