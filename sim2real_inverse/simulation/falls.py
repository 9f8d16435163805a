"""Whether a robot has fallen."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rotations import rotated, tilt

_LOWEST = 0.15  # m, for the benchmark's quadruped
_SMALL, _TALL = 0.6, 0.35  # Of its standing height, for a robot that is much smaller or taller.
_TILT, _MORE_TILT = math.radians(60), math.radians(35)


class Falls:
    """Only a floating base can fall. `meant` are poses that it is to take, however low."""

    def __init__(self, robot: Robot, meant: Array | None = None) -> None:
        self._floats, self._point = robot.base.floats, np.zeros(3)
        if not self._floats:
            return
        standing = robot.base.ground.place(robot.home_qpos)
        # Some models have their origin on the floor, under the trunk.
        if standing[2] < robot.base.centre[2]:
            self._point = robot.base.centre
        height = self._height(standing)
        self._lowest, self._tilt = max(min(_LOWEST, _SMALL * height), _TALL * height), _TILT
        if meant is not None:
            self._lowest = min(self._lowest, _SMALL * min(map(self._height, meant)))
            self._tilt = max(_TILT, _MORE_TILT + max(map(tilt, meant[:, 3:7])))

    def __call__(self, qpos: Array) -> bool:
        return self._floats and (self._height(qpos) < self._lowest or tilt(qpos[3:7]) > self._tilt)

    def _height(self, qpos: Array) -> float:
        return float(qpos[2] + (rotated(qpos[3:7], self._point)[2] if self._point.any() else 0.0))
