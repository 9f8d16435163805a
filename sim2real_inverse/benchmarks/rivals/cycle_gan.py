"""CycleGAN (Zhu et al. 2017): translation with no pairs. It has the translator's network."""

import numpy as np
import torch
from torch import nn

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.network import first_weights, tensor_of, translated
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.simulation.bare_policy import Show
from sim2real_inverse.tools.distilling.distil import Lessons

STEPS = 1000  # Which take as long as the camera's fit, the pairs and the translator together.
_BATCH, _RATE = 4, 1e-3


def _judge(channels: int) -> nn.Module:
    """A PatchGAN."""
    layers: list[nn.Module] = []
    for inputs, outputs in ((channels, 16), (16, 32), (32, 32)):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(32, 1, 3, 1, 1))


def cycle_gan(footage: Footage, lessons: Lessons, cycle_weight: float) -> Show:
    """From the real pictures to the simulator's."""
    torch.manual_seed(0)
    sides = [tensor_of(footage.pictures), lessons.pictures[0].float()]
    samples = [own[torch.randperm(len(own))[:300]].permute(0, 2, 3, 1).numpy() for own in sides]
    unmoved = nn.functional.affine_grid(torch.eye(2, 3)[None], [1, *sides[0].shape[1:]], False)[
        0
    ].numpy()
    makers, learned = zip(
        *(first_weights(a, b, unmoved) for a, b in (samples, samples[::-1])), strict=True
    )
    judges = nn.ModuleList(_judge(sides[0].shape[1]) for _ in sides)
    optimisers = [
        torch.optim.Adam(own, _RATE, (0.5, 0.999))
        for own in (learned[0] + learned[1], judges.parameters())
    ]
    for step in range(STEPS):
        true = [own[torch.randint(len(own), (_BATCH,))] for own in sides]
        made = [translated(makers[1 - side], true[1 - side]) for side in (0, 1)]
        for optimiser, is_judging in zip(optimisers, (False, True), strict=True):
            optimiser.param_groups[0]["lr"] = _RATE * min(1.0, 2 * (1 - step / STEPS))
            optimiser.zero_grad()
            for side, judge in enumerate(judges):
                if is_judging:
                    loss = (judge(true[side]) - 1).square().mean() + judge(
                        made[side].detach()
                    ).square().mean()
                else:
                    cycle = (translated(makers[side], made[side]) - true[1 - side]).abs().mean()
                    loss = (judge(made[side]) - 1).square().mean() + cycle_weight * cycle
                loss.backward()
            optimiser.step()

    def show(picture: Array) -> Array:
        with torch.no_grad():
            return np.maximum(
                translated(makers[0], tensor_of(picture[None]))[0].permute(1, 2, 0).numpy(), 0
            )

    return show
