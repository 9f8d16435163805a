"""Where training starts: from nothing, or from the robot file's own policy."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.runtimes.loading import is_torchscript, open_network
from sim2real_inverse.tools.training.actor_critic import ActorCritic
from sim2real_inverse.tools.training.workers import Workers

_ROUND = 100  # Steps of every environment.
_ROUNDS = 20  # Of imitating the robot file's policy.
_UPDATES, _BATCH = 400, 512  # Gradient steps in each round, and samples in each step.


def start_afresh(policy: ActorCritic, workers: Workers, random: np.random.Generator) -> None:
    """Scales a new network's inputs to what random actions show."""
    workers.level, samples = 1.0, []
    workers.reset()
    for _ in range(_ROUND):
        noise = random.standard_normal((workers.num_envs, len(policy.log_std)))
        samples.append(workers.step(noise)[0])
    policy.normalise_for(np.concatenate(samples))


def start_from(
    policy: ActorCritic, workers: Workers, file: Path, random: np.random.Generator
) -> None:
    """Weights that this command wrote are taken as they are. Any other network is imitated, on
    the states that the imitation itself gets into (DAgger)."""
    teacher = _Teacher(file, workers, len(policy.log_std))
    workers.level = 1.0
    seen, wanted = teacher.label(None, random)
    policy.normalise_for(seen)
    if not is_torchscript(file) and policy.take_actor(file):
        return
    optimiser = torch.optim.Adam(policy.actor_parameters())
    for done in range(_ROUNDS):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - done / _ROUNDS)
        inputs, targets = (torch.as_tensor(part, device=policy.device) for part in (seen, wanted))
        for rows in random.integers(len(seen), size=(_UPDATES, _BATCH)):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(policy.mean_action(inputs[rows]), targets[rows]).backward()
            optimiser.step()
        more = teacher.label(policy, random)
        seen, wanted = np.concatenate([seen, more[0]]), np.concatenate([wanted, more[1]])


class _Teacher:
    def __init__(self, file: Path, workers: Workers, actions: int) -> None:
        self._workers = workers
        self._network = open_network(file, workers.actor_inputs, actions)

    def label(self, pupil: ActorCritic | None, random: np.random.Generator) -> tuple[Array, Array]:
        """The states that the pupil, or else the teacher, drives through, with their labels."""
        workers, rows = self._workers, []
        hidden: list[Any] = [None] * workers.num_envs
        seen = workers.reset()
        for _ in range(_ROUND):
            answers = list(map(self._network, seen[:, : workers.actor_inputs], hidden))
            wanted = np.array([action for action, _ in answers], dtype=np.float32)
            rows.append((seen, wanted))
            actions = wanted if pupil is None else pupil.predict(seen, deterministic=True)[0]
            seen, _, ended, _ = workers.step(actions + random.normal(0, 0.1, actions.shape))
            hidden = [
                None if over else kept for (_, kept), over in zip(answers, ended, strict=True)
            ]
        states, labels = map(np.concatenate, zip(*rows, strict=True))
        return states, labels
