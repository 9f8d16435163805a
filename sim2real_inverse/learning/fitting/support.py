"""How much of its weight a legged robot has on its feet, by its joints' torques."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

STANDING = 0.55  # Of the model's weight: less than any real robot's share, however light or strong.
_SINGULAR = 0.02  # Of the longest lever, below which a straight leg shows no force.


class Support:
    def __init__(self, robot: Robot) -> None:
        self._robot, self._feet = robot, robot.base.ground.feet
        self._jacobians = np.zeros((len(self._feet), 3, robot.model.nv))
        self._weight = -robot.model.body_subtreemass[robot.base.body] * robot.model.opt.gravity

    def levers(self, model: mujoco.MjModel, data: mujoco.MjData) -> Array:
        """From the world's torques on the joints to the share, in the pose of `data`."""
        if not self._feet:
            return np.zeros(self._robot.size)
        for foot, jacobian in zip(self._feet, self._jacobians, strict=True):
            mujoco.mj_jacGeom(model, data, jacobian, None, foot)
        slopes = self._jacobians[..., self._robot.dof_index].reshape(-1, self._robot.size)
        upward = np.tile(self._weight, len(self._feet))
        levers = np.linalg.lstsq(slopes, upward, rcond=_SINGULAR)[0]
        # Scaled so that the whole weight, evenly shared, reads as one.
        scaled: Array = levers / max(float(levers @ (upward @ slopes)) / len(self._feet), 1e-9)
        return scaled

    def share(self, levers: Array, torques: Array) -> Array:
        """For rows of each. A robot with no feet on a floor counts as standing."""
        return (levers * torques).sum(axis=1) if self._feet else np.ones(len(levers))
