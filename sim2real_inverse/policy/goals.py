"""The kinds of goal that a policy follows: what each is, and the message that carries it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import Builder, Cursor
from sim2real_inverse.messages.standard import JointPath
from sim2real_inverse.policy.goal_bounds import (
    GoalBounds,
    MotionBounds,
    PoseBounds,
    TargetBounds,
    TrajectoryBounds,
    VelocityBounds,
)
from sim2real_inverse.policy.goal_errors import (
    GoalError,
    MotionError,
    PoseError,
    VelocityError,
    body_of,
    is_among_objects,
    no_error,
)
from sim2real_inverse.policy.reference import reference_of
from sim2real_inverse.policy.targets import Targets
from sim2real_inverse.policy.terms import term_kind
from sim2real_inverse.policy.trajectory import Trajectory, checked
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import FROM_XYZW, checked_pose
from sim2real_inverse.schema.policy import PolicyConfig
from sim2real_inverse.schema.robot_file import RobotConfig

Goal = Trajectory | Array
_KINDS: dict[str, type["GoalKind"]] = {}


class GoalKind(ABC):
    """A subclass registers itself under the name that it is declared with."""

    name: ClassVar[str]
    lapses = False
    """Whether it is sent steadily, and counts as `resting` once that stops."""
    resting: Array | None = None
    """The goal until one comes. With none, the robot holds its pose meanwhile."""
    opening: Array | None = None
    """The goal that is given at each start, unless another waits."""
    example: Array = np.zeros(3)
    """One to try a policy with."""
    bounds: Callable[[Robot], GoalBounds] = GoalBounds
    topic: str
    type: str

    def __init_subclass__(cls, name: str) -> None:
        cls.name, _KINDS[name] = name, cls

    def __init__(self, config: RobotConfig) -> None:
        self._config = config

    def error(self, robot: Robot) -> GoalError:
        """How a state is scored against a goal of this kind."""
        return no_error

    def taken_up(self, goal: Array, now: float) -> Array:
        """What a policy keeps of a goal that it is given `now`."""
        return goal

    def at(self, kept: Array, time: float) -> Array:
        """That goal as the policy sees it at a later time."""
        return kept

    @abstractmethod
    def check(self, goal: Any) -> Goal:
        """The goal as the policy takes it. Raises `InputError` for one that is impossible."""

    @abstractmethod
    def encode(self, stamp: float, goal: Any) -> bytes:
        """A message of the kind's `type`."""

    @abstractmethod
    def decode(self, raw: bytes) -> Goal:
        """The goal in such a message, checked."""


class _Trajectory(GoalKind, name="trajectory"):
    type = standard.TRAJECTORY
    bounds: Callable[[Robot], GoalBounds] = TrajectoryBounds

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.topic = config.ros.trajectory

    def check(self, goal: Any) -> Goal:
        if not isinstance(goal, Trajectory):
            raise InputError("this policy follows a Trajectory")
        return checked(goal, self._config.joints)

    def encode(self, stamp: float, goal: Trajectory) -> bytes:
        knots = (goal.positions, goal.velocities, goal.accelerations)
        joints = list(goal.joints or self._config.joints)
        return standard.encode_path(JointPath(goal.stamp or 0.0, "", joints, goal.times, *knots))

    def decode(self, raw: bytes) -> Goal:
        path = standard.decode_path(raw)
        if path.positions is None and len(path.times):
            raise InputError("every point needs positions")
        positions = np.empty(0) if path.positions is None else path.positions
        knots = (positions, path.velocities, path.accelerations)
        given = Trajectory(path.times, *knots, joints=path.joints, stamp=path.stamp or None)
        return checked(given, self._config.joints)


class _Targets(_Trajectory, name="targets"):
    """As a trajectory with a time for each target."""

    bounds = TargetBounds

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.topic = config.ros.targets

    def check(self, goal: Any) -> Goal:
        if not isinstance(goal, Targets):
            raise InputError("this policy follows Targets")
        return super().check(goal.timed(self._config.required_policy.rate))


