"""How far a state is from a goal: what the user asked for, whatever the simulator would do."""

import math
from collections.abc import Callable

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.reference import Reference
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.schema.policy import ReachConfig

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


def pose_within(reach: ReachConfig, shares: Array) -> Array:
    """A position and a wxyz quaternion, this far along each of the six ranges."""
    low, high = np.array([reach.lower + reach.rpy_lower, reach.upper + reach.rpy_upper])
    values, quaternion = low + shares * (high - low), np.empty(4)
    mujoco.mju_euler2Quat(quaternion, values[3:], "XYZ")
    return np.r_[values[:3], quaternion]


def is_among_objects(robot: Robot, reach: ReachConfig) -> bool:
    """Whether an object should reach the goal, or the goal is given in an object's frame."""
    places = (reach.body, reach.frame) if robot.config.objects else ()
    return any(scene_of(robot).object_at(place, "policy.reach") for place in places)


def body_of(robot: Robot, reach: ReachConfig) -> int:
    """The one that should reach the goal."""
    try:
        return robot.body_id(reach.body)
    except InputError as error:
        raise InputError(f"policy.reach: {error}") from None


class BodyPose:
    """The pose of the body that reaches, as a goal gives it."""

    def __init__(self, robot: Robot, reach: ReachConfig) -> None:
        self._model, self._data = robot.model, mujoco.MjData(robot.model)
        self._body = body_of(robot, reach)
        try:
            self._frame = robot.body_id(reach.frame) if reach.frame else 0
        except InputError as error:
            raise InputError(f"policy.reach: {error}") from None

    def __call__(self, qpos: Array) -> Array:
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        return self.read(self._data)

    def read(self, data: mujoco.MjData) -> Array:
        """From bodies that have been placed."""
        pose, back = np.empty(7), np.empty(7)
        frame, body = data.body(self._frame), data.body(self._body)
        mujoco.mju_negPose(back[:3], back[3:], frame.xpos, frame.xquat)
        mujoco.mju_mulPose(pose[:3], pose[3:], back[:3], back[3:], body.xpos, body.xquat)
        return pose


class PoseError:
    """In m. A tool's frame is often turned from one model to another, so only distance counts."""

    def __init__(self, robot: Robot, reach: ReachConfig) -> None:
        self._pose = BodyPose(robot, reach)

    def __call__(self, goal: Array, qpos: Array, qvel: Array) -> float:
        return math.dist(self._pose(qpos)[:3], goal[:3])


class MotionError:
    """The RMS distance of the joints from the reference's, in rad."""

    def __init__(self, robot: Robot, reference: Reference) -> None:
        self._reference, self._joints = reference, robot.qpos_index[~robot.wheels]

    def __call__(self, goal: Array, qpos: Array, qvel: Array) -> float:
        return rms((qpos - self._reference.at(goal[0])[0])[self._joints])
