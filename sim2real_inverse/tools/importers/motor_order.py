"""The order in which the robot takes its commands, from a deploy file's motor indices."""

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.request import Content, Found

_BY_NAME = ("sensor_msgs/JointState", "trajectory_msgs/JointTrajectory")


def motor_order(found: Found, profile: Content) -> list[str] | None:
    """`ros.command.joints`, or None where its default is right. `profile` is the driver's."""
    joints, motors = found.joints, found.motors
    if motors is None:
        return None
    if len(motors) != len(joints):
        raise InputError(
            f"the file gives {len(motors)} motor indices for the {len(joints)} joints"
            f" {', '.join(joints)}"
        )
    driven: dict[int, str] = {}
    for joint, motor in zip(joints, motors, strict=True):
        if type(motor) is not int or motor < 0:
            raise InputError(f"the motor index of {joint} is {motor!r}; motors count from 0")
        if motor in driven:
            raise InputError(f"{driven[motor]} and {joint} both have the motor index {motor}")
        driven[motor] = joint
    if profile.get("type") in _BY_NAME:
        return None
    if (skipped := next(m for m in range(len(joints) + 1) if m not in driven)) < max(driven):
        raise InputError(
            f"{driven[max(driven)]} has the motor index {max(driven)}, and no joint has {skipped};"
            " commands that go by position cannot skip a motor, so give a --driver whose commands"
            " go by name, such as topic_based"
        )
    order, usual = [driven[motor] for motor in sorted(driven)], profile.get("joints", joints)
    if "joints" in profile and set(usual) == set(order) and usual != order:
        motor = next(m for m, joint in enumerate(order) if joint != usual[m])
        raise InputError(
            f"by the file, motor {motor} is {order[motor]}, and by --driver it is {usual[motor]};"
            " check --joints, and the file's motor indices"
        )
    return None if order == usual else order
