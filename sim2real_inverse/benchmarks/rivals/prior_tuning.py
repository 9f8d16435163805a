"""Three ways to adapt a prior's network to one robot, in place of handing over to a fitted twin.
Each teaches it to answer that twin, and no gate judges the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model import prior_network as network
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.randomising.wide_ranges import wide_ranges
from sim2real_inverse.tools.pretraining.examples import make_examples

STEPS, REPTILE_ROBOTS = 200, 200
_RATE = 3e-4
_COLUMN = 32  # Units in each layer of an added column.
_INNER_STEPS, _OUTER_RATE = 5, 0.2

Weights = dict[str, Array]


class FineTuning(Trainer):
    """Of all the weights."""

    def admit(self, model: InverseModel, reason: str) -> None:
        if not hasattr(self, "_prior"):
            if model.prior is None:
                raise InputError("this method needs a prior as --model")
            self._prior, self._windows = model, list[tuple[Array, Array]]()
            self._start, self._trained = self.prepare(dict(model.prior.weights))
        super().admit(model, reason)

    def prepare(self, weights: Weights) -> tuple[Weights, Weights]:
        """The weights to start from, and for those that are trained, a mask."""
        return weights, {name: np.ones(1) for name in weights if name.endswith((".w", ".b"))}

    def new_recordings(self) -> Iterator[Recording]:
        read = network.WindowReader(self._robot)
        for recording in super().new_recordings():
            starts = range(0, len(recording) - read.ticks, round(network.STRIDE / self._robot.dt))
            self._windows += [read(recording[at : at + read.ticks]) for at in starts]
            yield recording

    def deliver(self) -> None:
        if (fitted := self._fitted) is not None and (prior := self._prior.prior):
            robot, bodies, self._fitted = self._robot, self._prior.twin.bodies.tolist(), None
            twin = fitted.twin.with_constant_friction(robot).for_bodies(bodies)
            values = TwinParameters(robot.with_payload_bodies(bodies), prior.terms).pack(twin)
            own, shared = map(np.array, zip(*self._windows, strict=True))
            weights = _taught(self._start, self._trained, own, shared, values, STEPS)
            self.admit(replace(self._prior, prior=prior._replace(weights=weights)), "adapted")


class Reptile(FineTuning):
    """From a start that a few steps adapt well, over simulated robots (Nichol et al. 2018)."""

    def prepare(self, weights: Weights) -> tuple[Weights, Weights]:
        weights, trained = super().prepare(weights)
        examples = make_examples(
            self._robot, wide_ranges(self._robot), [6, self._seed], REPTILE_ROBOTS
        )
        for number, (own, shared, count, values) in enumerate(examples):
            adapted = _taught(weights, trained, own[:count], shared[:count], values, _INNER_STEPS)
            share = _OUTER_RATE * (1 - number / len(examples))
            weights = {name: old + share * (adapted[name] - old) for name, old in weights.items()}
        return weights, trained


class ProgressiveColumn(FineTuning):
    """The prior stays frozen, and a small column beside its head reads it (Rusu et al. 2016)."""

    def prepare(self, weights: Weights) -> tuple[Weights, Weights]:
        random, width, trained = np.random.default_rng(self._seed), len(weights["few"]), {}
        # Which axes grow. The old units hear nothing from the new ones.
        grown = {
            "head1.w": [0, 1],
            "head2.w": [1, 1],
            "mean.w": [1, 0],
            "head1.b": [1],
            "head2.b": [1],
            "few": [1],
        }
        for name, axes in grown.items():
            wide = np.pad(weights[name], [(0, _COLUMN * grows) for grows in axes])
            is_new = np.indices(wide.shape)[0 if name == "mean.w" else -1] >= width
            drawn = random.normal(0, len(wide) ** -0.5, wide.shape) * (
                name in ("head1.w", "head2.w")
            )
            weights[name], trained[name] = (wide + is_new * drawn).astype(np.float32), is_new
        return weights, trained


def _taught(
    start: Weights, trained: Weights, own: Array, shared: Array, values: Array, steps: int
) -> Weights:
    """To answer `values` to any of these windows."""
    weights = {name: torch.tensor(part, dtype=torch.float32) for name, part in start.items()}
    optimiser = torch.optim.Adam([weights[name].requires_grad_() for name in trained], _RATE)
    inputs = [
        torch.tensor(network.normalised(start, name, part), dtype=torch.float32)
        for name, part in (("own", own), ("shared", shared))
    ]
    within = np.clip(values, start["value.low"], start["value.high"])
    wanted = torch.tensor(
        (within - start["value.mean"]) / start["value.scale"], dtype=torch.float32
    )
    random = np.random.default_rng(0)
    for count in random.integers(1, network.MOST_WINDOWS + 1, steps).tolist():
        rows = torch.from_numpy(random.integers(len(own), size=(4, count)))
        code = network.encode(weights, inputs[0][rows], inputs[1][rows], torch.relu).mean(1)
        answer = (
            network.head(weights, code, count, torch.relu) @ weights["mean.w"] + weights["mean.b"]
        )
        optimiser.zero_grad()
        (answer - wanted).square().mean().backward()
        for name, mask in trained.items():
            if (gradient := weights[name].grad) is not None:
                gradient *= torch.tensor(mask)
        optimiser.step()
    return start | {name: weights[name].detach().numpy() for name in trained}
