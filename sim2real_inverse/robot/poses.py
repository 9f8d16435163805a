"""Poses as seven numbers: a position, and a wxyz quaternion."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError

FROM_XYZW, TO_XYZW = [0, 1, 2, 6, 3, 4, 5], [0, 1, 2, 4, 5, 6, 3]
_UNIT_TOLERANCE = 0.01  # Of a quaternion's length, which is often typed with three digits.


def checked_pose(given: object, what: str) -> Array:
    """`what` names it in an error."""
    pose = finite_numbers(given, 7, f"{what}, as a position and a wxyz quaternion,")
    if abs(np.linalg.norm(pose[3:]) - 1) > _UNIT_TOLERANCE:
        raise InputError("the orientation is not a unit quaternion")
    return pose


def composed(frame: Array, pose: Array) -> Array:
    """A pose that is given in `frame`, in the frame that `frame` is given in."""
    result = np.empty(7)
    mujoco.mju_mulPose(result[:3], result[3:], frame[:3], frame[3:], pose[:3], pose[3:])
    return result


def seen_from(frame: Array, pose: Array) -> Array:
    """The inverse of `composed`."""
    back = np.empty(7)
    mujoco.mju_negPose(back[:3], back[3:], frame[:3], frame[3:])
    return composed(back, pose)


def shifted(pose: Array, point: list[float] | Array) -> Array:
    """To a point in its own frame."""
    return composed(pose, np.r_[point, 1.0, 0.0, 0.0, 0.0])


def turned(pose: Array, turn: Array) -> Array:
    """In place, about an axis of the outer frame, by its length in rad."""
    result, own = pose.copy(), np.array([1.0, 0.0, 0.0, 0.0])
    mujoco.mju_quatIntegrate(own, turn, 1.0)
    mujoco.mju_mulQuat(result[3:], own, pose[3:])
    return result


def pose_error(wanted: Array, pose: Array) -> Array:
    """The shift and the shortest turn from `pose` to `wanted`, in the outer frame."""
    error, turn = np.empty(6), np.empty(3)
    mujoco.mju_subQuat(turn, wanted[3:], pose[3:])
    mujoco.mju_rotVecQuat(error[3:], turn, pose[3:])
    error[:3] = wanted[:3] - pose[:3]
    return error


def pose_in(data: mujoco.MjData, place: tuple[int, Array]) -> Array:
    """Of a place that `find_place` gave, once the bodies have been placed."""
    body, local = place
    return composed(np.concatenate([data.xpos[body], data.xquat[body]]), local)
