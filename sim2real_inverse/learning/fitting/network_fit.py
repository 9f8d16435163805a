"""Training the residual network in torch, on what the twin leaves unexplained."""

import math

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.residual_network import (
    JOINT_INPUTS,
    ResidualNetwork,
    encode,
    layers,
)
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations
from sim2real_inverse.learning.fitting.residuals import dof_strength, residuals
from sim2real_inverse.robot.model import Robot

_OWN_WIDTH = 16  # Units for each joint: small, since it runs in the 500 Hz process.
_SHARED_WIDTH = 48  # Units for forces that couple joints.
_BATCH = 192  # Samples a step.
_LEARNING_RATE = 6e-3  # High, since there are only a few hundred steps.
_SPARSITY = 2e-4  # The weight of the L1 penalty, against a loss of about 1.
_CHECK_EVERY = 50  # Steps between looks at the held-out data.


def require_device(device: str) -> None:
    """Raises unless torch has it."""
    choices = ["cpu", *["cuda"] * torch.cuda.is_available()]
    choices += [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if device not in choices:
        raise InputError(
            f"--device: torch has no {device!r} here; valid choices: {', '.join(choices)}"
        )


def fit_network(
    robot: Robot,
    twin: Twin,
    training: Equations,
    held_out: Equations,
    steps: int,
    seed: int,
    device: str = "cpu",
) -> ResidualNetwork:
    """The weights that did best on `held_out`."""
    generator = torch.Generator().manual_seed(seed)
    fixed = _normaliser(training)
    train, check = (_Batch(robot, twin, part, fixed, device) for part in (training, held_out))
    row_noise = train.target.abs().mean(dim=0)
    row_noise = row_noise.clamp(min=0.1 * float(row_noise.max()) + 1e-9)
    joint_force = (
        row_noise.cpu().numpy() * dof_strength(robot, training, twin) * robot.dof_inertia**0.5
    )
    fixed["output_scale"] = joint_force[robot.dof_index].astype(np.float32)

    learned = {
        name: value.to(device).requires_grad_()
        for name, value in _initial_weights(robot.size, generator).items()
    }
    weights = learned | {"output_scale": torch.from_numpy(fixed["output_scale"]).to(device)}
    optimiser = torch.optim.Adam(learned.values(), _LEARNING_RATE, fused=True)
    best: dict[str, Array] = {}
    best_loss = math.inf
    for step in range(steps + 1):
        if step % _CHECK_EVERY == 0 or step == steps:
            with torch.no_grad():
                loss = check.loss(weights, slice(None), row_noise)
            if float(loss) < best_loss or not best:
                best_loss = float(loss)
                best = {
                    name: value.detach().cpu().numpy().copy() for name, value in learned.items()
                }
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1.0, 2.5 * (1 - step / steps))
        rows = torch.randint(len(training), (_BATCH,), generator=generator).to(device)
        loss = train.loss(weights, rows, row_noise) + _SPARSITY * _size(learned)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return ResidualNetwork(best | fixed)


class _Batch:
    """Equations as tensors. The loss goes through the projector, as the twin's does."""

    def __init__(
        self,
        robot: Robot,
        twin: Twin,
        equations: Equations,
        fixed: dict[str, Array],
        device: str,
    ) -> None:
        own, shared = encode(equations.features.swapaxes(0, 1), fixed["mean"], fixed["scale"])
        target = residuals(robot, equations, twin, np.zeros_like(equations.q))
        reach = (
            equations.projector[:, :, robot.dof_index]
            / dof_strength(robot, equations, twin)[:, None]
        )
        self.own, self.shared, self.target, self.reach = (
            torch.from_numpy(np.ascontiguousarray(part, dtype=np.float32)).to(device)
            for part in (own, shared, target, reach)
        )

    def loss(
        self, weights: dict[str, torch.Tensor], rows: torch.Tensor | slice, noise: torch.Tensor
    ) -> torch.Tensor:
        forces = layers(weights, self.own[:, rows], self.shared[rows], torch.relu)
        explained = (self.reach[rows] * forces[:, None, :]).sum(dim=2)
        return torch.nn.functional.smooth_l1_loss(
            explained / noise, self.target[rows] / noise, beta=0.3
        )


def _normaliser(equations: Equations) -> dict[str, Array]:
    features = equations.features.swapaxes(0, 1)
    spread = features.std(axis=1, keepdims=True)
    return {
        "mean": features.mean(axis=1, keepdims=True),
        # A joint that hardly moved must not have its noise blown up.
        "scale": np.maximum(spread, 0.5 * spread.mean(axis=0, keepdims=True) + 1e-3),
        "low": features.min(axis=1, keepdims=True),
        "high": features.max(axis=1, keepdims=True),
    }


def _initial_weights(joints: int, generator: torch.Generator) -> dict[str, torch.Tensor]:
    """Every path to the output starts at zero, so training starts from the twin alone."""
    weights = {}
    for name, batch, inputs, width, outputs in (
        ("own", (joints,), JOINT_INPUTS, _OWN_WIDTH, 1),
        ("shared", (), 2 * joints, _SHARED_WIDTH, joints),
    ):
        for layer, rows in (("1", inputs), ("2", width)):
            drawn = torch.randn(*batch, rows, width, generator=generator)
            weights[f"{name}.w{layer}"] = drawn / math.sqrt(rows)
            weights[f"{name}.b{layer}"] = torch.zeros(*batch, 1, width)
        for layer, rows in (("w0", inputs), ("w3", width), ("w4", width), ("b3", 1)):
            weights[f"{name}.{layer}"] = torch.zeros(*batch, rows, outputs)
    return weights


def _size(weights: dict[str, torch.Tensor]) -> torch.Tensor:
    """An L1 penalty: two minutes of data can pin down a few forces, not a general function."""
    flat = [value.flatten() for name, value in weights.items() if ".w" in name]
    return torch.cat(flat).abs().sum()
