"""The student's network. A spatial softmax makes keypoints of a picture (Levine et al. 2016)."""

import math
from collections.abc import Sequence

import torch
from torch.nn import functional

from sim2real_inverse.tools.training.perceptron import WIDTHS, Weights, mean_action

# The channels, the side of the kernel, and the stride.
_LAYERS = (16, 4, 2), (16, 3, 1), (32, 4, 2), (32, 3, 1)
_KEYPOINTS = 16  # At each of two resolutions.
_REACH = 2  # Pixels, to the neighbours that a depth is compared with.
FEATURES = 4 * _KEYPOINTS


def first_weights(
    numbers: int, channels: Sequence[int], actions: int, generator: torch.Generator
) -> dict[str, torch.Tensor]:
    """For so many numbers, and pictures with these channels."""
    sizes = [numbers + FEATURES * len(channels), *WIDTHS, actions]
    shapes: dict[str, tuple[int, ...]] = {str(n): (sizes[n + 1], sizes[n]) for n in range(3)}
    for camera, inputs in enumerate(channels):
        for layer, (outputs, side, _) in enumerate(_LAYERS):
            shapes[f"_{camera}_{layer}"], inputs = (outputs, inputs, side, side), outputs
            if layer % 2:
                shapes[f"_{camera}_{layer}_keypoints"] = _KEYPOINTS, outputs, 1, 1
    weights: dict[str, torch.Tensor] = {}
    for name, shape in shapes.items():
        size = 0.1 if name == "2" else 1.0 if name.isdecimal() else 1.4
        drawn = torch.randn(shape, generator=generator) * size / math.sqrt(math.prod(shape[1:]))
        weights |= {f"weight{name}": drawn, f"bias{name}": torch.zeros(shape[0])}
    return weights


def features(weights: Weights, camera: int, pictures: torch.Tensor) -> torch.Tensor:
    """Of pictures with their channels first."""
    values = (pictures - weights[f"centre_{camera}"]) / weights[f"contrast_{camera}"]
    if f"relief_{camera}" in weights:
        values = torch.cat([values, _relief(values / weights[f"relief_{camera}"])], 1)
    found = []
    for layer, (_, _, stride) in enumerate(_LAYERS):
        values = functional.relu(_convolved(weights, f"_{camera}_{layer}", values, stride, 1))
        if layer % 2:
            maps = _convolved(weights, f"_{camera}_{layer}_keypoints", values, 1, 0)
            shares = maps.flatten(2).softmax(2).unflatten(2, maps.shape[2:])
            found += [
                shares.sum(2 + axis) @ torch.linspace(-3, 3, maps.shape[3 - axis])
                for axis in (0, 1)
            ]
    return torch.cat(found, dim=1)


def _relief(depths: torch.Tensor) -> torch.Tensor:
    """How far each pixel stands out. It is bounded, or a table's edge would drown an object."""
    (height, width), wide = depths.shape[2:], functional.pad(depths, [_REACH] * 4, "replicate")
    around = (
        wide[..., _REACH * row :, _REACH * column :][..., :height, :width]
        for row, column in ((0, 1), (1, 0), (1, 2), (2, 1))
    )
    return torch.stack([(own - depths).tanh() for own in around]).sum(0)


def action(weights: Weights, numbers: torch.Tensor, *pictures: torch.Tensor) -> torch.Tensor:
    """The whole network."""
    return mean_action(weights, numbers, *(features(weights, *own) for own in enumerate(pictures)))


def _convolved(
    weights: Weights, name: str, values: torch.Tensor, stride: int, padding: int
) -> torch.Tensor:
    return functional.conv2d(
        values, weights[f"weight{name}"], weights[f"bias{name}"], stride, padding
    )


def roughened(weights: Weights, camera: int, pictures: torch.Tensor) -> torch.Tensor:
    """With a little noise and blur, so that nothing rests on the renderer's last bits."""
    contrast = weights[f"contrast_{camera}"] * weights.get(f"relief_{camera}", 1.0)
    shares = torch.rand(2, len(pictures), 1, 1, 1)
    soft = functional.avg_pool2d(functional.pad(pictures, [1] * 4, "replicate"), 3, 1)
    # Drawn once for the batch, since drawing it takes as long as a layer does.
    noise = 0.08 * contrast * shares[1] * torch.randn(pictures.shape[1:])
    return pictures + 0.5 * shares[0] * (soft - pictures) + noise
