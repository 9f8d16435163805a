"""The order in which the robot takes its commands, from a deploy file's motor indices."""

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.ros import CommandConfig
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
    command = CommandConfig(**profile)
    order, named = [driven[motor] for motor in sorted(driven)], command.motor_joints
    if set(order) <= set(usual := named or command.joints or []):
        places = [motor.joint for motor in command.motors] or usual
        for motor, joint in sorted(driven.items()):
            if places.index(joint) != motor:
                there = places[motor] if motor < len(places) else None
                raise InputError(
                    f"by the file, motor {motor} is {joint}, and by --driver it is"
                    f" {there or 'empty'}; check --joints, and the file's motor indices"
                )
        return None
    for motor, place in zip(sorted(driven), command.slots_of(order), strict=True):
        if motor != place:
            raise InputError(
                f"{driven[max(driven)]} has the motor index {max(driven)}, and no joint has"
                f" {place}; commands that go by position cannot skip a motor, so give the robot's"
                " own --driver, or one whose commands go by name, such as topic_based"
            )
    return None if order == joints and not usual else order
