"""Each joint's drive, read from a model and the robot file, and written as an actuator."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.config import RobotConfig
from sim2real_inverse.robot.fields import per_joint


@dataclass(frozen=True)
class Drives:
    """Each joint's torque is `gain * command - kp * q - kd * dq`, within `effort`."""

    gain: Array
    kp: Array
    kd: Array
    effort: Array


def steady_light_joints(model: mujoco.MjModel, drives: Drives) -> None:
    """A saturated servo loses its implicit damping, and would fling a wrist that has no rotor
    inertia to and fro. Such a joint gets the inertia that implicit damping stands for."""
    dofs = model.jnt_dofadr[model.actuator_trnid[:, 0]]
    lacking = drives.kd * model.opt.timestep - 1 / model.dof_invweight0[dofs]
    added = np.where(np.isfinite(drives.effort), np.maximum(lacking, 0.0), 0.0)
    if added.any():
        model.dof_armature[dofs] += added
        mujoco.mj_setConst(model, mujoco.MjData(model))


def read_drives(model: mujoco.MjModel, config: RobotConfig) -> Drives:
    joints, actuation = config.joints, config.actuation
    kp, kd, effort = np.array([own_drive(model, joint) for joint in joints]).T
    if actuation.max_effort is not None:
        effort = per_joint(actuation.max_effort, joints, "actuation.max_effort")
    if config.limits.effort is not None:
        effort = per_joint(config.limits.effort, joints, "limits.effort")
    if actuation.mode == "effort":
        if config.model is not None and not np.isfinite(effort).all():
            unbounded = joints[int(np.argmax(effort))]
            raise InputError(f"limits.effort is needed: the model gives {unbounded} no limit")
        return Drives(np.ones(len(joints)), 0 * kp, 0 * kd, effort)
    if actuation.kp is not None and actuation.kd is not None:
        kp = per_joint(actuation.kp, joints, "actuation.kp")
        kd = per_joint(actuation.kd, joints, "actuation.kd")
    if (kp <= 0).any():
        raise InputError(
            "actuation.kp and actuation.kd are needed: the model has no position actuator on "
            + joints[int(np.argmin(kp))]
        )
    return Drives(kp, kp, kd, effort)


def own_drive(model: mujoco.MjModel, name: str) -> tuple[float, float, float]:
    """The stiffness, damping and torque limit that the model itself gives a joint."""
    joint = model.joint(name).id
    kp, kd, effort = 0.0, 0.0, math.inf
    if model.jnt_actfrclimited[joint]:
        effort = abs(model.jnt_actfrcrange[joint]).max()
    on_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    for index in np.flatnonzero(on_joint & (model.actuator_trnid[:, 0] == joint)):
        actuator = model.actuator(int(index))
        gear = abs(actuator.gear[0])
        if actuator.biastype[0] == int(mujoco.mjtBias.mjBIAS_AFFINE):
            kp -= actuator.biasprm[1] * gear**2
            kd -= actuator.biasprm[2] * gear**2
        elif actuator.ctrllimited[0]:
            effort = min(effort, abs(actuator.ctrlrange * actuator.gainprm[0]).max() * gear)
        if actuator.forcelimited[0]:
            effort = min(effort, abs(actuator.forcerange).max() * gear)
    return kp, kd, effort if effort > 0 else math.inf


def add_actuators(spec: mujoco.MjSpec, joints: list[str], drives: Drives) -> None:
    for index, joint in enumerate(joints):
        actuator = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        set_drive(actuator, drives, index)
    # Explicit integration of a stiff servo's damping is unstable at control rates.
    if drives.kd.any() and spec.option.integrator == mujoco.mjtIntegrator.mjINT_EULER:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def set_drive(actuator: mujoco.MjsActuator, drives: Drives, index: int) -> None:
    # Every field is set, since a new actuator inherits the model's defaults.
    actuator.set_to_motor()
    actuator.gear[0] = 1.0
    actuator.inheritrange = 0
    actuator.ctrllimited = False
    actuator.gainprm[0] = drives.gain[index]
    actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    actuator.biasprm[:3] = 0.0, -drives.kp[index], -drives.kd[index]
    actuator.forcelimited = bool(np.isfinite(drives.effort[index]))
    if actuator.forcelimited:
        actuator.forcerange = [-drives.effort[index], drives.effort[index]]
