"""The motion that a tracking policy follows."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.motion_files import Frames, read_motion
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import PolicyConfig

_UNIT_TOLERANCE = 0.02  # Of a quaternion's length.
_PAST_LIMITS = 1.0  # rad: a retargeted motion grazes the limits, and no more


class Reference:
    """Its frames, as the model's `qpos` and `qvel`. Joints that it lacks stay at home."""

    def __init__(self, robot: Robot, frames: Frames, joints: list[str], rate: float) -> None:
        self._rate, self.duration = rate, (len(frames.q) - 1) / rate
        columns = [robot.joints.index(name) for name in joints]
        self.qpos = np.tile(robot.home_qpos, (len(frames.q), 1))
        self.qpos[:, robot.qpos_index[columns]] = frames.q
        if robot.base.floats and frames.root is not None:
            wxyz = frames.root[:, 3:] / np.linalg.norm(frames.root[:, 3:], axis=1, keepdims=True)
            signs = np.cumprod(np.where((wxyz[1:] * wxyz[:-1]).sum(axis=1) < 0, -1, 1))
            self.qpos[:, :7] = np.c_[frames.root[:, :3], wxyz * np.append(1, signs)[:, None]]
        self.qvel = np.zeros((len(self.qpos), robot.model.nv))
        for row, now, later in zip(self.qvel, self.qpos, self.qpos[1:], strict=False):
            mujoco.mj_differentiatePos(robot.model, row, 1 / rate, now, later)
        if frames.dq is not None:
            self.qvel[:-1, robot.dof_index[columns]] = frames.dq[:-1]

    def at(self, time: float) -> tuple[Array, Array]:
        """After its end it stands still in its last pose."""
        frame = min(max(time, 0.0), self.duration) * self._rate
        row = min(int(frame), len(self.qpos) - 2)
        qpos, qvel = (
            a[row] + (frame - row) * (a[row + 1] - a[row]) for a in (self.qpos, self.qvel)
        )
        return qpos, qvel


def reference_of(robot: Robot, policy: PolicyConfig) -> Reference:
    """Raises `InputError` if the policy has none, or it does not fit the robot."""
    if (motion := getattr(policy, "motion", None)) is None:
        raise InputError("policy.motion is needed, since the policy observes a reference motion")
    joints = motion.joints or getattr(policy, "joints", None) or robot.joints
    try:
        for name in set(joints) - set(robot.joints):
            raise unknown("joint", name, robot.joints)
        frames = read_motion(motion.file, tuple(joints))
        _check(robot, frames, joints)
    except InputError as error:
        raise InputError(f"policy.motion: {error}") from None
    return Reference(robot, frames, joints, motion.rate or frames.rate or policy.rate)


def _check(robot: Robot, frames: Frames, joints: list[str]) -> None:
    if robot.base.floats and frames.root is None:
        raise InputError("a floating base's motion needs its root's position and quaternion")
    if frames.root is not None:
        lengths = np.linalg.norm(frames.root[:, 3:], axis=1)
        for frame in np.flatnonzero(np.abs(lengths - 1) > _UNIT_TOLERANCE):
            raise InputError(f"the root's quaternion in frame {frame + 1} is not of unit length")
    columns = [robot.joints.index(name) for name in joints]
    within = np.clip(frames.q, robot.limits.lower[columns], robot.limits.upper[columns])
    for frame, column in np.argwhere(np.abs(frames.q - within) > _PAST_LIMITS):
        raise InputError(
            f"{joints[column]} is at {frames.q[frame, column]:.3g} in frame {frame + 1}, far"
            " outside its limits; is it in degrees, or in another order than policy.motion.joints?"
        )
