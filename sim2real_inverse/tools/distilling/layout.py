"""What a student observes."""

from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goals import goal_name
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import ActionConfig, NetworkConfig, PythonConfig

_HISTORY = {"length": 8, "order": "newest_first", "layout": "by_frame"}
# What joint encoders and an IMU give, with the goal and the policy's own clock.
_FELT = "joint_position joint_velocity last_action base_angular_velocity projected_gravity"
_KNOWN = {*_FELT.split(), "gait_phase", "progress", "velocity_command", "pose_goal"}
_GOAL_TERMS = {"velocity": ["velocity_command"], "pose": ["pose_goal"], "none": []}


def student_layout(robot: Robot, teacher: Robot) -> NetworkConfig:
    """The robot file's own network layout; or if that is the teacher's or absent, a usual one."""
    taught, own = teacher.config.required_policy, robot.config.policy
    if (
        not isinstance(taught, (NetworkConfig, PythonConfig))
        or goal_name(taught) not in _GOAL_TERMS
    ):
        raise InputError("--teacher needs a network or Python policy, with no reference motion")
    if (robot.joints, robot.config.modes) != (teacher.joints, teacher.config.modes):
        raise InputError("--teacher: its joints and their modes have to be the student's")
    if teacher.config.objects.keys() != robot.config.objects.keys():
        raise InputError("--teacher: its objects have to be the student's, tracked or not")
    action = taught.action or ActionConfig(offset=[0.0])
    shared = {"rate": taught.rate, "action": action, "joints": getattr(taught, "joints", None)}
    if isinstance(own, NetworkConfig) and own != taught:
        for key in (key for key, value in shared.items() if getattr(own, key) != value):
            raise InputError(f"--teacher: its policy.{key} has to be the student's")
        if own.normalizer or any(t.port and t.name != "camera" for t in own.observations):
            raise InputError("a student has no normalizer, and ports for its cameras alone")
        return own
    terms: list[Any] = _GOAL_TERMS[goal_name(taught)] + ["joint_position"]
    if isinstance(taught, NetworkConfig):
        is_own = set(robot.joints).issuperset
        terms = [t for t in taught.observations if t.name in _KNOWN and is_own(t.joints or ())]
        terms = [term.model_copy(update={"history": None, "port": None}) for term in terms]
    elif robot.base.floats:
        terms += ["base_angular_velocity", "projected_gravity"]
    terms += [{"camera": {"source": name}} for name in robot.config.cameras]
    has_history = robot.base.floats or not robot.config.cameras
    # There are no weights yet, so any file will do.
    keys = {"type": "network", "file": __file__, "reach": taught.reach, "observations": terms}
    history = {"history": _HISTORY if has_history else None, "base_site": taught.base_site}
    return NetworkConfig.model_validate(keys | shared | history)
