"""The twin's values as one vector, with what is believed of them before any data."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import COMMAND_MEMORY, Physics, spare_inertia
from sim2real_inverse.robot.model import Robot

_NAMES = (
    "delay",
    "lag",
    "strength",
    "friction",
    "damping",
    "armature",
    "gravity",
    "added_mass",
    "added_moment",
    "added_inertia",
)
# One robot's drives tend to be wrong in the same way, so one joint informs the others.
_JOINT_CORRELATION = {"strength": 0.95, "friction": 0.5, "damping": 0.5, "armature": 0.5}
_PINNED = 1e-6
_ANYTHING = 20.0


class TwinParameters:
    def __init__(self, robot: Robot) -> None:
        self.source = source = Physics.of_source(robot)
        edges = np.cumsum([0, *(np.size(getattr(source, name)) for name in _NAMES)])
        self.at = {name: slice(*edges[i : i + 2]) for i, name in enumerate(_NAMES)}
        self.prior_mean = self.pack(source)
        self.prior_spread = np.maximum(self.pack(_prior_spread(robot, source)), _PINNED)
        blocks = []
        for name, where in self.at.items():
            shared, size = _JOINT_CORRELATION.get(name, 0.0), where.stop - where.start
            blocks.append(shared + (1 - shared) * np.eye(size))
        self.prior_precision: Array = np.linalg.inv(block_diag(*blocks))
        """Of the values in units of `prior_spread`."""
        self.lower, self.upper = np.zeros(edges[-1]), np.full(edges[-1], np.inf)
        self.upper[self.at["delay"]] = COMMAND_MEMORY / 2
        self.upper[self.at["lag"]] = COMMAND_MEMORY / 5
        self.lower[self.at["strength"]], self.upper[self.at["strength"]] = 0.2, 4.0
        self.lower[self.at["gravity"]] = self.lower[self.at["added_moment"]] = -np.inf
        self.lower[self.at["added_mass"]] = -0.7 * robot.model.body_mass[source.bodies]
        self.lower[self.at["added_inertia"]] = -0.95 * spare_inertia(robot, source.bodies)
        self.lower[self.at["armature"]] = 0.2 * source.armature
        if not robot.has_model:
            # Any lighter, and a servoed joint could not be simulated at this rate.
            self.lower[self.at["armature"]] = 1e-4 + robot.drives.kp * robot.dt**2

    @staticmethod
    def pack(physics: Physics) -> Array:
        return np.concatenate([np.ravel(getattr(physics, name)) for name in _NAMES])

    def start_at(self, physics: Physics) -> Array:
        return self.pack(physics.for_bodies(self.source.bodies.tolist()))

    def unpack(self, values: Array) -> Physics:
        parts: dict[str, Any] = {name: values[where].copy() for name, where in self.at.items()}
        parts["added_moment"] = parts["added_moment"].reshape(-1, 3)
        parts.update(delay=parts["delay"].item(), lag=parts["lag"].item())
        return replace(self.source, **parts)


def _prior_spread(robot: Robot, source: Physics) -> Physics:
    """Broad, and scaled to the robot, so that one set of defaults serves any."""
    if not robot.has_model:
        # Nothing gives a scale, so the drives set it, and all else is free.
        free = np.full(robot.size, _ANYTHING)
        drives = replace(source, strength=0 * free, friction=free, damping=free, armature=free / 10)
        return replace(drives, delay=0.03, lag=0.015, gravity=np.zeros(3))
    model, inertia = robot.model, robot.free_inertia
    effort = np.where(np.isfinite(robot.drives.effort), robot.drives.effort, 200 * inertia)
    mass = model.body_mass[model.body_weldid > 0].sum()
    size = model.body_pos[model.body_weldid > 0]
    length = max(float(np.linalg.norm(size[1:], axis=1).mean()) if len(size) > 1 else 0.0, 0.05)
    payload = np.full(len(source.bodies), 0.3 * mass / max(1, len(source.bodies)))
    return replace(
        source,
        delay=0.03,
        lag=0.015,
        strength=np.full(robot.size, 0.3),
        friction=source.friction + 0.03 * effort,
        damping=2 * source.damping + 0.02 * effort,
        armature=0.7 * source.armature + 0.2 * inertia,
        gravity=np.full(3, robot.config.inverse_model.gravity_uncertainty),
        added_mass=payload,
        added_moment=np.repeat(0.5 * length * payload, 3).reshape(-1, 3),
        added_inertia=np.maximum(
            payload * (0.3 * length) ** 2, 0.5 * spare_inertia(robot, source.bodies)
        ),
    )
