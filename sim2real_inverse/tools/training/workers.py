"""Many environments in a few processes. The library's own takes a process for each."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from sim2real_inverse.arrays import Array
from sim2real_inverse.tools.training.batch import Batch, Steps, serve
from sim2real_inverse.tools.training.environment import RobotEnv

# Keeps the critic's targets of the order of 1.
_REWARD_SCALE = 0.1


class Workers(VecEnv):
    """An observation here is the actor's, followed by the truth. This process takes a share."""

    def __init__(self, make: Callable[[], RobotEnv], seeds: list[int], jobs: int) -> None:
        own, *shares = (part.tolist() for part in np.array_split(seeds, min(jobs, len(seeds))))
        self._edges = np.cumsum([len(share) for share in (own, *shares)])[:-1]
        self._pipes: list[Connection] = []
        self._processes = []
        context = multiprocessing.get_context("spawn")
        for share in shares:
            near, far = context.Pipe()
            self._pipes.append(near)
            self._processes.append(
                context.Process(target=serve, args=(far, make, share), daemon=True)
            )
            self._processes[-1].start()
            far.close()
        self._own = Batch(make, own)
        self.level = 0.0
        self.totals = np.zeros(5)
        """The sums of steps, rewards, squared errors, episodes and falls."""
        first = self._own.envs[0]
        self.actor_inputs = len(first.reset()[0])
        space = gymnasium.spaces.Box(-np.inf, np.inf, self._own(None, 0.0).observations.shape[1:])
        super().__init__(len(seeds), space, first.action_space)

    def reset(self) -> Array:
        return self._exchange([None] * (1 + len(self._pipes))).observations

    def step(self, actions: Array) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        self.step_async(actions)
        return self.step_wait()

    def step_async(self, actions: Array) -> None:
        """For Stable-Baselines3: keeps the actions."""
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """For Stable-Baselines3: steps every environment."""
        steps = self._exchange(np.split(self._actions, self._edges))
        ended = steps.fell | steps.timed_out
        sums = (steps.rewards, steps.squared_errors, ended, steps.fell)
        self.totals += [self.num_envs, *(part.sum() for part in sums)]
        infos: list[dict[str, Any]] = [{} for _ in ended]
        for index, last in zip(np.flatnonzero(steps.timed_out), steps.last, strict=True):
            infos[index] = {"terminal_observation": last, "TimeLimit.truncated": True}
        return steps.observations, _REWARD_SCALE * steps.rewards, ended, infos

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.join()

    def _exchange(self, actions: list[Any]) -> Steps:
        for pipe, share in zip(self._pipes, actions[1:], strict=True):
            pipe.send((share, self.level))
        parts = [self._own(actions[0], self.level), *(pipe.recv() for pipe in self._pipes)]
        for part in parts:
            if isinstance(part, Exception):
                raise part
        return Steps(*map(np.concatenate, zip(*parts, strict=True)))

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """For Stable-Baselines3: all environments are alike."""
        return [getattr(self._own.envs[0], attr_name)] * self.num_envs

    def _unsupported(self, *arguments: Any, **keywords: Any) -> Any:
        raise NotImplementedError("PPO does not reach into single environments")

    set_attr = env_method = env_is_wrapped = _unsupported
