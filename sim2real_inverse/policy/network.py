"""A network policy trained elsewhere."""

from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.observations import Observation
from sim2real_inverse.policy.onnx_runner import OnnxRunner
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policy_config import NetworkConfig


class _Memory(NamedTuple):
    last_action: Array
    """The network's own output, never the corrected command."""
    velocity_command: Array


class NetworkPolicy:
    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        self._observation = Observation(robot, config)
        self._network = OnnxRunner(config.file, self._observation.size, robot.size)
        self._scale = robot.per_joint(config.action.scale, "policy.action.scale")
        self._clip = config.action.clip or np.inf
        self._offset = np.zeros(robot.size) if robot.effort_mode else robot.home
        self.memory = self._at_rest = _Memory(np.zeros(robot.size), np.zeros(3))

    def reset(self, qpos: Array) -> None:
        self.memory = self._at_rest

    def follow(self, goal: Array, now: float) -> None:
        """The goal is a forward, a sideways and a turning velocity."""
        self.memory = self.memory._replace(velocity_command=goal)

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        action = self._network(self._observation(qpos, qvel, *self.memory))
        action = np.minimum(np.maximum(action, -self._clip), self._clip)
        if np.isfinite(action).all():
            self.memory = self.memory._replace(last_action=action)
        return self._offset + self._scale * action
