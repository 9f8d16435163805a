"""Rotors behind gears that flex or have play. MuJoCo moves the links, and this the rotors."""

import math

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.twin import masses_changed
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.drive_gap import DriveGap

_STEP = 0.0005  # s
_STIFFEST = 0.4 / _STEP  # rad/s: a faster resonance could not be integrated
_DAMPING_RATIO = 0.1  # Of a gearbox against its rotor, as is measured on harmonic drives.
_LINK_SHARE = 0.1  # Of the armature, which is the gearbox's output stage.


class Gearboxes:
    """Takes the drives, the armature and the friction out of `model`, and simulates them here."""

    def __init__(self, robot: Robot, gap: DriveGap, model: mujoco.MjModel) -> None:
        self._robot, self._model, dofs = robot, model, robot.dof_index
        armature = model.dof_armature[dofs]
        if armature.min() <= 0:
            raise InputError("drives.stiffness and drives.backlash need armature on every joint")
        self._inertia, self._viscous = (1 - _LINK_SHARE) * armature, model.dof_damping[dofs]
        link = robot.free_inertia - robot.model.dof_armature[dofs] + _LINK_SHARE * armature
        reduced = 1 / (1 / link + 1 / self._inertia)
        asked = robot.per_joint(gap.stiffness, "drives.stiffness", np.inf)
        self._stiffness = np.minimum(asked, reduced * _STIFFEST**2)
        self._damping = 2 * _DAMPING_RATIO * np.sqrt(self._stiffness * reduced)
        self._play = robot.per_joint(gap.backlash, "drives.backlash")
        self._steps = math.ceil(robot.dt / _STEP - 1e-6)
        model.opt.timestep = robot.dt / self._steps
        model.dof_armature[dofs], model.dof_damping[dofs] = _LINK_SHARE * armature, 0.0
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
        masses_changed(model, [])

    def reset(self, data: mujoco.MjData) -> None:
        """The gears of a mounted robot start wound up by its weight."""
        robot = self._robot
        q, self.dq = data.qpos[robot.qpos_index], data.qvel[robot.dof_index]
        weight = Dynamics(robot, self._model).gravity(q) * (not robot.base.moves)
        self.q = q + weight / self._stiffness + self._play * np.sign(weight.round(6))

    def advance(self, data: mujoco.MjData) -> None:
        """One tick, under `data.ctrl` and `data.qfrc_applied`."""
        model, rows, dofs = self._model, self._robot.qpos_index, self._robot.dof_index
        step, applied = model.opt.timestep, data.qfrc_applied[dofs]
        friction, model.dof_frictionloss[dofs] = model.dof_frictionloss[dofs], 0.0
        pull, (kp, kd) = model.actuator_gainprm[:, 0] * data.ctrl, -model.actuator_biasprm[:, 1:3].T
        least, most = np.where(
            model.actuator_forcelimited, model.actuator_forcerange.T, [[-np.inf], [np.inf]]
        )
        reach = step / (self._inertia + step * (self._viscous + kd))
        for _ in range(self._steps):
            twist = self.q - data.qpos[rows]
            twist -= np.minimum(np.maximum(twist, -self._play), self._play)
            slip = (self.dq - data.qvel[dofs]) * (twist != 0)
            data.qfrc_applied[dofs] = gear = self._stiffness * twist + self._damping * slip
            given = np.minimum(np.maximum(pull - kp * self.q - kd * self.dq, least), most)
            free = self.dq + reach * (given + applied - gear - self._viscous * self.dq)
            self.dq = np.sign(free) * np.maximum(np.abs(free) - reach * friction, 0.0)
            self.q = self.q + step * self.dq
            mujoco.mj_step(model, data)
        model.dof_frictionloss[dofs], data.qfrc_applied[dofs] = friction, applied
