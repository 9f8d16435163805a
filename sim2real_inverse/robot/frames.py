"""Velocities and gravity, as a base feels them."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown


class BaseFrame:
    """Of a fixed base, which is level and at rest."""

    def measure(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
        """Linear velocity, angular velocity and the direction of gravity, in this frame."""
        return np.zeros(3), np.zeros(3), np.array([0.0, 0.0, -1.0])


class FloatingFrame(BaseFrame):
    """Fixed to a floating base: at a site, or at the base's origin."""

    def __init__(self, model: mujoco.MjModel, base: int, site: str | None) -> None:
        self._rotation = np.eye(3)
        self._lever = np.zeros((3, 3))
        if site is None:
            return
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
        flat = np.empty(9)
        mujoco.mju_quat2Mat(flat, qpos[3:7])
        base = flat.reshape(3, 3)
        linear = qvel[:3] @ base + qvel[3:6] @ self._lever
        return linear @ self._rotation, qvel[3:6] @ self._rotation, -base[2] @ self._rotation
