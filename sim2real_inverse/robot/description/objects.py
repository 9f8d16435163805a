"""The joints that move in a scene, beside the commanded ones."""

from collections.abc import Iterable

import mujoco

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.description.mechanism import ONE_AXIS, tied_joints


def object_joints(model: mujoco.MjModel, names: Iterable[str], driven: list[str]) -> dict[str, int]:
    """For each name: the free joint of that body, or that passive joint."""
    roots = {model.body_rootid[model.joint(name).bodyid[0]] for name in driven}
    known = {}
    for joint, body in enumerate(model.jnt_bodyid):
        if model.body_rootid[body] in roots:
            continue
        if model.jnt_type[joint] == int(mujoco.mjtJoint.mjJNT_FREE):
            known[model.body(body).name] = joint
        elif model.jnt_type[joint] in ONE_AXIS:
            known[model.joint(joint).name] = joint
    known.pop("", None)
    for name in set(names) - known.keys():
        if not known:
            raise InputError(f"objects: the model has no free body or passive joint for {name}")
        raise InputError(f"objects: {unknown('free body or passive joint', name, known)}")
    return {name: known[name] for name in names}


def followers(model: mujoco.MjModel, driven: list[str]) -> dict[int, int]:
    """For each joint that a mimic or a linkage ties to a commanded one: that one."""
    leaders = {own: own for own in (model.joint(name).id for name in driven)}
    ties = [tied_joints(model, own) for own in range(model.neq) if model.eq_active0[own]]
    # As many passes as the longest chain of them can have links.
    for tied in ties * len(ties):
        if led := tied & leaders.keys():
            leaders |= dict.fromkeys(tied - led, leaders[min(led)])
    return {joint: leader for joint, leader in leaders.items() if joint != leader}
