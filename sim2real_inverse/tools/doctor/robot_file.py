"""Checks that need only the robot file."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from sim2real_inverse.control.safety.limiter import describe_shares
from sim2real_inverse.drivers.loading import require_gains
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.runtimes.loading import is_torchscript
from sim2real_inverse.robot.agreement import disagreements
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.simulation.limit_checks import limit_violations, limited_shares
from sim2real_inverse.simulation.trial import clumsiness, try_policy
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, warning
from sim2real_inverse.tools.doctor.mix_ups import all_mix_ups

# Trying every pair of more joints takes minutes, which only a policy that fails is worth.
_FEW_JOINTS = 16
_CURED = 0.75  # Of the policy's own score, which a variant must be below.
_OTHER = {
    "newest_first": "oldest_first",
    "oldest_first": "newest_first",
    "by_frame": "by_term",
    "by_term": "by_frame",
}
Variant = tuple[Finding, NetworkConfig]


def check_robot_file(robot: Robot) -> list[Finding]:
    """Also tries the policy in its simulator."""
    # A file that is only for simulation needs no stop service.
    unsafe = _refusal("safety", robot.config.require_stop_service)
    findings = [replace(finding, level="warning") for finding in unsafe]
    findings += _odd_command_order(robot)
    findings += _refusal("gains", lambda: require_gains(robot))
    findings += _other_policies(robot)
    findings += _refusal("base", robot.base.check_sensors)
    findings += [fine("model", note) for note in robot.notes]
    mend = "take those out of the model, or command each coupled joint on its own"
    findings += [warning("model", note, mend) for note in disagreements(robot)]
    policy = robot.config.policy
    if policy is not None and policy.type == "network":
        if policy.observes("base_linear_velocity") and robot.base.estimates_velocity:
            message = "the policy observes the base velocity, and no ros.odometry measures it"
            mend = "name that topic if you have one; the legs' estimate errs while they slip"
            findings.append(warning("base velocity", message, mend))
    try:
        if isinstance(policy, NetworkConfig) and is_torchscript(policy.file):
            findings.append(fine("policy", f"{policy.file.name} is TorchScript, which runs code"))
        trial = try_policy(robot)
    except InputError as problem:
        return [*findings, from_refusal("policy", problem)]
    if trial.shortfall > 1:
        mend = (
            "compare the terms, their scales, home, the gains and the rate with those of training"
        )
        findings.append(error("policy", f"in simulation it {trial.summary}", mend))
        return findings + _cures(robot)
    findings.append(fine("policy", f"in simulation it {trial.summary}"))
    findings += [
        warning("limits", *violation) for violation in limit_violations(robot, trial.motion)
    ]
    if limited := describe_shares(robot, limited_shares(robot, trial.motion)):
        findings.append(fine("limits", f"its commands would be at a limit: {limited}"))
    doubts = _cures(robot) if robot.size <= _FEW_JOINTS else []
    return findings + [replace(doubt, level="warning") for doubt in doubts]


def _other_policies(robot: Robot) -> Iterator[Finding]:
    """Each is tried in its simulator too."""
    try:
        for name, own in list(robots_by_policy(robot).items())[1:]:
            trial = try_policy(own)
            said = f"policies.{name}", f"in simulation it {trial.summary}"
            mend = "run doctor on a robot file that has it under policy"
            yield error(*said, mend) if trial.shortfall > 1 else fine(*said)
    except InputError as problem:
        yield from_refusal("policies", problem)


def from_refusal(check: str, problem: InputError) -> Finding:
    """A refusal's text already names the key."""
    return error(check, str(problem), "change that in the robot file")


def _refusal(check: str, attempt: Callable[[], None]) -> Iterator[Finding]:
    try:
        attempt()
    except InputError as problem:
        yield from_refusal(check, problem)


def _odd_command_order(robot: Robot) -> Iterator[Finding]:
    """A driver's order is the model's or quite another, and seldom the model's but for two."""
    in_model = [robot.joints[index] for index in np.argsort(robot.dof_index)]
    pairs = zip(in_model, robot.config.command_joints, strict=True)
    moved = [own for own, sent in pairs if own != sent]
    if len(moved) == 2 and robot.config.ros.command.type == "std_msgs/Float64MultiArray":
        message = f"in commands, {' and '.join(moved)} are swapped against the model's order"
        yield warning("order", message, "make sure that ros.command.joints is the driver's order")


def _cures(robot: Robot) -> list[Finding]:
    """Tries the policy again with each usual mistake undone, and names the one that helps."""
    policy = robot.config.policy
    if policy is None or policy.type != "network":
        return []

    variants = (*_other_layouts(policy), *_other_joints(robot.config, policy))
    others = [(finding, robot.with_config(policy=changed)) for finding, changed in variants]
    scores = [clumsiness(other) for _, other in others]
    if not others or min(scores) > _CURED * clumsiness(robot):
        return []
    finding, cured = others[int(np.argmin(scores))]
    return [finding] if try_policy(cured).shortfall <= 1 else []


def _other_layouts(policy: NetworkConfig) -> Iterator[Variant]:
    if policy.history is not None:
        has_own = any(term.history for term in policy.observations)
        for keys in [("order",)] if has_own else [("order",), ("layout",), ("order", "layout")]:
            other = {key: _OTHER[getattr(policy.history, key)] for key in keys}
            mend = "set " + " and ".join(f"policy.history.{k}: {v}" for k, v in other.items())
            finding = error("history", "it does better with its history laid out differently", mend)
            history = policy.history.model_copy(update=other)
            yield finding, policy.model_copy(update={"history": history})
    for index, term in enumerate(policy.observations):
        if term.name == "pose_goal":
            order, terms = "wxyz" if term.quaternion == "xyzw" else "xyzw", [*policy.observations]
            terms[index] = term.model_copy(update={"quaternion": order})
            message = "it does better with the goal's quaternion in the other order"
            finding = error("quaternion", message, f"give pose_goal the option quaternion: {order}")
            yield finding, policy.model_copy(update={"observations": terms})


def _other_joints(config: RobotConfig, policy: NetworkConfig) -> Iterator[Variant]:
    action = policy.action
    if (
        action.joints
        or action.tool
        or action.binary
        or any(term.joints for term in policy.observations)
    ):
        return
    joints = policy.joints or config.joints
    scale = np.broadcast_to(policy.action.scale, len(joints))
    for mix_up in all_mix_ups(len(joints)):
        message = f"it does better once this is undone: for the policy, {mix_up.describe(joints)}"
        if mix_up.check == "sign":
            action = policy.action.model_copy(update={"scale": mix_up.applied(scale).tolist()})
            mend = "turn that joint's sign in policy.action.scale"
            yield error("sign", message, mend), policy.model_copy(update={"action": action})
        else:
            order = [joints[index] for index in mix_up.applied(np.arange(len(joints)))]
            mend = f"exchange them in {'policy.joints' if policy.joints else 'joints'}"
            yield error("order", message, mend), policy.model_copy(update={"joints": order})
