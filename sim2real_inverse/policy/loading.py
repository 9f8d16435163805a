"""The policy that a robot file describes."""

from collections.abc import Mapping

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.computed_torque import ComputedTorque
from sim2real_inverse.policy.network import NetworkPolicy
from sim2real_inverse.policy.python import PythonPolicy
from sim2real_inverse.policy.remote import RemotePolicy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.other_policy import DEFAULT


def load_policy(robot: Robot) -> Policy:
    """Raises `InputError` if it does not fit the robot, or does not run."""
    config = robot.config.required_policy
    if config.type == "computed_torque":
        return ComputedTorque(robot, config)
    if config.type == "remote":
        return RemotePolicy(robot, config)
    return PythonPolicy(robot, config) if config.type == "python" else NetworkPolicy(robot, config)


def load_policies(robots: Mapping[str, Robot]) -> dict[str, Policy]:
    """For each of `robots_by_policy`. An error says whose it is."""
    policies = {}
    for name, robot in robots.items():
        try:
            policies[name] = load_policy(robot)
        except InputError as error:
            raise (error if name == DEFAULT else InputError(f"policies.{name}: {error}")) from None
    return policies
