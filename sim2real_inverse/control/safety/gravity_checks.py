"""Whether an arm at rest feels gravity where its model does."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

_WAIVER = " (safety.check_gravity turns this check off)"
_AT_REST = 0.1
_LOADED = 0.03
_OPPOSED = -0.7


class EffortCheck:
    """An arm's drives hold it up, so their efforts should never oppose the model's."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._dynamics = robot, Dynamics(robot)

    def __call__(self, q: Array, dq: Array, effort: Array) -> str:
        if self._robot.base_moves or np.isnan(effort).any() or np.abs(dq).max() > _AT_REST:
            return ""
        expected = self._dynamics.gravity(q)
        size, measured = np.linalg.norm(expected), np.linalg.norm(effort)
        limits = self._robot.drives.effort
        loaded = (np.abs(expected) > _LOADED * np.where(np.isfinite(limits), limits, 0)).any()
        if not (
            loaded and measured > 0.3 * size and effort @ expected < _OPPOSED * size * measured
        ):
            return ""
        return (
            "gravity points the wrong way: the joints' efforts oppose the torques that would hold"
            f" the model up; check the mounting and the joints' signs{_WAIVER}"
        )
