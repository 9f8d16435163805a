"""DANN (Ganin et al. 2016): features from which an adversary cannot tell real from simulated."""

import torch
from torch import nn

from sim2real_inverse.tools.distilling.student import FEATURES


class Adversary:
    """Each call is one step of its own. What it returns has the gradient that fools it."""

    def __init__(self) -> None:
        layers = (
            nn.Linear(FEATURES, 128),
            nn.ELU(),
            nn.Linear(128, 128),
            nn.ELU(),
            nn.Linear(128, 1),
        )
        self._judge = nn.Sequential(*layers)
        self._optimiser = torch.optim.Adam(self._judge.parameters(), 1e-3, (0.5, 0.999))

    def __call__(self, simulated: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
        self._optimiser.zero_grad()
        self._loss(simulated.detach(), real.detach()).backward()
        self._optimiser.step()
        # Swapped labels, since a reversed gradient vanishes once the adversary is sure.
        return self._loss(real, simulated)

    def _loss(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        softplus = nn.functional.softplus
        return (softplus(self._judge(first)).mean() + softplus(-self._judge(second)).mean()) / 2
