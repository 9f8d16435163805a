"""Terms of the ground under a legged robot, as it is estimated."""

import math
from collections.abc import Callable

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import Read, from_input, plain, term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rotations import rotated
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm

_MOST_RAYS = 10_000  # Far more than any policy takes.


@term(needs_imu=True, required=("bodies",))
def _foot_contacts(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    model, data, ground = robot.model, mujoco.MjData(robot.model), robot.base.ground
    links = [robot.base.place(name, "foot_contacts").body for name in own.bodies or ()]
    feet = model.body_weldid[links]

    def read(state: PolicyState) -> Array:
        data.qpos[:] = ground.located(state.qpos)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        pairs = data.contact.geom.reshape(-1, 2)
        touching = model.geom_bodyid[pairs[(pairs == ground.floor).any(axis=1)]]
        return np.isin(feet, model.body_weldid[touching]).astype(float)

    return plain(read)


def scan_offsets(robot: Robot, own: ObservationTerm) -> Callable[[Array], tuple[Array, Array]]:
    """From a `qpos` to the centre of a height scan, and its points' level offsets from there."""
    step, size = own.resolution or math.inf, own.size or []
    if math.prod(side / step + 1 for side in size) > _MOST_RAYS or not robot.base.has_floor:
        raise InputError(f"height_scan needs a floor, and has at most {_MOST_RAYS:,} points")
    place = robot.base.place(own.bodies[0] if own.bodies else None, "height_scan")
    sides = (np.arange(-side / 2, side / 2 + 1e-9, step) for side in size)
    grid = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)

    def locate(qpos: Array) -> tuple[Array, Array]:
        position, axes = place.pose(qpos)
        cos, sin = axes[:2, 0] / (math.hypot(*axes[:2, 0]) or 1.0)
        return position, grid @ np.array([[cos, sin], [-sin, cos]])

    return locate


@term(needs_imu=True, required=("size", "resolution"), optional=("bodies", "source"))
def _height_scan(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    ground, locate = robot.base.ground, scan_offsets(robot, own)

    def read(state: PolicyState) -> Array:
        position, offsets = locate(ground.located(state.qpos))
        normal = rotated(robot.model.geom_quat[ground.floor], np.array([0.0, 0.0, 1.0]))
        above = (position - robot.model.geom_pos[ground.floor]) @ normal
        return np.divide(above + offsets @ normal[:2], normal[2])

    return from_input(robot, own, plain(read), len(locate(robot.home_qpos)[1]))
