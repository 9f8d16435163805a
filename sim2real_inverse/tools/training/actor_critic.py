"""The networks, and the actor as an ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import nn

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.onnx_export import export_onnx
from sim2real_inverse.tools.training.perceptron import (
    LEAST_SPREAD,
    PRODUCER,
    WIDTHS,
    mean_action,
    stored_weights,
)


class _Towers(nn.Module):
    """The actor is given the first `actor_inputs` values alone; the critic, the truth too."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, actor_inputs: int, inputs: int) -> None:
        super().__init__()
        self.own = slice(actor_inputs)
        self.latent_dim_pi = self.latent_dim_vf = WIDTHS[1]
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(size, WIDTHS[0]), nn.ELU(), nn.Linear(*WIDTHS), nn.ELU())
            for size in (actor_inputs, inputs)
        )

    def forward(self, seen: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(seen), self.forward_critic(seen)

    def forward_actor(self, seen: torch.Tensor) -> torch.Tensor:
        return self.actor((seen[:, self.own] - self.mean[self.own]) / self.spread[self.own])

    def forward_critic(self, seen: torch.Tensor) -> torch.Tensor:
        return self.critic((seen - self.mean) / self.spread)


class ActorCritic(ActorCriticPolicy):
    def __init__(self, *arguments: Any, actor_inputs: int, **keywords: Any) -> None:
        self._actor_inputs = actor_inputs
        super().__init__(*arguments, **keywords)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Towers(self._actor_inputs, self.features_dim)  # type: ignore[assignment]

    @property
    def _towers(self) -> Any:
        return self.mlp_extractor

    def actor_parameters(self) -> list[nn.Parameter]:
        """Those that the action depends on."""
        return [*self._towers.actor.parameters(), *self.action_net.parameters()]

    def mean_action(self, seen: torch.Tensor) -> torch.Tensor:
        """With no noise."""
        return self.action_net(self._towers.forward_actor(seen))

    def normalise_for(self, samples: Array) -> None:
        """Once, before training: a normaliser that moves would unsettle what has been learned."""
        self._towers.mean[:] = torch.as_tensor(samples.mean(axis=0))
        self._towers.spread[:] = torch.as_tensor(np.maximum(samples.std(axis=0), LEAST_SPREAD))

    def to_onnx(self) -> bytes:
        """The actor alone, with its normaliser."""
        weights = {name: value.detach().cpu() for name, value in self._actor().items()}
        return export_onnx(
            mean_action, weights, {"observation": (self._actor_inputs,)}, "action", PRODUCER
        )

    def take_actor(self, path: Path) -> bool:
        """From an ONNX file, if it is one that `to_onnx` wrote."""
        stored, own = stored_weights(path.read_bytes()) or {}, self._actor()
        if {k: v.shape for k, v in stored.items()} != {k: v.shape for k, v in own.items()}:
            return False
        with torch.no_grad():
            for name, value in own.items():
                value.copy_(stored[name])
        return True

    def _actor(self) -> dict[str, torch.Tensor]:
        towers = self._towers
        names = (f"{part}{number}" for number in range(3) for part in ("weight", "bias"))
        normaliser = {"mean": towers.mean[towers.own], "spread": towers.spread[towers.own]}
        return normaliser | dict(zip(names, self.actor_parameters(), strict=True))
