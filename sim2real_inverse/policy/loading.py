"""The policy that a robot file describes."""

from sim2real_inverse.policy.computed_torque import ComputedTorque
from sim2real_inverse.policy.network import NetworkPolicy
from sim2real_inverse.robot.model import Robot


def load_policy(robot: Robot) -> ComputedTorque | NetworkPolicy:
    config = robot.config.required_policy
    if config.type == "computed_torque":
        return ComputedTorque(robot, config)
    return NetworkPolicy(robot, config)
