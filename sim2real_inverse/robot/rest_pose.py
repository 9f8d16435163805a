"""The pose in which a legged robot lies."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

_HEIGHT_LEFT = 0.45  # Of the standing height: low enough that a fall from it is harmless.
_STEPS = 30  # Of inverse kinematics.
_DAMPING = 1e-4  # m^2, of those steps, for a leg that is straight


def rest_pose(robot: Robot) -> Array:
    """The robot file's, or else `home` with the feet drawn straight up under the base."""
    given = robot.config.safety.rest_pose
    if given is not None:
        return np.clip(given, robot.limits.lower, robot.limits.upper)
    model, data, ground = robot.model, mujoco.MjData(robot.model), robot.base.ground
    feet = ground.feet
    if not feet:
        return robot.home
    data.qpos[:] = ground.place(robot.home_qpos)
    mujoco.mj_kinematics(model, data)
    start = data.geom_xpos[feet].copy()
    lift = np.array([0, 0, (1 - _HEIGHT_LEFT) * data.qpos[2]])
    pose, jacobian = robot.home.copy(), np.zeros((len(feet), 3, model.nv))
    # Small steps keep each knee bent the way that it is at home.
    for share in np.minimum(1.0, np.linspace(0, 1.2, _STEPS)):
        mujoco.mj_comPos(model, data)
        for foot, rows in zip(feet, jacobian, strict=True):
            mujoco.mj_jacGeom(model, data, rows, None, foot)
        slope = jacobian[:, :, robot.dof_index].reshape(-1, robot.size)
        error = (start + share * lift - data.geom_xpos[feet]).ravel()
        pose += np.linalg.solve(slope.T @ slope + _DAMPING * np.eye(robot.size), slope.T @ error)
        data.qpos[robot.qpos_index] = pose = np.clip(pose, robot.limits.lower, robot.limits.upper)
        mujoco.mj_kinematics(model, data)
    return pose
