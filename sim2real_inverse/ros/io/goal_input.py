"""The policy's goals: joint trajectories, poses or velocity commands."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import GoalFormat
from sim2real_inverse.policy.trajectory import Waypoints
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import SuiteNode, best_effort
from sim2real_inverse.schema.ros import placed_under

# A goal sent just after `start` may arrive before the news that the controller has started.
_GOAL_PATIENCE = 0.5


class GoalInput(Protocol):
    def pass_on(self, now: float, clock_offset: float, in_use: bool) -> None:
        """Call before each plan. `in_use` says whether the controller takes any notice of it."""


def _listen(node: SuiteNode, form: GoalFormat, take: Callable[[bytes], None], qos: Any) -> None:
    """A stand-in also takes goals under its own prefix, where no real robot hears them."""
    kind, stand_in = wire.message_class(form.type), node.robot.config.ros.stand_in
    # The recorder reads a copy: were it a subscriber too, a goal could be sent to it alone.
    copies = node.create_publisher(kind, "goal", 10)

    def on_goal(raw: bytes) -> None:
        take(raw)
        copies.publish(raw)

    for topic in {form.topic, placed_under(stand_in, form.topic) if stand_in else form.topic}:
        node.listen(kind, topic, on_goal, qos)


class _SingleGoals:
    """A trajectory or a pose stands until the next one, and is dropped while nothing follows it."""

    def __init__(self, node: SuiteNode, policy: Policy, form: GoalFormat) -> None:
        self._node, self._policy, self._format = node, policy, form
        self._goal: tuple[float, Waypoints | Array] | None = None
        _listen(node, form, self._on_goal, 10)

    def _on_goal(self, raw: bytes) -> None:
        goal = self._format.decode(raw) if self._format.kind == "pose" else _waypoints(raw)
        self._goal = time.monotonic(), goal

    def pass_on(self, now: float, clock_offset: float, in_use: bool) -> None:
        if self._goal is None:
            return
        received, goal = self._goal
        if in_use:
            self._goal = None
            if isinstance(goal, Waypoints):
                goal = replace(goal, stamp=goal.stamp and goal.stamp + clock_offset)
            try:
                self._policy.follow(goal, now)
            except InputError as error:
                self._node.get_logger().warning(f"ignored a goal: {error}")
        elif time.monotonic() - received > _GOAL_PATIENCE:
            self._goal = None
            self._node.warn(f"ignored a goal: call {self._node.get_namespace()}/start first")


def _waypoints(raw: bytes) -> Waypoints:
    path = standard.decode_path(raw)
    if path.positions is None and len(path.times):
        raise InputError("every point needs positions")
    positions = np.empty((0, 0)) if path.positions is None else path.positions
    knots = (positions, path.velocities, path.accelerations)
    return Waypoints(path.joints, path.stamp, path.times, *knots)


class _Velocities:
    def __init__(self, node: SuiteNode, policy: Policy, form: GoalFormat) -> None:
        self._node, self._policy, self._format, self._topic = node, policy, form, form.topic
        self._velocity = np.zeros(3)
        self._now = self._heard_at = self._heard_on_wall = 0.0
        _listen(node, form, self._on_velocity, best_effort(1))

    def _on_velocity(self, raw: bytes) -> None:
        velocity = self._format.decode(raw)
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
    form = GoalFormat(node.robot.config)
    return (_SingleGoals if form.kind in ("trajectory", "pose") else _Velocities)(
        node, policy, form
    )
