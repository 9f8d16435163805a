"""From a network's output to a command."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.terms import joint_indices
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.policy import NetworkConfig


class ActionMap:
    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        action = config.action
        joint_indices(robot, config.joints, "policy.joints")
        driven = action.joints or config.joints or robot.joints
        self._driven = joint_indices(robot, driven, "policy.action.joints")
        self.size = len(driven)

        def values(key: str, default: Array | float) -> Array:
            return per_joint(getattr(action, key), driven, f"policy.action.{key}", default)

        self._idle = robot.drives.choose(robot.home, 0.0)
        self.scale, self._offset = values("scale", 1.0), values("offset", self._idle[self._driven])
        clip = action.clip or np.inf
        self.bounds = values("lower", -clip), values("upper", clip)
        self._command_range = values("command_lower", -np.inf), values("command_upper", np.inf)
        for low, high in (self.bounds, self._command_range):
            for joint in np.array(driven)[low > high]:
                raise InputError(
                    f"policy.action: a lower bound is above its upper bound for {joint}"
                )

    def __call__(self, output: Array) -> tuple[Array, Array]:
        """The command, and the action within its bounds."""
        action = _within(output, *self.bounds)
        command = self._idle.copy()
        command[self._driven] = _within(self._offset + self.scale * action, *self._command_range)
        return command, action


def _within(values: Array, least: Array, most: Array) -> Array:
    return np.minimum(np.maximum(values, least), most)