class _Pose(GoalKind, name="pose"):
    type, bounds = standard.POSE_STAMPED, PoseBounds
    example = np.array([0, 0, 0, 1.0, 0, 0, 0])

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.topic = config.ros.pose_goal

    def error(self, robot: Robot) -> GoalError:
        reach = getattr(self._config.required_policy, "reach", None)
        # An object's distance from its goal says more of the episode's phase than of the robot.
        if reach is None or is_among_objects(robot, reach):
            return no_error
        return (
            PoseError(robot, reach) if robot.model.body_weldid[body_of(robot, reach)] else no_error
        )

    def check(self, goal: Any) -> Goal:
        return checked_pose(goal, "a pose goal")

    def encode(self, stamp: float, goal: Array) -> bytes:
        return standard.encode_pose(stamp, goal)

    def decode(self, raw: bytes) -> Goal:
        return self.check(Cursor(raw).past_header().floats(7)[FROM_XYZW])


class _Velocity(GoalKind, name="velocity"):
    lapses, resting, bounds = True, np.zeros(3), VelocityBounds

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.topic = config.ros.velocity_command
        self.type = config.ros.velocity_type.replace("/", "/msg/")

    def error(self, robot: Robot) -> GoalError:
        return VelocityError(robot) if robot.base.floats else no_error

    def check(self, goal: Any) -> Goal:
        return finite_numbers(goal, 3, "a velocity command, as forward, sideways and turning,")

    def encode(self, stamp: float, goal: Array) -> bytes:
        builder = Builder() if self.type == standard.TWIST else Builder().time(stamp).text("")
        return builder.fixed(np.r_[goal[:2], 0, 0, 0, goal[2]]).done()

    def decode(self, raw: bytes) -> Goal:
        cursor = Cursor(raw) if self.type == standard.TWIST else Cursor(raw).past_header()
        return self.check(cursor.floats(6)[[0, 1, 5]])


class _Motion(GoalKind, name="motion"):
    """The second of the reference motion to go on from. It then advances with the clock, so a plan
    from a predicted state sees the frame of that state's time."""

    type, bounds = standard.FLOAT, MotionBounds
    opening = example = np.zeros(1)

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.topic = config.ros.motion_time

    def error(self, robot: Robot) -> GoalError:
        return MotionError(robot, reference_of(robot, self._config.required_policy))

    def taken_up(self, goal: Array, now: float) -> Array:
        return goal - now

    def at(self, kept: Array, time: float) -> Array:
        return kept + time

    def check(self, goal: Any) -> Goal:
        given = [goal] if isinstance(goal, (int, float)) else goal
        return finite_numbers(given, 1, "a time in the reference motion")

    def encode(self, stamp: float, goal: Array) -> bytes:
        return Builder().fixed(goal).done()

    def decode(self, raw: bytes) -> Goal:
        return self.check(Cursor(raw).floats(1))


class _NoGoal(_Velocity, name="none"):
    """A policy's own Python terms may still read a velocity command."""

    def error(self, robot: Robot) -> GoalError:
        return no_error


def goal_name(policy: PolicyConfig) -> str:
    """The kind of goal that a policy declares, or that its observation terms read."""
    if policy.type != "network":
        return policy.goal
    read = {"a motion": "motion"} if policy.motion else {}
    read |= {term.name: goal for term in policy.observations if (goal := term_kind(term).goal)}
    if len(set(read.values())) > 1:
        raise InputError(f"policy.observations: a policy observes {' or '.join(read)}, not both")
    return next(iter(read.values()), "none")


def goal_kind(config: RobotConfig) -> GoalKind:
    """That of the robot file's policy."""
    return _KINDS[goal_name(config.required_policy)](config)


def goal_kinds(config: RobotConfig) -> dict[str, GoalKind]:
    """Those of all its policies, by their names, and the first policy's first."""
    kinds = [goal_kind(config.changed(policy=own)) for own in config.all_policies.values()]
    return {kind.name: next(k for k in kinds if k.name == kind.name) for kind in kinds}


def walking_policy(config: RobotConfig) -> str | None:
    """The name of the first that follows a velocity, and so can rest on the spot."""
    policies = config.all_policies.items()
    return next((name for name, own in policies if goal_name(own) == "velocity"), None)
