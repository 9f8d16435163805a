"""`train-policy`: PPO under a curriculum, with checkpoints."""

import hashlib
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.fitting.network_fit import require_device
from sim2real_inverse.process import StopSignal
from sim2real_inverse.robot.provenance import network_bytes
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.tools.training.actor_critic import ActorCritic
from sim2real_inverse.tools.training.checkpoint import Progress, TrainingFolder
from sim2real_inverse.tools.training.first_weights import start_afresh, start_from
from sim2real_inverse.tools.training.setting import Setting
from sim2real_inverse.tools.training.workers import Workers

_ENVIRONMENTS, _HORIZON = 64, 64  # How many run at once, and the steps of each between updates.
_CHECKPOINT_STEPS = 25 * _ENVIRONMENTS * _HORIZON  # About the most that an interruption loses.
_RATES = 1e-4, 8e-4  # The learning rate at the end, and at the start.
# A share of that rate, and an action noise: small, to keep the old gait.
_FINE_TUNING_RATE, _FINE_TUNING_NOISE = 0.4, 0.25
_NOISE = 0.6  # The actions' first standard deviation.
# In fine-tuning the critic is new, and its first advice would spoil the actor.
_CRITIC_ALONE = 0.06
# The ranges open over this part of training, but wait while too many episodes end in a fall.
_OPENING = 0.12, 0.45
_MOST_FALLS = 0.5  # Of the episodes, for the ranges to widen further.


@dataclass(frozen=True)
class Training:
    setting: Setting
    out: Path
    steps: int
    fine_tune: bool = False
    seed: int = 0
    jobs: int = 1
    device: str = "cpu"


def train_policy(how: Training, report: Callable[[Progress], None]) -> dict[str, Any]:
    """Ctrl-C ends it at a checkpoint, from which the same command carries on."""
    require_device(how.device)
    setting, layout = how.setting, how.setting.layout
    if how.fine_tune and not isinstance(setting.config.policy, NetworkConfig):
        raise InputError("--fine-tune needs a robot file whose policy has the type network")
    setting.make_env()
    identity = setting.identity() | {"--fine-tune": how.fine_tune}
    if how.fine_tune and layout.file.parent != how.out.resolve():
        identity["network to fine-tune"] = hashlib.sha256(network_bytes(layout.file)).hexdigest()
    folder = TrainingFolder(how.out, setting.config.changed(policy=layout), identity)
    progress = folder.progress
    random = np.random.default_rng([how.seed, progress.steps])
    seeds = random.integers(2**31, size=_ENVIRONMENTS).tolist()
    with closing(Workers(setting.make_env, seeds, how.jobs)) as workers:
        ppo, policy = _ppo(how, workers, seeds[0])
        if folder.resumes:
            folder.restore(policy)
        elif how.fine_tune:
            start_from(policy, workers, layout.file, random)
        else:
            start_afresh(policy, workers, random)
        stop = StopSignal()
        while progress.steps < how.steps and not stop.received:
            _train_a_while(how, ppo, policy, workers, progress, stop)
            folder.save(policy)
            report(progress)
        folder.save(policy)
    return {
        "robot": str(folder.robot_file),
        "policy": str(folder.policy_file),
        "finished": progress.steps >= how.steps,
        **vars(progress),
    }


class _Ppo(PPO):
    jobs = 1

    def train(self) -> None:
        """The workers wait meanwhile, so their cores are free."""
        threads = torch.get_num_threads()
        torch.set_num_threads(min(self.jobs, 4))
        super().train()
        torch.set_num_threads(threads)


def _ppo(how: Training, workers: Workers, seed: int) -> tuple[PPO, ActorCritic]:
    noise = _FINE_TUNING_NOISE if how.fine_tune else _NOISE
    ppo = _Ppo(
        ActorCritic,
        workers,
        n_steps=_HORIZON,
        batch_size=1024,
        n_epochs=4,
        gamma=0.98,
        ent_coef=0.003,
        max_grad_norm=1.0,
        target_kl=0.03,
        policy_kwargs={"actor_inputs": workers.actor_inputs, "log_std_init": math.log(noise)},
        seed=seed,
        device=how.device,
    )
    ppo.jobs = how.jobs
    ppo.set_logger(Logger(None, []))
    assert isinstance(ppo.policy, ActorCritic)
    return ppo, ppo.policy


def _train_a_while(
    how: Training,
    ppo: PPO,
    policy: ActorCritic,
    workers: Workers,
    progress: Progress,
    stop: StopSignal,
) -> None:
    began, first = time.monotonic(), progress.steps
    workers.totals[:] = 0.0
    while progress.steps < min(how.steps, first + _CHECKPOINT_STEPS) and not stop.received:
        share = progress.steps / how.steps
        rate = np.interp(1 - share, (0, 1), _RATES) * (_FINE_TUNING_RATE if how.fine_tune else 1)
        ppo.lr_schedule = partial(lambda rate, _: rate, float(rate))
        for parameter in (*policy.actor_parameters(), policy.log_std):
            parameter.requires_grad_(not how.fine_tune or share >= _CRITIC_ALONE)
        workers.level = progress.level
        ppo.learn(_ENVIRONMENTS * _HORIZON, reset_num_timesteps=False)
        progress.steps += _ENVIRONMENTS * _HORIZON
    steps, rewards, squares, episodes, falls = workers.totals.tolist()
    progress.seconds += time.monotonic() - began
    progress.history.append(
        {
            "steps": progress.steps,
            "level": progress.level,
            "reward": rewards / steps,
            "error": math.sqrt(squares / steps),
            "falls": falls / max(1.0, episodes),
            "noise": policy.log_std.exp().mean().item(),
        }
    )
    if falls <= _MOST_FALLS * episodes and progress.steps >= _OPENING[0] * how.steps:
        widening = steps / how.steps / (_OPENING[1] - _OPENING[0])
        progress.level = min(1.0, progress.level + widening)
