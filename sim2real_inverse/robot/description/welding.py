"""Holding fixed the joints that nothing measures, where the rest then moves as before."""

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.roles import MOVING, Role

_LOOPS = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
_LIGHT = 0.05  # Of the moving mass: a finger, whose place the arm hardly feels.


def weld(spec: mujoco.MjSpec, model: mujoco.MjModel, roles: list[Role]) -> None:
    """`model` is `spec` compiled, and `roles` are those of its joints."""
    held = {joint for joint, role in enumerate(roles) if role not in MOVING}
    driven = {joint for joint, role in enumerate(roles) if role is Role.DRIVEN}
    tendons = {own for own in range(model.ntendon) if _tendon_joints(model, own) & held}
    dropped = [spec.tendons[own] for own in tendons]
    for index, equality in enumerate(spec.equalities):
        ends = {int(model.eq_obj1id[index]), int(model.eq_obj2id[index])} - {-1}
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            tied = ends
            if equality.active and tied & driven and tied & held:
                _check_follower(model, min(tied & held), min(tied & driven), driven)
        elif equality.type in _LOOPS:
            tied = _loop_joints(model, index)
            if equality.active and tied & driven and tied & held:
                raise InputError(
                    f"model: {_names(model, tied & driven)} and the passive"
                    f" {_names(model, tied & held)} form a closed linkage, which cannot be"
                    " simulated from the commanded joints alone; use a model with an open chain"
                )
        else:
            tied = held if equality.type == mujoco.mjtEq.mjEQ_TENDON and ends & tendons else set()
        if tied & held:
            dropped.insert(0, equality)
    for element in [*dropped, *(spec.joints[joint] for joint in held)]:
        spec.delete(element)


def _check_follower(model: mujoco.MjModel, follower: int, leader: int, driven: set[int]) -> None:
    body = int(model.jnt_bodyid[follower])
    carries = any(follower in _joints_above(model, model.jnt_bodyid[own]) for own in driven)
    if (
        carries
        or model.body_subtreemass[body] > _LIGHT * model.body_mass[model.body_weldid > 0].sum()
    ):
        raise InputError(
            f"model: {_names(model, {follower})} follows {_names(model, {leader})}, and moves too"
            " much of the robot to be held fixed; coupled joints are not simulated, so use a model"
            " in which it is fixed or free"
        )


def _tendon_joints(model: mujoco.MjModel, tendon: int) -> set[int]:
    wraps = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
    on_joints = model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)
    return set(model.wrap_objid[wraps[on_joints]].tolist())


def _loop_joints(model: mujoco.MjModel, equality: int) -> set[int]:
    """Those on the way from one of its two bodies to the other."""
    ends = [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    if model.eq_objtype[equality] == int(mujoco.mjtObj.mjOBJ_SITE):
        ends = model.site_bodyid[ends]
    return _joints_above(model, ends[0]) ^ _joints_above(model, ends[1])


def _joints_above(model: mujoco.MjModel, body: int) -> set[int]:
    joints: set[int] = set()
    while body:
        joints.update(np.flatnonzero(model.jnt_bodyid == body).tolist())
        body = model.body_parentid[body]
    return joints


def _names(model: mujoco.MjModel, joints: set[int]) -> str:
    return ", ".join(model.joint(joint).name or f"joint {joint}" for joint in sorted(joints))
