"""Training the prior's network on examples."""

from collections.abc import Callable

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.prior_network import MOST_WINDOWS, encode, head, normalised
from sim2real_inverse.tools.pretraining.examples import Examples

# Layers' widths: small, since the planner runs them.
_JOINT, _EACH, _WHOLE, _CODE = 64, 8, 128, 160
_BATCH = 48  # Robots a step.
# The peak learning rate, the weight decay, and the share of inputs dropped.
_RATE, _DECAY, _DROPPED = 3e-3, 0.2, 0.15
# Loss is taken after this many windows. An estimate has to be useful early.
_PREFIXES = (1, 2, 3, 5, 8, 12, 17, MOST_WINDOWS)
_FIXED = 1e-9  # The spread of a value that does not vary.


def fit_prior(
    examples: Examples, importance: Array, epochs: int, seed: int, advance: Callable[[float], None]
) -> dict[str, Array]:
    """`importance` weighs the values. The examples' inputs are normalised in place."""
    random = np.random.default_rng(seed)
    scales = _scales(examples)
    for name, inputs in (("own", examples.own), ("shared", examples.shared)):
        for part in np.array_split(inputs, 1 + len(inputs) // 500):
            part[:] = normalised(scales, name, part)
    targets = (examples.values - scales["value.mean"]) / scales["value.scale"]
    varies = scales["value.scale"] > _FIXED
    data = [torch.as_tensor(part) for part in (*examples[:3], targets.astype(np.float32))]
    share = torch.tensor(importance * varies / (importance @ varies), dtype=torch.float32)
    weights = _first_weights(examples, random)
    steps = max(10, epochs * len(targets) // _BATCH)
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps + 1, pct_start=0.15)
    noise, slots = torch.Generator().manual_seed(seed), torch.arange(MOST_WINDOWS)
    for rows in torch.as_tensor(random.integers(len(targets), size=(steps, _BATCH))):
        optimiser.zero_grad()
        own, shared, windows, wanted = (part[rows] for part in data)
        # Any order and any part of the inputs should do, or it learns its examples by heart.
        order = (torch.rand(own.shape[:2], generator=noise) + (slots >= windows[:, None])).argsort()
        own, shared = (part[torch.arange(_BATCH)[:, None], order] for part in (own, shared))
        kept = torch.rand(_BATCH, 1, shared.shape[-1], generator=noise) > _DROPPED
        prior_loss(weights, share, own, shared * kept / (1 - _DROPPED), windows, wanted).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimiser.step()
        schedule.step()
        advance(1 / steps)
    return scales | {k: v.detach().numpy() for k, v in weights.items() if "spread" not in k}


def prior_loss(
    weights: dict[str, torch.Tensor],
    share: torch.Tensor,
    own: torch.Tensor,
    shared: torch.Tensor,
    windows: torch.Tensor,
    targets: torch.Tensor,
) -> torch.Tensor:
    """How surprising the true values are, after each number of windows."""
    counts = torch.tensor(_PREFIXES)
    codes = encode(weights, own, shared, torch.relu).cumsum(1)[:, counts - 1] / counts[:, None]
    hidden = head(weights, codes, counts[:, None], torch.relu)
    mean, spread = (hidden @ weights[f"{n}.w"] + weights[f"{n}.b"] for n in ("mean", "spread"))
    spread = spread.clip(-5.0, 1.0)
    surprise = 0.5 * ((mean - targets[:, None]) / spread.exp()) ** 2 + spread
    # Plain likelihood would give up on the values that are hard to tell (Seitzer et al. 2022).
    weighed = (surprise * spread.detach().exp()) @ share
    return (weighed * (counts <= windows[:, None])).mean()


def _scales(examples: Examples) -> dict[str, Array]:
    values = examples.values
    scales = {"value.mean": values.mean(axis=0), "value.low": values.min(axis=0)}
    scales |= {
        "value.scale": np.maximum(values.std(axis=0), _FIXED),
        "value.high": values.max(axis=0),
    }
    for name, inputs in (("own", examples.own[:2000]), ("shared", examples.shared[:2000])):
        scales[f"{name}.mean"] = inputs.mean(axis=(0, 1))
        scales[f"{name}.scale"] = inputs.std(axis=(0, 1)) + 1e-6
    return scales


def _first_weights(examples: Examples, random: np.random.Generator) -> dict[str, torch.Tensor]:
    (joints, own), values = examples.own.shape[-2:], examples.values.shape[-1]
    shapes = {
        "whole1": (examples.shared.shape[-1], _WHOLE),
        "whole2": (_WHOLE, _WHOLE),
        "whole3": (_WHOLE, _CODE),
        "context": (_WHOLE, _JOINT),
        "joint1": (own, _JOINT),
        "joint2": (_JOINT, _JOINT),
        "each": (_JOINT, _EACH),
        "together": (_JOINT, _CODE),
        "apart": (joints * _EACH, _CODE),
        "head1": (_CODE, _CODE),
        "head2": (_CODE, _CODE),
        "mean": (_CODE, values),
        "spread": (_CODE, values),
    }
    weights = {"few": np.zeros(_CODE)}
    for name, shape in shapes.items():
        size = 0.05 if name in ("mean", "spread") else 1.0
        weights[f"{name}.w"] = random.normal(0, size / np.sqrt(shape[0]), shape)
        weights[f"{name}.b"] = np.zeros(shape[1])
    # The joints share their layers, and are told apart by this.
    weights["joint1.b"] = random.normal(0, 0.3, (joints, _JOINT))
    return {k: torch.tensor(v, dtype=torch.float32, requires_grad=True) for k, v in weights.items()}
