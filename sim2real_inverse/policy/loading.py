"""The policy that a robot file describes."""

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.computed_torque import ComputedTorque
from sim2real_inverse.policy.network import NetworkPolicy
from sim2real_inverse.robot.model import Robot


def load_policy(robot: Robot) -> ComputedTorque | NetworkPolicy:
    config = robot.config.policy
    if config is None:
        raise InputError("the key 'policy' is missing; valid types: computed_torque, network")
    if config.type == "computed_torque":
        return ComputedTorque(robot, config)
    return NetworkPolicy(robot, config)
