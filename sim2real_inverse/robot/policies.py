"""A robot as each of its policies knows it: with that policy's home and gains."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.other_policy import DEFAULT, OtherPolicy


def robots_by_policy(robot: Robot) -> dict[str, Robot]:
    """The robot itself comes first. Each other one is compiled anew."""
    robots = {DEFAULT: robot}
    for name, other in robot.config.policies.items():
        try:
            robots[name] = _under(robot, other)
        except InputError as error:
            raise InputError(f"policies.{name}: {error}") from None
    return robots


def changes_gains(robot: Robot) -> str:
    """The key that asks for other gains than the robot's own, if any does."""
    asked = {f"policies.{name}": own.drives.gains for name, own in robots_by_policy(robot).items()}
    asked["safety.stand_kp"] = robot.standing_gains
    return next((k for k, own in asked.items() if not np.allclose(own, robot.drives.gains)), "")


def _under(robot: Robot, other: OtherPolicy) -> Robot:
    config, joints, policy = robot.config, other.joints or robot.joints, other.policy
    for name in set(joints) - set(robot.joints):
        raise unknown("joint", name, robot.joints)
    if policy.type == "network":
        policy = policy.model_copy(update={"joints": policy.joints or joints})
    elif joints != robot.joints:
        raise InputError("only a network may have other joints than the robot's, or another order")
    places = [robot.joints.index(name) for name in joints]

    def merged(key: str, usual: Array) -> list[float]:
        values = usual.copy()
        values[places] = per_joint(getattr(other, key), joints, key, usual[places])
        return list(values.tolist())

    actuation, speeds = config.actuation, other.velocity_command or config.limits.velocity_command
    if other.kp is not None or other.kd is not None:
        if robot.drives.take_torques.all():
            raise InputError("kp and kd belong to position mode, and kd to velocity mode")
        gains = {"kp": merged("kp", robot.drives.kp), "kd": merged("kd", robot.drives.kd)}
        actuation = actuation.model_copy(update=gains)
    own = config.changed(
        policy=policy,
        policies={},
        home=merged("home", robot.home),
        actuation=actuation,
        limits=config.limits.model_copy(update={"velocity_command": speeds}),
    )
    return Robot(own)
