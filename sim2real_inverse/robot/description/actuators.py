"""Each joint's drive, read from a model and the robot file, and written as an actuator."""

import math
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.mechanism import actuators_on
from sim2real_inverse.robot.drives import MODES, Drives, Gains
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.robot_file import RobotConfig

NOMINAL_GAIN = "sim2real_inverse/gain/"
"""Before a joint's name: an exported twin's custom numeric, with its gain at full strength."""

_AFFINE = int(mujoco.mjtBias.mjBIAS_AFFINE)
_ROUNDING = 1e-4  # Relative, of a limit that was copied from the model into a robot file.


def steady_light_joints(model: mujoco.MjModel, drives: Drives) -> None:
    """A saturated servo loses its implicit damping, and would fling a wrist that has no rotor
    inertia to and fro. Such a joint gets the inertia that implicit damping stands for."""
    dofs = model.jnt_dofadr[model.actuator_trnid[:, 0]]
    lacking = drives.kd * model.opt.timestep - 1 / model.dof_invweight0[dofs]
    added = np.where(np.isfinite(drives.effort), np.maximum(lacking, 0.0), 0.0)
    if added.any():
        model.dof_armature[dofs] += added
        mujoco.mj_setConst(model, mujoco.MjData(model))


def silence_disabled(spec: mujoco.MjSpec) -> None:
    """Actuators in a disabled group get no gear instead, so that no new one lands in that group."""
    for actuator in spec.actuators:
        if actuator.group >= 0 and spec.option.disableactuator >> actuator.group & 1:
            actuator.gear[:] = 0.0
    spec.option.disableactuator = 0
    spec.option.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)


def read_drives(model: mujoco.MjModel, config: RobotConfig) -> Drives:
    """The robot file's values, and where it has none, the model's."""
    joints, actuation = config.joints, config.actuation
    kp, kd, least, most = np.array([own_drive(model, joint) for joint in joints]).T
    torques = np.array([least, most])
    caps = {"actuation.max_effort": actuation.max_effort, "limits.effort": config.limits.effort}
    if given := [per_joint(cap, joints, key) for key, cap in caps.items() if cap is not None]:
        cap = np.min(given, axis=0)
        # A lower limit for one direction must not raise the model's for the other.
        is_raised = cap > np.maximum(-least, most) * (1 + _ROUNDING)
        torques = np.where(is_raised, [-cap, cap], np.clip(torques, -cap, cap))
    if actuation.kd is not None:
        kp = per_joint(actuation.kp, joints, "actuation.kp")
        kd = per_joint(actuation.kd, joints, "actuation.kd")
    given_drives = Drives(tuple(MODES[mode] for mode in config.modes), kp, kd, torques)
    drives = given_drives.with_gains(
        Gains(kp * given_drives.servos, kd * ~given_drives.take_torques)
    )
    for joint, mode, gain, most in zip(
        joints, config.modes, drives.gain, drives.effort, strict=True
    ):
        if mode == "effort" and config.model is not None and np.isinf(most):
            raise InputError(f"limits.effort is needed: the model gives {joint} no limit")
        if gain <= 0:
            keys = "actuation.kp and actuation.kd are" if mode == "position" else "actuation.kd is"
            why = "it is zero for" if actuation.kd else f"the model has no {mode} actuator on"
            raise InputError(f"{keys} needed: {why} {joint}")
    return drives


def own_drive(model: mujoco.MjModel, name: str) -> tuple[float, float, float, float]:
    """The stiffness, damping, and least and most torque that the model itself gives a joint."""
    joint = model.joint(name).id
    kp, kd, ranges = 0.0, 0.0, [(-math.inf, math.inf)]
    if model.jnt_actfrclimited[joint]:
        ranges.append(model.jnt_actfrcrange[joint])
    for actuator, gear in actuators_on(model, name):
        if actuator.biastype[0] == _AFFINE:
            kp -= actuator.biasprm[1] * gear**2
            kd -= actuator.biasprm[2] * gear**2
        elif actuator.gainprm[0]:
            ranges.append(_input_range(actuator) * actuator.gainprm[0] * gear)
        if actuator.forcelimited[0]:
            ranges.append(actuator.forcerange * gear)
    least, most = max(map(min, ranges)), min(map(max, ranges))
    if not least < most:
        raise InputError(f"model: the torque limits of {name} leave it no room")
    return kp, kd, least, most


def target_range(model: mujoco.MjModel, name: str) -> tuple[float, float]:
    """The positions that the model's own servo on a joint can be sent to."""
    for actuator, gear in actuators_on(model, name):
        is_servo = actuator.biastype[0] == _AFFINE and actuator.biasprm[1] and actuator.gainprm[0]
        if is_servo and np.isfinite(inputs := _input_range(actuator)).any():
            force = inputs * actuator.gainprm[0] + actuator.biasprm[0]
            ends = force / -(actuator.biasprm[1] * gear)
            return float(ends.min()), float(ends.max())
    return -math.inf, math.inf


def speed_range(model: mujoco.MjModel, name: str) -> tuple[float, float]:
    """The velocities that the model's own velocity drive on a joint can be sent."""
    for actuator, gear in actuators_on(model, name):
        if actuator.biastype[0] == _AFFINE and actuator.biasprm[2] and not actuator.biasprm[1]:
            slope = actuator.gainprm[0] / -(actuator.biasprm[2] * gear)
            if slope:
                ends = _input_range(actuator) * slope
                return float(ends.min()), float(ends.max())
    return -math.inf, math.inf


def _input_range(actuator: Any) -> Array:
    """Of what its gain multiplies. An integrator's `ctrlrange` bounds only the rate of that."""
    ends = np.array([-math.inf, math.inf])
    if actuator.ctrllimited[0] and actuator.dyntype[0] != int(mujoco.mjtDyn.mjDYN_INTEGRATOR):
        ends = actuator.ctrlrange
    return np.clip(ends, *actuator.actrange) if actuator.actlimited[0] else ends


def add_actuators(spec: mujoco.MjSpec, joints: list[str], drives: Drives) -> None:
    """One for each joint, in order."""
    for index, joint in enumerate(joints):
        actuator = spec.add_actuator(name=joint, target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        set_drive(actuator, drives, index)
    # Explicit integration of a stiff servo's damping is unstable at control rates.
    if drives.kd.any() and spec.option.integrator == mujoco.mjtIntegrator.mjINT_EULER:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def set_drive(actuator: mujoco.MjsActuator, drives: Drives, index: int) -> None:
    """Makes an actuator the drive of the joint at `index`."""
    # Every field is set, since a new actuator inherits the model's defaults.
    actuator.set_to_motor()
    actuator.gear[0] = 1.0
    actuator.inheritrange = 0
    actuator.ctrllimited = actuator.actlimited = False
    actuator.actrange = [0.0, 0.0]
    actuator.gainprm[0] = drives.gain[index]
    actuator.biastype = mujoco.mjtBias.mjBIAS_AFFINE
    actuator.biasprm[:3] = 0.0, -drives.kp[index], -drives.kd[index]
    actuator.forcelimited = bool(np.isfinite(drives.effort[index]))
    if actuator.forcelimited:
        actuator.forcerange = drives.torque_range[:, index]
