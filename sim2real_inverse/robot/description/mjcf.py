"""From a model file to a MuJoCo model with one actuator a joint, in the robot file's order."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line, unknown
from sim2real_inverse.robot.description.actuators import (
    add_actuators,
    read_drives,
    silence_disabled,
    speed_range,
    steady_light_joints,
    target_range,
)
from sim2real_inverse.robot.description.gravcomp import detach_gravcomp
from sim2real_inverse.robot.description.grippers import find_grippers
from sim2real_inverse.robot.description.hulls import lightened
from sim2real_inverse.robot.description.mechanism import ONE_AXIS
from sim2real_inverse.robot.description.objects import followers, object_joints
from sim2real_inverse.robot.description.roles import MOVING, Role, carriers, joint_roles
from sim2real_inverse.robot.description.scans import add_obstacles
from sim2real_inverse.robot.description.stated_limits import JointLimits, check_ranges, read_limits
from sim2real_inverse.robot.description.urdf import is_urdf, load_urdf
from sim2real_inverse.robot.description.welding import weld
from sim2real_inverse.robot.drives import Drives
from sim2real_inverse.schema.fields import is_description_topic, per_joint
from sim2real_inverse.schema.robot_file import RobotConfig

_ROUNDING = 1e-3  # rad, by which a pose that is typed may pass a limit
_NOMINAL_INERTIA = 0.02  # kg m^2, a small geared motor's, as a start for the fit
_NOMINAL_SPEED_GAIN = 1.0  # Nm s/rad, likewise of a velocity drive
_NOMINAL_STIFFNESS = 20.0  # Nm/rad, a small servo's, where the robot file gives none


@dataclass(frozen=True)
class Compiled:
    model: mujoco.MjModel
    drives: Drives
    grippers: Array
    limits: list[JointLimits]
    inputs: Array
    """The least and the most command that each of the model's own actuators takes."""
    home: Array
    substeps: int
    notes: list[str]
    shapes: dict[str, Array]
    """Fields of the geoms as the file gives them, which differ for a mesh's hull."""


Scenery = Callable[[mujoco.MjSpec], None]


def compile_model(
    config: RobotConfig,
    measured_joints: Sequence[str],
    scenery: Scenery | None,
    is_whole: bool = False,
    is_shown: bool = False,
) -> Compiled:
    """The policy's simulator, whose time step divides the control period. A whole one keeps its
    tracked objects, and the joints that follow commanded ones. One that is shown keeps its meshes
    and textures."""
    try:
        path, joints = config.model, config.joints
        spec, notes = (
            load_spec(path, joints, config.floating_base) if path else (_loose_joints(config), [])
        )
        if config.objects:
            # Both models have to number their bodies alike.
            spec.compiler.fusestatic = False
        original = spec.compile()
        _check_joints(original, config.joints)
        set_on_floor(spec, config)
        drives = read_drives(original, config)
        grippers = find_grippers(original, config)
        notes += _hold_unmeasured_joints(spec, config, measured_joints, grippers, is_whole)
        add_actuators(spec, config.joints, drives)
        _override(spec, config)
        detach_gravcomp(spec, original)
        limits = [read_limits(original, *own) for own in zip(joints, drives.servos, strict=True)]
        home = _read_home(original, config, limits, notes)
        if obstacles := [scan for scan in config.scans if scan.kind == "obstacles"]:
            add_obstacles(spec, obstacles, joints, home)
        if scenery is not None:
            scenery(spec)
        whole = spec.compile()
        model = whole if is_shown else lightened(spec, whole)
    except ValueError as error:
        raise InputError(f"model: MuJoCo cannot load {config.model}: {one_line(error)}") from None
    substeps = max(1, math.ceil(1 / config.rate / model.opt.timestep - 1e-6))
    model.opt.timestep = 1 / config.rate / substeps
    steady_light_joints(model, drives)
    touches = model.nv > len(config.joints) if config.contacts is None else config.contacts
    if not (touches or is_whole):
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
    targets, speeds = (
        np.transpose([read(original, joint) for joint in joints])
        for read in (target_range, speed_range)
    )
    inputs = drives.choose(targets, drives.torque_range, speeds)
    shapes = {"size": whole.geom_size.copy(), "pos": whole.geom_pos.copy()}
    return Compiled(model, drives, grippers, limits, inputs, home, substeps, notes, shapes)


def has_contacts(model: mujoco.MjModel) -> bool:
    """Whether a compiled model computes any."""
    return not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CONTACT)


def load_spec(
    path: Path, driven: Collection[str] = (), floats: bool = False
) -> tuple[mujoco.MjSpec, list[str]]:
    """An MJCF or URDF file, with notes on what was left out or guessed. Senseless limits are
    refused on the `driven` joints. `floats` says that its root will be set free."""
    if is_description_topic(path):
        raise InputError(
            f"model: {path} is a topic, which `run`, `doctor` and `import` read; here, give the"
            " robot file in a run's folder"
        )
    if is_urdf(path):
        return load_urdf(path, driven, floats)
    spec = mujoco.MjSpec.from_file(str(path))
    silence_disabled(spec)
    check_ranges(spec, driven)
    return spec, []


