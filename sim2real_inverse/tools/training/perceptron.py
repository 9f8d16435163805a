"""The actor, from its weights under the names that stored files have."""

from collections.abc import Mapping

import torch

WIDTHS = 256, 128  # Units in the two hidden layers: small enough to train on a CPU.
LEAST_SPREAD = 0.2  # Of an input, so that one which hardly varies at first is not blown up.
PRODUCER = "sim2real_inverse train-policy"

Weights = Mapping[str, torch.Tensor]


def mean_action(weights: Weights, seen: torch.Tensor, *features: torch.Tensor) -> torch.Tensor:
    """`features` go in beside the normalised observation."""
    values = (seen - weights["mean"]) / weights["spread"]
    values = torch.cat([values, *features], dim=1) if features else values
    for number in range(3):
        values = torch.nn.functional.elu(values) if number else values
        values = torch.nn.functional.linear(
            values, weights[f"weight{number}"], weights[f"bias{number}"]
        )
    return values


def stored_weights(file: bytes) -> dict[str, torch.Tensor] | None:
    """Those of an ONNX file, if `train-policy` wrote it."""
    import onnx

    model = onnx.load_model_from_string(file)
    if model.producer_name != PRODUCER:
        return None
    return {
        own.name: torch.tensor(onnx.numpy_helper.to_array(own)) for own in model.graph.initializer
    }
