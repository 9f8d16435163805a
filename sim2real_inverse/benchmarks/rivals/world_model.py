"""A latent world model, learned from recordings alone, and a gait that is tuned in its
imagination, in the manner of Dreamer (Hafner et al. 2020)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.actions import ActionMap
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.tools.training.layout import layout_for
from sim2real_inverse.tools.training.perceptron import mean_action, stored_weights

MODEL_STEPS, POLICY_STEPS = 3000, 400
_MEMORY, _LATENT, _WIDTH = 128, 32, 192
_LENGTH, _HORIZON = 16, 16  # Policy steps that are learned from at once, and that are imagined.
_DISCOUNT, _LAMBDA = 0.97, 0.95
_PAUSE = 0.5  # s between two recordings, after which the second is a new episode
_COMMANDS = torch.tensor([[-0.9, -0.45, -0.9], [1.1, 0.45, 0.9]])


def _layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _WIDTH), nn.ELU(), nn.Linear(_WIDTH, outputs))


def tunable_weights(robot: Robot) -> dict[str, torch.Tensor]:
    """Raises unless its gait is one whose observation can be made in imagination."""
    own, usual = robot.config.policy, layout_for(robot.with_config(policy=None))
    weights = stored_weights(own.file.read_bytes()) if isinstance(own, NetworkConfig) else None
    if (
        not (weights and robot.base.floats)
        or usual.history
        or layout_for(robot).observations != usual.observations
    ):
        raise InputError(
            "the world model needs odometry, and a gait with `train-policy`'s usual layout"
        )
    return weights


class WorldModel(nn.Module):
    """A recurrent state-space model. Its latent state is a memory and a Gaussian sample."""

    def __init__(self, robot: Robot, recordings: Sequence[Recording]) -> None:
        super().__init__()
        self._robot, self._layout = robot, layout_for(robot)
        # Rows of the state, the action that followed it, and the policy's own clock.
        stretches, began, ended = [], 0.0, -math.inf
        for own in recordings:
            began, ended = own.time[0] if own.time[0] - ended > _PAUSE else began, own.time[-1]
            if len(own) * robot.dt * self._layout.rate > _LENGTH + 2:
                stretches.append(self._steps(own, began))
        self._clips = torch.cat([rows.unfold(0, _LENGTH, 1).mT for rows in stretches])
        self._size = size = 9 + 2 * robot.size
        self._spread, self._mean = torch.std_mean(torch.cat(stretches)[:, :size], 0)
        self.cell = nn.GRUCell(_LATENT + robot.size, _MEMORY)
        self.prior, self.posterior = (_layers(_MEMORY + more, 2 * _LATENT) for more in (0, size))
        self.decoder = _layers(_MEMORY + _LATENT, size)
        optimiser = torch.optim.AdamW(self.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 3e-3, MODEL_STEPS + 1, pct_start=0.05
        )
        for _ in range(MODEL_STEPS):
            optimiser.zero_grad()
            self._watch(self._clips[torch.randint(len(self._clips), (32,))])[1].backward()
            nn.utils.clip_grad_norm_(self.parameters(), 10.0)
            optimiser.step()
            schedule.step()
        self.requires_grad_(False)

    def tuned(self, anchor: float) -> dict[str, torch.Tensor]:
        """The gait's new weights. `anchor` holds its actions near the old, which have data."""
        old, weights = tunable_weights(self._robot), tunable_weights(self._robot)
        actor = [own.requires_grad_() for name, own in weights.items() if name[-1].isdecimal()]
        critic = _layers(_MEMORY + _LATENT + 3, 1)
        optimisers = torch.optim.Adam(actor, 2e-4), torch.optim.Adam(critic.parameters(), 1e-3)
        for _ in range(POLICY_STEPS):
            clips = self._clips[torch.randint(len(self._clips), (96,))][:, :6]
            latent, goal = self._watch(clips)[0], torch.lerp(*_COMMANDS, torch.rand(96, 3))  # type: ignore[call-overload]
            action, time, rows = clips[:, -2, self._size : -1], clips[:, -1, -1:], []
            for step in range(_HORIZON):
                phase = (
                    math.tau
                    * (time + step / self._layout.rate)
                    / (self._layout.observations[-1].period or 1)
                )
                seen = torch.cat([self._state(latent), action, goal, phase.sin(), phase.cos()], 1)
                action, before = mean_action(weights, seen), latent
                latent = self._sampled(memory := self._advance(latent, action), self.prior(memory))[
                    0
                ]
                strayed = (action - mean_action(old, seen)).square().mean(1)
                reward = _reward(self._state(latent), goal) - anchor * strayed
                rows.append(
                    (
                        torch.cat([before, goal], 1),
                        reward,
                        critic(torch.cat([latent, goal], 1))[:, 0],
                    )
                )
            returns = [rows[-1][2]]
            for _, reward, value in rows[::-1]:
                returns.append(
                    (1 - _DISCOUNT) * reward + _DISCOUNT * torch.lerp(value, returns[-1], _LAMBDA)
                )
            wanted, places = (
                torch.stack(returns[:0:-1]),
                torch.stack([row[0] for row in rows]).detach(),
            )
            losses = -wanted.mean(), (critic(places)[..., 0] - wanted.detach()).square().mean()
            for optimiser, loss in zip(optimisers, losses, strict=True):
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        return {name: own.detach() for name, own in weights.items()}

    def _steps(self, recording: Recording, began: float) -> torch.Tensor:
        """`began` is the time of its episode's first step."""
        robot, ticks = self._robot, round(self._robot.config.rate / self._layout.rate)
        recording = recording[-round((recording.time[0] - began) / robot.dt) % ticks :]
        count, frame = len(recording) // ticks, robot.base.frame()
        states, commands = recording[: count * ticks : ticks], recording.command[: count * ticks]
        base = np.reshape([*map(frame.measure, states.qpos, states.qvel)], (count, 9))
        scale = ActionMap(robot, self._layout.action).scale
        actions = (commands.reshape(count, ticks, robot.size).mean(axis=1) - robot.home) / scale
        joints = states.qpos[:, robot.qpos_index] - robot.home, states.qvel[:, robot.dof_index]
        clock = states.time - began + 1 / self._layout.rate
        return torch.tensor(np.column_stack([base, *joints, actions, clock]), dtype=torch.float32)

    def _watch(self, clips: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The latent state at their end, and the loss."""
        seen, memory = (
            (clips[..., : self._size] - self._mean) / self._spread,
            torch.zeros(len(clips), _MEMORY),
        )
        loss = torch.zeros(())
        for step in range(clips.shape[1]):
            latent, belief = self._sampled(
                memory, self.posterior(torch.cat([memory, seen[:, step]], 1))
            )
            surprise = kl_divergence(belief, self._sampled(memory, self.prior(memory))[1]).sum(1)
            errors = (self.decoder(latent) - seen[:, step]).square().sum(1)
            loss = loss + (errors / (2 * 0.2**2) + surprise * min(1.0, 0.05 + step)).mean()
            memory = self._advance(latent, clips[:, step, self._size : -1])
        return latent, loss / clips.shape[1]

    def _advance(self, latent: torch.Tensor, action: torch.Tensor) -> torch.Tensor:
        return self.cell(torch.cat([latent[:, _MEMORY:], action], 1), latent[:, :_MEMORY])

    def _state(self, latent: torch.Tensor) -> torch.Tensor:
        return self._mean + self._spread * self.decoder(latent)

    @staticmethod
    def _sampled(memory: torch.Tensor, values: torch.Tensor) -> tuple[torch.Tensor, Normal]:
        mean, spread = values.split(_LATENT, 1)
        belief = Normal(mean, nn.functional.softplus(spread) + 0.02, validate_args=False)
        return torch.cat([memory, belief.rsample()], 1), belief


def _reward(state: torch.Tensor, goal: torch.Tensor) -> torch.Tensor:
    """Those terms of training's own that a recording's state can tell."""
    missed, misturned = (
        (state[:, :2] - goal[:, :2]).square().sum(1),
        (state[:, 5] - goal[:, 2]).square(),
    )
    gains = 0.3 * (-missed / 0.3).exp() + 0.2 * (-missed / 0.03).exp() + 0.3
    gains = gains + 0.1 * (-misturned / 0.4).exp() + 0.1 * (-misturned / 0.05).exp()
    costs = (
        0.6 * state[:, 2] ** 2
        + 0.04 * state[:, 3:5].square().sum(1)
        + 4 * state[:, 6:8].square().sum(1)
    )
    return gains / (1 + costs + 1.2 * state[:, 9 : (9 + state.shape[1]) // 2].square().mean(1))
