"""The policy's goals: joint trajectories, or velocity commands."""

import time
from dataclasses import replace
from typing import Protocol

import numpy as np
from geometry_msgs.msg import Twist
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.bags import messages
from sim2real_inverse.bags.cdr import Cursor
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.computed_torque import ComputedTorque
from sim2real_inverse.policy.trajectory import Waypoints
from sim2real_inverse.ros.node import SuiteNode, best_effort

# A goal sent just after `start` may arrive before the news that the controller has started.
_GOAL_PATIENCE = 0.5


class GoalInput(Protocol):
    def pass_on(self, now: float, clock_offset: float, in_use: bool) -> None:
        """Call before each plan. `in_use` says whether the controller takes any notice of it."""


class _Trajectories:
    def __init__(self, node: SuiteNode, policy: Policy) -> None:
        self._node, self._policy = node, policy
        self._goal: tuple[float, Waypoints] | None = None
        # The recorder reads a copy: were it a subscriber too, a goal could be sent to it alone.
        self._copy = node.create_publisher(JointTrajectory, "goal", 10)
        node.listen(JointTrajectory, node.robot.config.ros.trajectory, self._on_goal, 10)

    def _on_goal(self, raw: bytes) -> None:
        path = messages.decode_path(raw)
        self._copy.publish(raw)
        if path.positions is None and len(path.times):
            raise InputError("every point needs positions")
        positions = np.empty((0, 0)) if path.positions is None else path.positions
        knots = (positions, path.velocities, path.accelerations)
        self._goal = time.monotonic(), Waypoints(path.joints, path.stamp, path.times, *knots)

    def pass_on(self, now: float, clock_offset: float, in_use: bool) -> None:
        if self._goal is None:
            return
        received, goal = self._goal
        if in_use:
            self._goal = None
            try:
                stamp = goal.stamp and goal.stamp + clock_offset
                self._policy.follow(replace(goal, stamp=stamp), now)
            except InputError as error:
                self._node.get_logger().warning(f"ignored a goal: {error}")
        elif time.monotonic() - received > _GOAL_PATIENCE:
            self._goal = None
            self._node.warn("ignored a goal: call /sim2real/start first")


class _Velocities:
    def __init__(self, node: SuiteNode, policy: Policy) -> None:
        self._node, self._policy = node, policy
        self._topic = node.robot.config.ros.velocity_command
        self._velocity = np.zeros(3)
        self._now = self._heard_at = self._heard_on_wall = 0.0
        node.listen(Twist, self._topic, self._on_velocity, best_effort(1))

    def _on_velocity(self, raw: bytes) -> None:
        velocity = Cursor(raw).floats(6)[[0, 1, 5]]
        if not np.isfinite(velocity).all():
            raise InputError("the velocity is not finite")
        self._velocity, self._heard_at, self._heard_on_wall = velocity, self._now, time.monotonic()

    def pass_on(self, now: float, clock_offset: float, in_use: bool) -> None:
        self._now, timeout = now, self._node.robot.config.safety.velocity_timeout
        # Its sender may run on either clock.
        silence = min(now - self._heard_at, time.monotonic() - self._heard_on_wall)
        if silence > timeout and self._velocity.any():
            self._velocity = np.zeros(3)
            if in_use:
                self._node.warn(f"nothing on {self._topic} for {timeout:g} s; stopping")
        self._policy.follow(self._velocity, now)


def goal_input(node: SuiteNode, policy: Policy) -> GoalInput:
    return (_Trajectories if isinstance(policy, ComputedTorque) else _Velocities)(node, policy)
