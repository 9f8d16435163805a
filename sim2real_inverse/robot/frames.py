"""Velocities and gravity, as a base feels them."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown


class Placement:
    """A site of the robot's, or else a body, or with no name the base. `key` is what named it."""

    def __init__(self, model: mujoco.MjModel, base: int, name: str | None, key: str) -> None:
        self._model, self._data = model, mujoco.MjData(model)
        own = model.body_rootid == model.body_rootid[base]
        bodies = {model.body(index).name: index for index in np.flatnonzero(own).tolist()}
        on_it = np.flatnonzero(own[model.site_bodyid]).tolist()
        sites = {model.site(index).name: index for index in on_it}
        if name and name not in sites and name not in bodies:
            raise InputError(
                f"{key}: {unknown('site or body', name, filter(None, sites | bodies))}"
            )
        if name and name in sites:
            self._kind, self._id = mujoco.mjtObj.mjOBJ_SITE, sites[name]
            self.body, self._view = int(model.site_bodyid[self._id]), self._data.site(self._id)
        else:
            self._kind, self._id = mujoco.mjtObj.mjOBJ_XBODY, bodies[name] if name else base
            self.body, self._view = self._id, self._data.body(self._id)

    def pose(self, qpos: Array) -> tuple[Array, Array]:
        """Its position and the matrix of its axes, in the world's frame."""
        self._data.qpos[:] = qpos
        mujoco.mj_kinematics(self._model, self._data)
        return self._view.xpos.copy(), self._view.xmat.reshape(3, 3).copy()

    def __call__(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array, Array]:
        """Its `pose`, and its linear and angular velocity in the world's frame."""
        model, data, (position, axes) = self._model, self._data, self.pose(qpos)
        data.qvel[:] = qvel
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_objectVelocity(model, data, self._kind, self._id, twist := np.empty(6), 0)
        return position, axes, twist[3:], twist[:3]


class BaseFrame:
    """Of a fixed base, which is level and at rest."""

    def measure(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
        """Linear velocity, angular velocity and the direction of gravity, in this frame."""
        return np.zeros(3), np.zeros(3), np.array([0.0, 0.0, -1.0])


class FloatingFrame(BaseFrame):
    """Fixed to a floating base, at this position and with these axes in the base's frame."""

    def __init__(self, position: Array, axes: Array) -> None:
        self._rotation, self._lever = axes, np.cross(np.eye(3), position)

    def measure(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
        flat = np.empty(9)
        mujoco.mju_quat2Mat(flat, qpos[3:7])
        base = flat.reshape(3, 3)
        linear = qvel[:3] @ base + qvel[3:6] @ self._lever
        return linear @ self._rotation, qvel[3:6] @ self._rotation, -base[2] @ self._rotation


class LinkFrame(BaseFrame):
    """On a link that joints move against the base."""

    def __init__(self, place: Placement) -> None:
        self._place = place

    def measure(self, qpos: Array, qvel: Array) -> tuple[Array, Array, Array]:
        _, axes, linear, angular = self._place(qpos, qvel)
        return linear @ axes, angular @ axes, -axes[2]
