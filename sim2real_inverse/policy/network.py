"""A policy that is a network file."""

from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.ports import Ports
from sim2real_inverse.policy.runtimes.loading import open_network
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.stepped import SteppedPolicy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import KnownPair, NetworkConfig

_PAIR_TOLERANCE = 1e-3  # Relative: room for float32 on another machine.


class NetworkPolicy(SteppedPolicy):
    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        super().__init__(robot, config)
        self.ports = Ports(robot, config, self._state_at_home())
        values, named = self.ports.example
        self._network = open_network(config.file, len(values), self._actions.size, named)
        self._replay(config.known_pairs)

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Any]:
        seen, hidden = inner or (None, None)
        fed, seen = self.ports(state, seen)
        output, hidden = self._network(fed.values, hidden, fed.named)
        return output, (seen, hidden)

    def _replay(self, pairs: list[KnownPair]) -> None:
        hidden, sizes = None, (self.ports.numbers.size, self._actions.size)
        for number, pair in enumerate(pairs):
            if (len(pair.observation), len(pair.action)) != sizes:
                raise InputError(
                    f"policy.known_pairs.{number} has {len(pair.observation)} inputs and"
                    f" {len(pair.action)} outputs; this policy has {sizes[0]} and {sizes[1]}"
                )
            fed = self.ports.split(np.array(pair.observation))
            action, hidden = self._network(fed.values, hidden, fed.named)
            error = np.abs(action - pair.action)
            if not (error <= _PAIR_TOLERANCE * np.maximum(1.0, np.abs(action))).all():
                worst = int(error.argmax())
                raise InputError(
                    f"policy.known_pairs.{number}: output {worst} is {action[worst]:.4g}, not"
                    f" {pair.action[worst]:.4g}; is this the right file, with its normaliser?"
                )
