"""A network policy trained elsewhere."""

from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.observations import Observation, joint_indices
from sim2real_inverse.policy.runners import open_network
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.stepped import SteppedPolicy
from sim2real_inverse.robot.fields import per_joint
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policy_config import KnownPair, NetworkConfig

_PAIR_TOLERANCE = 1e-3


class NetworkPolicy(SteppedPolicy):
    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        action = config.action
        joint_indices(robot, config.joints, "policy.joints")
        driven = action.joints or config.joints or robot.joints
        self._driven = joint_indices(robot, driven, "policy.action.joints")
        super().__init__(robot, config, len(driven))

        def values(key: str, default: Array | float) -> Array:
            given = getattr(action, key)
            if given is None:
                return np.zeros(len(driven)) + default
            return per_joint(given, driven, f"policy.action.{key}")

        self._idle = np.zeros(robot.size) if robot.effort_mode else robot.home
        self._scale, self._offset = values("scale", 1.0), values("offset", self._idle[self._driven])
        clip = action.clip or np.inf
        self._action_range = values("lower", -clip), values("upper", clip)
        self._command_range = values("command_lower", -np.inf), values("command_upper", np.inf)
        if any((low > high).any() for low, high in (self._action_range, self._command_range)):
            raise InputError("policy.action: a lower bound is above its upper bound")
        self.observation = Observation(robot, config, self._state_at_home())
        self._network = open_network(config.file, self.observation.size, len(driven))
        self._replay(config.known_pairs)

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Array, Any]:
        seen, hidden = inner or (None, None)
        observation, seen = self.observation(state, seen)
        action, hidden = self._network(observation, hidden)
        action = _within(action, *self._action_range)
        command = self._idle.copy()
        command[self._driven] = _within(self._offset + self._scale * action, *self._command_range)
        return command, action, (seen, hidden)

    def _replay(self, pairs: list[KnownPair]) -> None:
        hidden, sizes = None, (self.observation.size, len(self._driven))
        for number, pair in enumerate(pairs):
            if (len(pair.observation), len(pair.action)) != sizes:
                raise InputError(
                    f"policy.known_pairs.{number} has {len(pair.observation)} inputs and"
                    f" {len(pair.action)} outputs; this policy has {sizes[0]} and {sizes[1]}"
                )
            action, hidden = self._network(np.array(pair.observation), hidden)
            error = np.abs(action - pair.action)
            if not (error <= _PAIR_TOLERANCE * np.maximum(1.0, np.abs(action))).all():
                worst = int(error.argmax())
                raise InputError(
                    f"policy.known_pairs.{number}: output {worst} is {action[worst]:.4g}, not"
                    f" {pair.action[worst]:.4g}; is this the right file, with its normaliser?"
                )


def _within(values: Array, least: Array, most: Array) -> Array:
    return np.minimum(np.maximum(values, least), most)
