"""What a gap does to a stand-in robot that no MuJoCo parameter can."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Generic, TypeVar

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.gap import Gap, Push, Wall

_JITTER_HOLD = 0.02  # s between draws of the delay
_WALL_TIME = 0.004  # s: a wall's damping over its stiffness
_ROPE_STIFFNESS, _ROPE_DAMPING = 120.0, 12.0  # 1/s^2, 1/s: it settles within a second


Sent = TypeVar("Sent")


class DelayLine(Generic[Sent]):
    """Commands on their way to the drives. They never overtake each other."""

    def __init__(self, gap: Gap, dt: float, random: np.random.Generator) -> None:
        self._gap, self._dt, self._random = gap, dt, random
        self._hold = max(1, round(_JITTER_HOLD / dt))
        self._delay = round(gap.delay / dt)
        self._in_flight: deque[Sent] = deque()
        self._period = max(1, round(gap.drives.bus_period / dt))
        self._ticks = 0

    def __call__(self, command: Sent) -> Sent:
        """The command that arrives in the tick in which this one is sent."""
        if self._gap.jitter and self._ticks % self._hold == 0:
            change = self._gap.jitter * self._random.uniform(-1, 1)
            self._delay = max(0, round((self._gap.delay + change) / self._dt))
        self._in_flight.append(self._in_flight[-1] if self._ticks % self._period else command)
        self._ticks += 1
        while len(self._in_flight) > self._delay + 1:
            self._in_flight.popleft()
        return self._in_flight[0]


class Pushes:
    """Level shoves from random directions."""

    def __init__(self, push: Push, random: np.random.Generator) -> None:
        self._push, self._random = push, random
        self._number = -1

    def __call__(self, time: float) -> tuple[float, float]:
        number, elapsed = divmod(time + 1e-9 - self._push.interval / 2, self._push.interval)
        if number < 0 or elapsed >= self._push.duration:
            return 0.0, 0.0
        if number != self._number:
            self._number, self._heading = int(number), self._random.uniform(0, math.tau)
        return self._push.force * math.cos(self._heading), self._push.force * math.sin(
            self._heading
        )


def tether_wrench(share: float, model: mujoco.MjModel, data: mujoco.MjData, at: Array) -> Array:
    """The force and torque on a floating base. All of its weight lifts it, level, to `at`."""
    mass = model.body_subtreemass[0]
    wrench: Array = np.r_[-share * mass * model.opt.gravity, 0, 0, 0]
    if share == 1:
        axes = data.xmat[model.jnt_bodyid[0]].reshape(3, 3)
        wrench[:3] += mass * (
            _ROPE_STIFFNESS * (at - data.qpos[:3]) - _ROPE_DAMPING * data.qvel[:3]
        )
        turn = (
            _ROPE_STIFFNESS * np.cross(axes[:, 2], [0, 0, 1])
            - _ROPE_DAMPING * axes @ data.qvel[3:6]
        )
        wrench[3:] = model.body_inertia[model.jnt_bodyid[0]].min() * 4 * turn
    return wrench


def wall_force(
    walls: Sequence[Wall], model: mujoco.MjModel, data: mujoco.MjData, body: int
) -> Array:
    """On the centre of a body, N."""
    force, velocity = np.zeros(3), np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_BODY, body, velocity, 0)
    for wall in walls:
        normal = np.array(wall.normal) / np.linalg.norm(wall.normal)
        if (depth := (wall.point - data.xipos[body]) @ normal) > 0:
            force += normal * wall.stiffness * max(0.0, depth - _WALL_TIME * velocity[3:] @ normal)
    return force


class ExtraForces:
    """Joint torques from ripple, drag and a cord."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        self._home = robot.home
        self._drag = robot.per_joint(gap.drag, "drag")
        ripple, cord = gap.ripple, gap.cord
        self._ripple = robot.per_joint(ripple.amplitude if ripple else None, "ripple.amplitude")
        self._frequency = ripple.frequency if ripple else 0.0
        self._stiffness = _by_name(robot, cord.stiffness if cord else {})
        self._arms = _by_name(robot, cord.arms if cord else {})
        self._preload = cord.preload if cord else 0.0
        self.present = bool(ripple or cord or self._drag.any())

    def __call__(self, q: Array, dq: Array) -> Array:
        stretch = max(0.0, float(self._arms @ (q - self._home)) + self._preload)
        ripple: Array = self._ripple * np.sin(self._frequency * q)
        return ripple - self._drag * dq * np.abs(dq) - self._stiffness * stretch


def _by_name(robot: Robot, values: dict[str, float]) -> Array:
    for name in values:
        if name not in robot.joints:
            raise unknown("joint", name, robot.joints)
    return np.array([values.get(name, 0.0) for name in robot.joints])
