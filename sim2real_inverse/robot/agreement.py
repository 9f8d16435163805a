"""Checking the suite's inverse dynamics against MuJoCo's own motion of a model file."""

import mujoco
import numpy as np

from sim2real_inverse.robot.description.mechanism import ON_A_JOINT, actuators_on, tied_joints
from sim2real_inverse.robot.description.mjcf import load_spec, set_on_floor
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

_STATES = 4
_LOCKED = 1e9  # kg m^2, on a joint that the suite holds
_TOLERANCE = 0.03  # Of a joint's torque.
# The suite handles these apart from its inverse dynamics.
_APART = ("CONTACT", "LIMIT", "FRICTIONLOSS")


def disagreements(robot: Robot) -> list[str]:
    """A note if the user's own model has forces that the suite's simulator lacks."""
    config = robot.config
    if config.model is None or not config.model.is_file():
        return []
    spec, _ = load_spec(config.model, robot.joints, config.floating_base)
    set_on_floor(spec, config)
    own = spec.compile()
    # The robot file may overrule these.
    own.opt.gravity[:] = robot.model.opt.gravity
    for name in robot.joints:
        own.joint(name).armature = robot.model.joint(name).armature
        own.joint(name).damping = robot.model.joint(name).damping
    if joints := joints_at_odds(robot, robot.model, own):
        return [
            f"the model has forces on {', '.join(joints)} that the twin cannot invert, such as a"
            " coupling, or an actuator on a tendon"
        ]
    return []


def joints_at_odds(robot: Robot, inverted: mujoco.MjModel, moved: mujoco.MjModel) -> list[str]:
    """Those that do not accelerate in `moved` as the torques from `inverted` should make them,
    with the base and all other joints held. It changes `moved`."""
    dofs = [int(moved.joint(name).dofadr[0]) for name in robot.joints]
    places = [int(moved.joint(name).qposadr[0]) for name in robot.joints]
    moved.dof_armature[np.setdiff1d(np.arange(moved.nv), dofs)] = _LOCKED
    for flag in _APART:
        moved.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"))
    driven = {moved.joint(name).id for name in robot.joints}
    # A held joint's couplings are dropped with a note, and the drives are given as torques here.
    moved.eq_active0[[own for own in range(moved.neq) if tied_joints(moved, own) - driven]] = False
    is_drive = np.isin(moved.actuator_trntype, [int(kind) for kind in ON_A_JOINT])
    is_drive[[own.id for name in robot.joints for own, _ in actuators_on(moved, name)]] = True
    moved.actuator_gainprm[is_drive] = moved.actuator_biasprm[is_drive] = 0.0
    moved.actuator_forcelimited[:] = moved.jnt_actfrclimited[:] = False
    dynamics, data, random = (
        Dynamics(robot, inverted),
        mujoco.MjData(moved),
        np.random.default_rng(0),
    )
    torques, errors = [], []
    for _ in range(_STATES):
        away, dq, ddq = random.normal(0, [[0.1], [0.5], [3.0]], (3, robot.size))
        q = robot.home + away * np.where(robot.hinges, 1.0, 0.02)
        torques.append(dynamics.joint_inverse(q, dq, ddq))
        data.qpos[places], data.qvel[dofs], data.qfrc_applied[dofs] = q, dq, torques[-1]
        mujoco.mj_forward(moved, data)
        errors.append(dynamics.joint_inverse(q, dq, data.qacc[dofs]) - torques[-1])
    is_odd = np.abs(errors).mean(axis=0) > _TOLERANCE * np.abs(torques).mean(axis=0) + 1e-6
    return [robot.joints[index] for index in np.flatnonzero(is_odd & ~robot.grippers)]