def _loose_joints(config: RobotConfig) -> mujoco.MjSpec:
    """With no model, each joint is a flywheel on a drive of nominal size."""
    spec = mujoco.MjSpec()
    spec.option.gravity[:] = 0.0
    for name, mode in zip(config.joints, config.modes, strict=True):
        body = spec.worldbody.add_body(mass=1e-6, inertia=[1e-9] * 3, explicitinertial=True)
        body.add_joint(name=name, armature=_NOMINAL_INERTIA)
        actuator = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(
            kp=_NOMINAL_STIFFNESS, kv=_NOMINAL_SPEED_GAIN * (mode == "velocity")
        )
    return spec


def set_on_floor(spec: mujoco.MjSpec, config: RobotConfig) -> None:
    """Training frameworks add a free joint and a floor, so a robot's own file may lack them."""
    chain = carriers(spec, config.joints[0])
    free = mujoco.mjtJoint.mjJNT_FREE
    if not any(joint.type == free for body in chain for joint in body.joints):
        if not config.floating_base:
            return
        if chain[-1].joints:
            raise InputError("floating_base: the model has no root link to set free")
        chain[-1].add_freejoint()
        for key in list(spec.keys):
            spec.delete(key)
    plane = mujoco.mjtGeom.mjGEOM_PLANE
    if not any(geom.type == plane for geom in spec.geoms):
        spec.worldbody.add_geom(type=plane, size=[0, 0, 0.1], contype=1, conaffinity=1, condim=3)


def _override(spec: mujoco.MjSpec, config: RobotConfig) -> None:
    for key in ("armature", "friction", "damping"):
        if (given := getattr(config.actuation, key)) is not None:
            values = per_joint(given, config.joints, f"actuation.{key}")
            for joint, value in zip(config.joints, values, strict=True):
                set_joint_loss(spec.joint(joint), key, value)
    if config.actuation.max_effort is not None:
        for joint in config.joints:
            spec.joint(joint).actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
    if config.gravity is not None:
        spec.option.gravity[:] = config.gravity


def set_joint_loss(joint: mujoco.MjsJoint, key: str, value: float) -> None:
    """Its `armature`, `friction` or `damping`."""
    if key == "damping":
        # Newer releases of MuJoCo keep a polynomial here.
        joint.damping = np.append(value, np.ravel(joint.damping)[1:]).squeeze()
    else:
        setattr(joint, "frictionloss" if key == "friction" else key, value)


def _check_joints(model: mujoco.MjModel, joints: list[str]) -> None:
    names = [model.joint(i).name for i in range(model.njnt) if model.jnt_type[i] in ONE_AXIS]
    for joint in joints:
        if joint not in names:
            raise InputError(f"joints: {unknown('joint', joint, names)}")


def _read_home(
    model: mujoco.MjModel, config: RobotConfig, stated: list[JointLimits], notes: list[str]
) -> Array:
    if config.home is not None:
        return np.array(config.home)
    key = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home")
    pose = model.key_qpos[key] if key >= 0 else model.qpos0
    home = np.array([pose[model.joint(joint).qposadr[0]] for joint in config.joints])
    lower, upper = (
        per_joint(getattr(config.limits, end), config.joints, f"limits.{end}", own)
        for end, own in zip(("lower", "upper"), np.transpose(stated), strict=False)
    )
    if not (outside := (home < lower - _ROUNDING) | (home > upper + _ROUNDING)).any():
        return home
    problem = (
        f"the model's pose is outside the limits of {', '.join(np.array(config.joints)[outside])}"
    )
    if config.policy is not None and config.policy.type == "network":
        # Its observations and actions count from home, so any other would be another policy.
        notes.append(f"{problem}, and is the network's home; give the one that it was trained with")
        return home
    notes.append(f"{problem}, so home is within them; give home to choose it")
    middle = np.where(np.isfinite(upper - lower), lower, np.clip(home, lower, upper))
    return np.where(outside, middle + np.nan_to_num(upper - lower, posinf=0.0) / 2, home)


def _hold_unmeasured_joints(
    spec: mujoco.MjSpec,
    config: RobotConfig,
    measured: Sequence[str],
    grippers: Array,
    is_whole: bool,
) -> list[str]:
    """Welds them, and drops what refers to joints or actuators. Returns a note if there are any."""
    # An accelerometer stays, to say where the IMU is.
    sensors = [own for own in spec.sensors if own.type != mujoco.mjtSensor.mjSENS_ACCELEROMETER]
    spec.option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_SENSOR)
    for element in [*spec.keys, *sensors, *spec.actuators]:
        spec.delete(element)
    driven, roles = config.joints, joint_roles(spec, config.joints, measured)
    if all(role in MOVING for role in roles) and not config.objects:
        return []
    model = spec.compile()
    tracked = set(object_joints(model, config.objects, driven).values())
    scenic = tracked | followers(model, driven).keys() if config.objects or is_whole else set()
    held = [
        f"{joint.name or f'the joint of {joint.parent.name}'} ({role.value})"
        for index, (joint, role) in enumerate(zip(spec.joints, roles, strict=True))
        if role not in MOVING and index not in scenic
    ]
    if is_whole:
        roles = [Role.MEASURED if index in scenic else role for index, role in enumerate(roles)]
    else:
        # An object is not where the model has it, so it must be no obstacle there.
        for geom in (
            geom for joint in tracked for geom in spec.joints[joint].parent.find_all("geom")
        ):
            geom.contype = geom.conaffinity = 0
    weld(spec, model, roles, {model.joint(name).id for name in np.compress(grippers, driven)})
    return [f"the simulator holds these fixed: {', '.join(held)}"] * bool(held)
