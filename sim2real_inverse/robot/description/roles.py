"""What each joint of a model is to the suite."""

from collections.abc import Sequence
from enum import Enum

import mujoco


class Role(Enum):
    """The last three are held fixed, since nothing measures them. A scene moves some of them."""

    DRIVEN = "driven"
    BASE = "the floating base"
    MEASURED = "measured, and not driven"
    COUPLED = "coupled to another joint"
    OBJECT = "an object's"
    UNUSED = "not among `joints`"


MOVING = (Role.DRIVEN, Role.BASE, Role.MEASURED)


def carriers(spec: mujoco.MjSpec, joint: str) -> list[mujoco.MjsBody]:
    """The bodies from the joint's own to the root."""
    return _up_from(spec.joint(joint).parent)


def joint_roles(spec: mujoco.MjSpec, driven: list[str], measured: Sequence[str]) -> list[Role]:
    """In the order of `spec.joints`."""
    roots = [carriers(spec, joint)[-1] for joint in driven]
    couplings = (e for e in spec.equalities if e.type == mujoco.mjtEq.mjEQ_JOINT)
    coupled = {name for coupling in couplings for name in (coupling.name1, coupling.name2) if name}

    def role(joint: mujoco.MjsJoint) -> Role:
        root = _up_from(joint.parent)[-1]
        if joint.name in driven:
            return Role.DRIVEN
        if joint.name in measured:
            return Role.MEASURED
        if joint.type == mujoco.mjtJoint.mjJNT_FREE and root.id == roots[0].id:
            return Role.BASE
        if joint.name in coupled:
            return Role.COUPLED
        return Role.UNUSED if any(root.id == own.id for own in roots) else Role.OBJECT

    return [role(joint) for joint in spec.joints]


def _up_from(body: mujoco.MjsBody) -> list[mujoco.MjsBody]:
    bodies = [body]
    while bodies[-1].parent.name != "world":
        bodies.append(bodies[-1].parent)
    return bodies
