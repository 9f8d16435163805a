"""Actions in task space: from a target for the tool to commands for the joints."""

import math

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import FROM_XYZW, composed, pose_error, pose_in, seen_from, turned
from sim2real_inverse.robot.scene import find_place, fixed_pose
from sim2real_inverse.schema.policy import ToolConfig

_POSTURE_GAIN = 10.0  # 1/s^2 towards home, for the joints that the target leaves free


class ToolControl:
    """Differential inverse kinematics for servos and velocity drives, and operational-space
    control for torques. It is one damped least-squares step, as in training, and no solver's."""

    def __init__(self, robot: Robot, config: ToolConfig, joints: Array, is_relative: bool) -> None:
        if robot.base.moves:
            raise InputError("policy.action.tool needs a fixed base")
        if len(set(robot.drives.rows[joints])) > 1:
            raise InputError("policy.action.tool: its joints need one mode; see action.joints")
        self._robot, self._config, self._joints = robot, config, joints
        self._place = find_place(robot.model, config.at, "policy.action.tool.at")
        self._frame = fixed_pose(robot.model, config.frame, "policy.action.tool.frame")
        self._dynamics, self._data = Dynamics(robot), mujoco.MjData(robot.model)
        self._axes = 3 if config.command == "position" else 6
        self.size = self._axes + (self._axes > 3 and not is_relative)
        if not self._jacobian(robot.home).any():
            raise InputError(f"policy.action.tool.at: the joints do not move {config.at.name}")

    def present(self, q: Array) -> Array:
        """The tool's pose, in the frame of its targets."""
        return seen_from(self._frame, self._pose(q))

    def target(self, values: Array, q: Array) -> Array:
        """For an absolute action. A quaternion of no length keeps the orientation."""
        if self._axes == 3 or not np.linalg.norm(values[3:]):
            return np.append(values[:3], self.present(q)[3:])
        pose = values[FROM_XYZW] if self._config.quaternion == "xyzw" else values
        return np.append(pose[:3], pose[3:] / np.linalg.norm(pose[3:]))

    def moved(self, pose: Array, values: Array) -> Array:
        """For a relative action: a shift, and a turn about the frame's axes."""
        pose = turned(pose, values[3:] if self._axes > 3 else np.zeros(3))
        pose[:3] += values[:3]
        return pose

    def command(self, target: Array, q: Array, dq: Array) -> Array:
        """For its joints."""
        robot, joints = self._robot, self._joints
        error = pose_error(composed(self._frame, target), self._pose(q))[: self._axes]
        jacobian = self._jacobian(q)
        if robot.drives.take_torques[joints[0]]:
            return self._torque(error, jacobian, q, dq)
        step: Array = self._inverse(jacobian, jacobian.T) @ error
        if robot.drives.servos[joints[0]]:
            return np.add(q[joints], step)
        return math.sqrt(self._config.kp) * step

    def _torque(self, error: Array, jacobian: Array, q: Array, dq: Array) -> Array:
        config, joints, ddq = self._config, self._joints, np.zeros(len(q))
        inertia = self._dynamics.inertia(q)[np.ix_(joints, joints)]
        inverse = self._inverse(jacobian, np.linalg.solve(inertia, jacobian.T))
        damping = 2 * math.sqrt(config.kp) if config.kd is None else config.kd
        wanted = config.kp * error - damping * jacobian @ dq[joints]
        posture = _POSTURE_GAIN * (self._robot.home - q) - 2 * math.sqrt(_POSTURE_GAIN) * dq
        ddq[joints] = posture[joints] + inverse @ (wanted - jacobian @ posture[joints])
        torque: Array = self._dynamics.joint_inverse(q, dq, ddq)[joints]
        return torque

    def _inverse(self, jacobian: Array, weighted: Array) -> Array:
        damped = jacobian @ weighted + self._config.damping**2 * np.eye(self._axes)
        inverse: Array = np.linalg.solve(damped, weighted.T).T
        return inverse

    def _pose(self, q: Array) -> Array:
        self._data.qpos[self._robot.qpos_index] = q
        mujoco.mj_kinematics(self._robot.model, self._data)
        return pose_in(self._data, self._place)

    def _jacobian(self, q: Array) -> Array:
        model, point = self._robot.model, self._pose(q)[:3]
        whole = np.empty((6, model.nv))
        mujoco.mj_comPos(model, self._data)
        mujoco.mj_jac(model, self._data, whole[:3], whole[3:], point, self._place[0])
        return whole[: self._axes, self._robot.dof_index[self._joints]]
