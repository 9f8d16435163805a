"""How a compiled model's joints are tied to each other, and to its actuators."""

from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array

ONE_AXIS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
ON_A_JOINT = (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT)
"""These transmissions differ only on ball and free joints."""
LOOPS = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
_ON_A_TENDON = int(mujoco.mjtTrn.mjTRN_TENDON)
_UNMOVED = 1e-6  # Of an actuator's length, for each unit that a joint moves.


def joints_above(model: mujoco.MjModel, body: int) -> set[int]:
    """Its own, and those of every body between it and the world."""
    joints: set[int] = set()
    while body:
        joints.update(np.flatnonzero(model.jnt_bodyid == body).tolist())
        body = model.body_parentid[body]
    return joints


def tied_joints(model: mujoco.MjModel, equality: int) -> set[int]:
    """A mimic's two, or those on the way from one of a loop's two bodies to the other."""
    ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
    if model.eq_type[equality] == int(mujoco.mjtEq.mjEQ_JOINT):
        return set(ends) - {-1}
    if model.eq_type[equality] not in map(int, LOOPS):
        return set()
    if model.eq_objtype[equality] == int(mujoco.mjtObj.mjOBJ_SITE):
        ends = model.site_bodyid[ends]
    return joints_above(model, ends[0]) ^ joints_above(model, ends[1])


def tendon_joints(model: mujoco.MjModel, tendon: int) -> tuple[Array, Array]:
    """Those of a fixed tendon, and the factor of each."""
    wraps = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
    wraps = wraps[model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)]
    return model.wrap_objid[wraps], model.wrap_prm[wraps]


def actuators_on(model: mujoco.MjModel, name: str) -> list[tuple[Any, float]]:
    """Each with its gear. A joint with none of its own has those of the tendons that it is on, and
    of the joints that mimic it."""
    joint, on_joint = model.joint(name).id, np.isin(model.actuator_trntype, [*map(int, ON_A_JOINT)])
    own = on_joint & (model.actuator_trnid[:, 0] == joint)
    gears = model.actuator_gear[:, 0] * own
    if not gears.any():
        ratios, targets = mimic_ratios(model, joint), model.actuator_trnid[:, 0]
        for index in np.flatnonzero(on_joint):
            gears[index] = ratios[targets[index]]
        for index in np.flatnonzero(model.actuator_trntype == _ON_A_TENDON):
            joints, factors = tendon_joints(model, targets[index])
            # One that other joints pull as well is a coupling, and no drive of this one.
            gears[index] = factors @ ratios[joints] if ratios[joints].all() else 0.0
        gears *= model.actuator_gear[:, 0]
    moved = np.flatnonzero(np.abs(gears) > _UNMOVED)
    return [(model.actuator(int(index)), float(gears[index])) for index in moved]


def mimic_ratios(model: mujoco.MjModel, joint: int) -> Array:
    """How far each joint moves with this one, by the model's joint equalities."""
    ratios = np.zeros(model.njnt)
    ratios[joint] = 1.0
    is_mimic = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0)
    mimics = np.flatnonzero(is_mimic & (model.eq_active0 != 0))
    # As many passes as the longest chain of them can have links.
    for index in np.tile(mimics, len(mimics)):
        follower, leader = model.eq_obj1id[index], model.eq_obj2id[index]
        if not ratios[follower]:
            ratios[follower] = model.eq_data[index, 1] * ratios[leader]
        elif not ratios[leader] and model.eq_data[index, 1]:
            ratios[leader] = ratios[follower] / model.eq_data[index, 1]
    return ratios
