"""The user's own model, with the twin's values in it."""

import math

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.agreement import disagreements, joints_at_odds
from sim2real_inverse.robot.description.actuators import NOMINAL_GAIN, set_drive
from sim2real_inverse.robot.description.gravcomp import detach_gravcomp
from sim2real_inverse.robot.description.hulls import set_inertia
from sim2real_inverse.robot.description.mechanism import ON_A_JOINT
from sim2real_inverse.robot.description.mjcf import Scenery, load_spec, set_joint_loss, set_on_floor
from sim2real_inverse.robot.description.stated_limits import (
    JointLimits,
    write_limits,
    write_numeric,
)
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.tools.export.assets import gather_assets


def twin_mjcf(
    robot: Robot, twin: Twin, edit: Scenery | None = None
) -> tuple[str, dict[str, bytes]]:
    """The XML, and the files that it names. Each actuator takes the robot's own commands."""
    assert robot.config.model is not None
    spec, _ = load_spec(robot.config.model, robot.joints, robot.config.floating_base)
    built = twin.build(robot)
    set_on_floor(spec, robot.config)
    original = spec.compile()
    spec.option.timestep, spec.option.integrator = built.opt.timestep, built.opt.integrator
    spec.option.gravity[:] = twin.gravity
    _set_bodies(spec, original, built, twin)
    detach_gravcomp(spec, original)
    for index, name in enumerate(robot.joints):
        for key in ("armature", "friction", "damping"):
            set_joint_loss(spec.joint(name), key, twin.values[key][index])
        _set_limits(spec, _set_actuator(spec, built, robot, twin, index), robot, index)
        write_numeric(spec, NOMINAL_GAIN + name, [robot.drives.gain[index]])
    if edit is not None:
        edit(spec)
    assets = gather_assets(spec, original, robot.config.model.parent)
    lacking = "".join(f" It lacks the term {term.name}." for term in twin.added_terms)
    spec.comment = f"A twin, from sim2real_inverse.{lacking}"
    try:
        if robot.drives.hold_themselves and twin.lag and original.na == 0:
            _settle_keyframes(spec)
        if (odd := joints_at_odds(robot, built, spec.compile())) and not disagreements(robot):
            raise InputError(f"the exported model would move {odd[0]} otherwise than the twin does")
        return str(spec.to_xml()), assets
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot write the twin: {one_line(error)}") from None


def _set_bodies(
    spec: mujoco.MjSpec, original: mujoco.MjModel, built: mujoco.MjModel, twin: Twin
) -> None:
    # Either of these would overrule the masses below.
    overruled = spec.compiler.settotalmass > 0 or spec.compiler.inertiafromgeom == 1
    spec.compiler.settotalmass = -1
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
    fitted = {built.body(int(body)).name or int(body): int(body) for body in twin.bodies}
    for body in spec.bodies[1:]:
        own = fitted.get(body.name or body.id)
        if own is not None or overruled:
            set_inertia(body, original.body(body.id) if own is None else built.body(own))


def _set_actuator(
    spec: mujoco.MjSpec, built: mujoco.MjModel, robot: Robot, twin: Twin, index: int
) -> mujoco.MjsActuator:
    name, step = robot.joints[index], spec.option.timestep
    own = [a for a in spec.actuators if a.target == name and a.trntype in ON_A_JOINT]
    own.sort(key=lambda other: not other.gear[0])
    actuator = own[0] if own else spec.add_actuator(name=name, target=name, trntype=ON_A_JOINT[0])
    for spare in own[1:]:
        spare.gear[0] = 0.0
    actuator.trntype = ON_A_JOINT[0]
    set_drive(actuator, robot.drives, index)
    actuator.gainprm[0] = built.actuator_gainprm[index, 0]
    actuator.biasprm[:3] = built.actuator_biasprm[index, :3]
    if twin.delay:
        actuator.delay, actuator.interp = twin.delay, 1
        actuator.nsample = math.ceil(twin.delay / step) + 2
    if twin.lag:
        actuator.dyntype, actuator.actearly = mujoco.mjtDyn.mjDYN_FILTEREXACT, True
        # This time constant gives the twin's mean delay at the model's time step.
        actuator.dynprm[0] = step / math.log1p(step / twin.lag)
    return actuator


def _set_limits(
    spec: mujoco.MjSpec, actuator: mujoco.MjsActuator, robot: Robot, index: int
) -> None:
    name = robot.joints[index]
    if not robot.model.jnt_actfrclimited[robot.model.joint(name).id]:
        spec.joint(name).actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
    write_limits(
        spec,
        name,
        JointLimits(
            robot.limits.lower[index], robot.limits.upper[index], robot.limits.velocity[index]
        ),
    )
    commands = [bound[index] for bound in robot.limits.command_range]
    if np.isfinite(commands).any() and robot.drives.servos[index]:
        actuator.ctrllimited = True
        actuator.ctrlrange = np.clip(commands, -mujoco.mjMAXVAL, mujoco.mjMAXVAL)


def _settle_keyframes(spec: mujoco.MjSpec) -> None:
    """A lagging servo would otherwise begin by pulling towards zero."""
    model = spec.compile()
    joints = model.actuator_trnid[model.actuator_actadr >= 0, 0]
    for key, pose in zip(spec.keys, model.key_qpos, strict=False):
        key.act = pose[model.jnt_qposadr[joints]]
