"""The observation that a network policy was trained on."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policy_config import NetworkConfig

_BASE_TERMS = ("base_linear_velocity", "base_angular_velocity", "projected_gravity")


class BaseFrame:
    """A frame fixed to the floating base: a site, or the base's origin."""

    def __init__(self, robot: Robot, site: str | None) -> None:
        self._rotation = np.eye(3)
        self._lever = np.zeros((3, 3))
        if site is None:
            return
        model, base = robot.model, robot.base_body
        on_base = np.flatnonzero(model.body_weldid[model.site_bodyid] == base)
        names = [model.site(int(index)).name for index in on_base]
        if site not in names:
            raise InputError(f"policy.base_site: {unknown('site on the base', site, names)}")
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        to_base = data.xmat[base].reshape(3, 3).T
        self._rotation = to_base @ data.site(site).xmat.reshape(3, 3)
        self._lever = np.cross(np.eye(3), to_base @ (data.site(site).xpos - data.xpos[base]))

    def measure(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
        """Linear velocity, angular velocity and the direction of gravity, in this frame."""
        flat = np.empty(9)
        mujoco.mju_quat2Mat(flat, qpos[3:7])
        base = flat.reshape(3, 3)
        linear = qvel[:3] @ base + qvel[3:6] @ self._lever
        return linear @ self._rotation, qvel[3:6] @ self._rotation, -base[2] @ self._rotation


class Observation:
    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        self._robot = robot
        self._names = [term.name for term in config.observations]
        self._frame = BaseFrame(robot, config.base_site) if robot.floating else None
        scales, clips = [], []
        for term in config.observations:
            if term.name in _BASE_TERMS and not robot.floating:
                raise InputError(f"policy.observations: {term.name} needs a floating base")
            size = 3 if term.name in (*_BASE_TERMS, "velocity_command") else robot.size
            if len(term.scale) not in (1, size):
                raise InputError(
                    f"policy.observations: the scale of {term.name} has {len(term.scale)} values;"
                    f" give 1 or {size}"
                )
            scales.append(np.broadcast_to(term.scale, size))
            clips.append(np.full(size, term.clip or np.inf))
        self._scale, self._clip = np.concatenate(scales), np.concatenate(clips)
        self.size = len(self._scale)

    def __call__(self, qpos: Array, qvel: Array, last_action: Array, command: Array) -> Array:
        robot = self._robot
        terms = {
            "joint_position": qpos[robot.qpos_index] - robot.home,
            "joint_velocity": qvel[robot.dof_index],
            "last_action": last_action,
            "velocity_command": command,
        }
        if self._frame is not None:
            terms.update(zip(_BASE_TERMS, self._frame.measure(qpos, qvel), strict=True))
        values = np.concatenate([terms[name] for name in self._names])
        return np.minimum(np.maximum(values, -self._clip), self._clip) * self._scale
