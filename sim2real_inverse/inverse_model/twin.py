"""The physical parameters in which a robot may differ from its simulator."""

import copy
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

# A command is taken to have had all its effect after this many seconds.
COMMAND_MEMORY = 0.2


@dataclass(frozen=True)
class Physics:
    """Values a joint, then values a body in `bodies`. SI units."""

    delay: float
    lag: float
    strength: Array
    friction: Array
    damping: Array
    armature: Array
    gravity: Array
    bodies: Array
    added_mass: Array
    added_moment: Array
    """The body's whole mass times the shift of its centre of mass, in the body's frame."""
    added_inertia: Array

    @staticmethod
    def of_source(robot: Robot, bodies: list[int] | None = None) -> "Physics":
        """The simulator's own values."""
        model, dofs = robot.model, robot.dof_index
        bodies = robot.payload_bodies if bodies is None else bodies
        return Physics(
            delay=0.0,
            lag=0.0,
            strength=np.ones(robot.size),
            friction=model.dof_frictionloss[dofs],
            damping=model.dof_damping[dofs],
            armature=model.dof_armature[dofs],
            gravity=model.opt.gravity.copy(),
            bodies=np.array(bodies, dtype=np.int64),
            added_mass=np.zeros(len(bodies)),
            added_moment=np.zeros((len(bodies), 3)),
            added_inertia=np.zeros(len(bodies)),
        )

    def for_bodies(self, bodies: list[int]) -> "Physics":
        """With a row for each of these, which is zero for any that had none."""
        own = self.bodies.tolist()
        if own == bodies:
            return self
        choice = np.equal.outer(bodies, own).astype(float)
        return replace(
            self,
            bodies=np.array(bodies, dtype=np.int64),
            added_mass=choice @ self.added_mass,
            added_moment=choice @ self.added_moment,
            added_inertia=choice @ self.added_inertia,
        )

    def build(self, robot: Robot) -> mujoco.MjModel:
        """The robot's model with these values. Delay and lag are left to the caller."""
        model, dofs = copy.copy(robot.model), robot.dof_index
        model.actuator_gainprm[:, 0] *= self.strength
        model.actuator_biasprm[:, 1] *= self.strength
        model.dof_frictionloss[dofs] = self.friction
        model.dof_damping[dofs] = self.damping
        model.dof_armature[dofs] = self.armature
        model.opt.gravity[:] = self.gravity
        model.body_mass[self.bodies] += self.added_mass
        model.body_ipos[self.bodies] += self.added_moment / model.body_mass[self.bodies, None]
        model.body_inertia[self.bodies] += self.added_inertia[:, None]
        masses_changed(model, self.bodies.tolist())
        return model


def masses_changed(model: mujoco.MjModel, shifted: list[int]) -> None:
    """Updates what MuJoCo derives from masses, and from the `shifted` bodies' centres of mass."""
    # These shortcuts assume that centres of mass are where the compiler saw them.
    model.body_sameframe[shifted] = 0
    model.geom_sameframe[np.isin(model.geom_bodyid, shifted)] = 0
    model.site_sameframe[np.isin(model.site_bodyid, shifted)] = 0
    mujoco.mj_setConst(model, mujoco.MjData(model))


def spare_inertia(robot: Robot, bodies: Array) -> Array:
    """How much each body could lose about every axis, and still be a possible body."""
    moments = robot.model.body_inertia[bodies]
    return np.maximum(0.0, moments.sum(axis=1) - 2 * moments.max(axis=1, initial=0.0))


def memory_ticks(dt: float) -> int:
    return max(3, round(COMMAND_MEMORY / dt))


def lag_step(lag: float, dt: float) -> float:
    """How far a first-order lag moves towards its input in a tick. Its mean delay is `lag`."""
    return dt / (lag + dt)


def command_response(delay: float, lag: float, dt: float) -> Array:
    """Weights over past commands, oldest first, that give the command now acting on the drive."""
    ages = np.arange(memory_ticks(dt))
    delayed = np.maximum(0.0, 1 - np.abs(ages - delay / dt))
    weights = np.convolve(delayed, (1 - lag_step(lag, dt)) ** ages)[: len(ages)]
    return np.ascontiguousarray(weights[::-1] / weights.sum())
