"""The residual network as ONNX, with its normaliser and its fade."""

import json
from collections.abc import Mapping

import torch

from sim2real_inverse.inverse_model.residual_network import (
    HISTORY_SECONDS,
    WAVES,
    ResidualNetwork,
    layers,
)
from sim2real_inverse.learning.onnx_export import export_onnx

_FEATURES = ["q", "dq", "ddq", *(f"dq - dq {seconds:g} s ago" for seconds in HISTORY_SECONDS)]


def network_onnx(network: ResidualNetwork, joints: list[str]) -> bytes:
    """From `motion` (samples, joints, features) to `force` (samples, joints)."""
    return export_onnx(
        _force,
        network.weights | {"waves": WAVES},
        {"motion": (len(joints), len(_FEATURES))},
        "force",
        "sim2real_inverse",
        {"joints": json.dumps(joints), "features": json.dumps(_FEATURES)},
    )


def _force(weights: Mapping[str, torch.Tensor], motion: torch.Tensor) -> torch.Tensor:
    """What `ResidualNetwork` computes in numpy."""
    features = motion.swapaxes(0, 1)
    inside = features.clamp(weights["low"], weights["high"])
    normal = (inside - weights["mean"]) / weights["scale"]
    phases = inside[..., :1] * weights["waves"]
    own = torch.cat([normal, phases.sin(), phases.cos()], dim=-1)
    force = layers(weights, own, normal[..., :2].swapaxes(0, 1).flatten(1), torch.relu)
    novelty = ((features - inside).abs() / weights["scale"])[..., :2].amax(dim=(0, 2))
    return force * (2.0 - novelty[:, None]).clamp(0.0, 1.0)
