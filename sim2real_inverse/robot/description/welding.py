"""Holding fixed the joints that nothing measures, where the rest then moves as before."""

import mujoco

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.mechanism import (
    LOOPS,
    joints_above,
    tendon_joints,
    tied_joints,
)
from sim2real_inverse.robot.description.roles import MOVING, Role

_LIGHT = 0.05  # Of the moving mass: a finger, whose place the arm hardly feels.


def weld(spec: mujoco.MjSpec, model: mujoco.MjModel, roles: list[Role], grippers: set[int]) -> None:
    """`model` is `spec` compiled, `roles` are those of its joints, and `grippers` their ids."""
    held = {joint for joint, role in enumerate(roles) if role not in MOVING}
    driven = {joint for joint, role in enumerate(roles) if role is Role.DRIVEN}
    tendons = {own for own in range(model.ntendon) if held & {*tendon_joints(model, own)[0]}}
    dropped = [spec.tendons[own] for own in tendons]
    for index, equality in enumerate(spec.equalities):
        ends = {int(model.eq_obj1id[index]), int(model.eq_obj2id[index])} - {-1}
        tied = tied_joints(model, index)
        if equality.type == mujoco.mjtEq.mjEQ_JOINT:
            if equality.active and tied & (driven - grippers) and tied & held:
                _check_follower(model, min(tied & held), min(tied & driven), driven)
        elif equality.type in LOOPS:
            if equality.active and tied & (driven - grippers) and tied & held:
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
    carries = any(follower in joints_above(model, model.jnt_bodyid[own]) for own in driven)
    if (
        carries
        or model.body_subtreemass[body] > _LIGHT * model.body_mass[model.body_weldid > 0].sum()
    ):
        raise InputError(
            f"model: {_names(model, {follower})} follows {_names(model, {leader})}, and moves too"
            " much of the robot to be held fixed; coupled joints are not simulated, so use a model"
            " in which it is fixed or free"
        )


def _names(model: mujoco.MjModel, joints: set[int]) -> str:
    return ", ".join(model.joint(joint).name or f"joint {joint}" for joint in sorted(joints))
