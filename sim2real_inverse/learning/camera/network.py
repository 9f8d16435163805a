"""The translator's network, and its training: a fixed warp, and then a small U-Net."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch.nn import functional

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.pairs import Pairs
from sim2real_inverse.learning.onnx_export import export_onnx
from sim2real_inverse.vision.pictures import as_floats

_BATCH = 8
_RATE = 4e-3
# The weight of a pixel of the robot, and of one at an object, against one of the background.
_ROBOT, _OBJECT = 1.5, 10.0
_SMALL = 0.06  # m by which a small object stands out
_FINE, _MIDDLE, _COARSE = 16, 32, 32  # Channels at a half, a quarter and an eighth of the size.

Weights = Mapping[str, torch.Tensor]


def translated(weights: Weights, pictures: torch.Tensor) -> torch.Tensor:
    """Channels first. It only has to draw what differs from the simulator's usual picture."""

    def layer(name: str, values: torch.Tensor, stride: int = 1) -> torch.Tensor:
        kernel = weights[f"{name}_weight"]
        return functional.conv2d(
            values, kernel, weights[f"{name}_bias"], stride, kernel.shape[-1] // 2
        )

    def onto(fine: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        return (
            fine
            + functional.interpolate(coarse, scale_factor=2.0)[
                ..., : fine.shape[2], : fine.shape[3]
            ]
        )

    relu, (height, width) = functional.relu, pictures.shape[2:]
    both = (_depths if pictures.shape[1] == 1 else _colours)(weights, pictures)
    sources = weights["sources"].expand(pictures.shape[0], -1, -1, -1)
    warped = functional.grid_sample(both, sources, "bilinear", "border", False)
    fine = relu(
        layer(
            "in",
            functional.pixel_unshuffle(functional.pad(warped, (0, width % 2, 0, height % 2)), 2),
        )
    )
    middle = relu(layer("middle", relu(layer("down", fine, 2) + weights["place"])))
    coarse = relu(layer("coarse", relu(layer("deep", middle, 2))))
    fine = relu(layer("fine", onto(fine, layer("narrow", relu(layer("up", onto(middle, coarse)))))))
    change = functional.pixel_shuffle(layer("out", fine), 2)[..., :height, :width]
    return weights["wanted"] + weights["contrast"] * change


def _colours(weights: Weights, pictures: torch.Tensor) -> torch.Tensor:
    usual = weights["usual"]
    both = torch.cat([pictures - usual.mean((1, 2), True), pictures - usual], 1)
    return both / weights["contrast"]


def _depths(weights: Weights, pictures: torch.Tensor) -> torch.Tensor:
    """A hole or an edge is metres deep, and would drown an object of a few centimetres."""
    usual = weights["usual"]
    is_known = (pictures * usual > 0).float()
    nearer = is_known * (usual - pictures)
    both = torch.cat([nearer, (nearer / _SMALL).tanh()], 1)
    around, known = (functional.avg_pool2d(own, 3, 1, 1) for own in (both, is_known))
    nearer, stands_out = (both + (1 - is_known) * around / (known + 1e-3)).split(1, 1)
    return torch.cat([(usual - usual.mean() - nearer) / weights["contrast"], 2 * stands_out], 1)


def first_weights(
    real: Array, simulated: Array, sources: Array
) -> tuple[dict[str, torch.Tensor], list[torch.Tensor]]:
    """From some stored pictures of each kind. Also gives those that are to be learned."""
    height, width, channels = real.shape[1:]
    shapes = {
        "in": (_FINE, 8 * channels, 3, 3),
        "down": (_MIDDLE, _FINE, 3, 3),
        "middle": (_MIDDLE, _MIDDLE, 3, 3),
        "deep": (_COARSE, _MIDDLE, 3, 3),
        "coarse": (_MIDDLE, _COARSE, 3, 3),
        "up": (_MIDDLE, _MIDDLE, 3, 3),
        "narrow": (_FINE, _MIDDLE, 1, 1),
        "fine": (_FINE, _FINE, 3, 3),
        "out": (4 * channels, _FINE, 3, 3),
    }
    # Parallax differs from place to place, which a convolution cannot know.
    learned = {"place": torch.zeros(_MIDDLE, math.ceil(height / 4), math.ceil(width / 4))}
    for name, shape in shapes.items():
        kernel = (
            torch.randn(shape) * (0.1 if name == "out" else 1.2) / math.sqrt(math.prod(shape[1:]))
        )
        learned[f"{name}_weight"] = kernel.contiguous(memory_format=torch.channels_last)
        learned[f"{name}_bias"] = torch.zeros(shape[0])
    usual, wanted = (tensor_of(own[:300]).median(0).values for own in (real, simulated))
    # Of what moves, and not of the whole picture, whose depths may reach to the horizon.
    contrast = (tensor_of(simulated[:300]) - wanted).abs().flatten()[::7].sort().values
    fixed = {
        "usual": usual,
        "wanted": wanted,
        "sources": torch.tensor(sources, dtype=torch.float32)[None],
    }
    fixed["contrast"] = contrast[int(0.98 * len(contrast))].clamp(0.1, 0.3)
    return fixed | learned, [own.requires_grad_() for own in learned.values()]


def tensor_of(pictures: Array) -> torch.Tensor:
    """From stored pictures."""
    return torch.from_numpy(np.array(as_floats(pictures))).permute(0, 3, 1, 2)


def train_translator(pairs: Pairs, sources: Array, noise: float, steps: int, seed: int) -> Weights:
    """`noise` is the real camera's."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        weights, learned = first_weights(pairs.real, pairs.simulated, sources)
    random, is_colour = np.random.default_rng(seed), pairs.real.dtype == np.uint8
    noises = torch.from_numpy(
        random.standard_normal((64, *pairs.real.shape[1:]), np.float32)
    ).permute(0, 3, 1, 2)
    optimiser = torch.optim.Adam(learned, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, steps + 1, pct_start=0.08, cycle_momentum=False
    )
    for rows in random.integers(len(pairs.real), size=(steps, _BATCH)):
        real, simulated = tensor_of(pairs.real[rows]), tensor_of(pairs.simulated[rows])
        if is_colour:
            # An exposure and a white balance that wander, and the sensor's noise.
            gains = random.normal(1, 0.05, (_BATCH, 1, 1, 1)) + random.normal(
                0, 0.02, (_BATCH, 3, 1, 1)
            )
            levels = random.uniform(0, 1.5 * noise + 0.01, (_BATCH, 1, 1, 1))
            gain, level = (torch.from_numpy(own).float() for own in (gains, levels))
            real = (gain * real + level * noises[random.integers(64, size=_BATCH)]).clamp(0, 1)
        on_robot, on_objects = (
            torch.from_numpy(own[rows, None]).float() for own in (pairs.on_robot, pairs.on_objects)
        )
        weight = 1 + _ROBOT * on_robot + _OBJECT * functional.avg_pool2d(on_objects, 3, 1, 1).sqrt()
        errors = functional.smooth_l1_loss(
            translated(weights, real), simulated, reduction="none", beta=0.05 if is_colour else 0.01
        )
        optimiser.zero_grad()
        (weight * errors).mean().backward()
        torch.nn.utils.clip_grad_norm_(learned, 0.1)
        optimiser.step()
        schedule.step()
    return {name: own.detach().contiguous() for name, own in weights.items()}


def translator_onnx(weights: Weights) -> bytes:
    """From `picture` to `translated`."""
    inputs = {"picture": tuple(weights["usual"].shape)}
    return export_onnx(translated, weights, inputs, "translated", "sim2real_inverse")
