"""One process's share of the environments. It needs no torch, so a worker starts quickly."""

import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.training.environment import RobotEnv


class Steps(NamedTuple):
    observations: Array
    rewards: Array
    squared_errors: Array
    fell: Array
    timed_out: Array
    last: Array
    """The final observation of each episode that timed out."""


class Batch:
    def __init__(self, make: Callable[[], RobotEnv], seeds: list[int]) -> None:
        self.envs = [make() for _ in seeds]
        for env, seed in zip(self.envs, seeds, strict=True):
            env.np_random = np.random.default_rng(seed)

    def __call__(self, actions: Array | None, level: float) -> Steps:
        """With no actions, every episode begins anew. One that ends does so by itself."""
        rows, last = [], []
        for index, env in enumerate(self.envs):
            env.level = level
            if actions is None:
                rows.append((_with_truth(*env.reset()), 0.0, 0.0, False, False))
                continue
            observation, reward, fell, timed_out, info = env.step(actions[index])
            seen = _with_truth(observation, info)
            if timed_out:
                last.append(seen)
            if fell or timed_out:
                seen = _with_truth(*env.reset())
            rows.append((seen, reward, info["squared_error"], fell, timed_out))
        seen, rewards, errors, falls, timeouts = map(np.array, zip(*rows, strict=True))
        return Steps(seen, rewards, errors, falls, timeouts, np.reshape(last, (-1, seen.shape[1])))


def _with_truth(observation: Array, info: dict[str, Any]) -> Array:
    return np.concatenate([observation, info["truth"]], dtype=np.float32)


def serve(pipe: Connection, make: Callable[[], RobotEnv], seeds: list[int]) -> None:
    """A worker's whole life. It ends with its pipe, and leaves Ctrl-C to the trainer."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    batch = Batch(make, seeds)
    try:
        while True:
            request = pipe.recv()
            try:
                pipe.send(batch(*request))
            except InputError as error:
                pipe.send(error)
    except (EOFError, ConnectionError):
        pass
