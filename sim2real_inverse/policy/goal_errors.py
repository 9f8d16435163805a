"""How far a state is from a goal: what the user asked for, whatever the simulator would do."""

import math
from collections.abc import Callable

import mujoco

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

GoalError = Callable[[Array, Array, Array], float | None]
"""From a goal, `qpos` and `qvel`."""
_TURNING_ARM = 0.5  # m, at which turning counts as a speed


def no_error(goal: Array, qpos: Array, qvel: Array) -> None:
    """For a goal that defines none."""


class VelocityError:
    """In m/s."""

    def __init__(self, robot: Robot) -> None:
        self._frame = robot.base.frame()

    def __call__(self, goal: Array, qpos: Array, qvel: Array) -> float:
        linear, angular, _ = self._frame.measure(qpos, qvel)
        return math.hypot(*(linear[:2] - goal[:2]), _TURNING_ARM * (angular[2] - goal[2]))


class PoseError:
    """In m. A tool's frame is often turned from one model to another, so only distance counts."""

    def __init__(self, robot: Robot, body: str) -> None:
        self._model, self._data = robot.model, mujoco.MjData(robot.model)
        self._body = mujoco.mj_name2id(robot.model, mujoco.mjtObj.mjOBJ_BODY, body)

    def __call__(self, goal: Array, qpos: Array, qvel: Array) -> float | None:
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        return None if self._body < 0 else math.dist(self._data.xpos[self._body], goal[:3])
