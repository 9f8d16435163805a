"""Keeping a goal from its arrival until the next plan."""

import logging
from dataclasses import replace

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goal_bounds import GoalBounds
from sim2real_inverse.policy.goals import Goal, GoalKind, goal_kind
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import Robot

# A goal sent just after `start` may arrive before the news that the controller has started.
_PATIENCE = 0.5  # s


class GoalInput:
    """A trajectory or a pose stands until the next one, and is dropped while nothing follows it."""

    def __init__(self, policy: Policy, kind: GoalKind, bounds: GoalBounds, bus: Bus) -> None:
        self._policy, self._kind, self.bounds, self._bus = policy, kind, bounds, bus
        self._goal: Goal | None = None
        self.is_ramping = False
        """Whether the policy has only a share of the command so far."""
        self.is_halting = False
        """Whether it is to come to rest, for another policy to take over."""
        self._received, self._opening = 0.0, kind.opening

    def offer(self, goal: Goal | None) -> None:
        """In place of any that waits. None leaves the policy with no goal at its next start."""
        try:
            self._goal = None if goal is None else self.bounds.within(goal, self._bus.warn)
            self._received = self._bus.now()
        except InputError as error:
            self._bus.log(logging.WARNING, f"ignored a goal: {error}")

    def forget(self) -> None:
        """The policy has begun afresh, and follows no earlier goal."""
        self.bounds.forget()
        self._opening = self._kind.opening

    def has_ended(self, now: float) -> bool:
        """Whether a tracking policy has come to the end of its motion."""
        is_playing = self._kind.opening is not None and self._opening is None
        return is_playing and self._kind.at(self._policy.memory.goal, now)[0] > self.bounds.duration

    def pass_on(self, now: float, clock_offset: float, q: Array, in_use: bool) -> None:
        """Call before each plan. `in_use` says whether the controller takes any notice of it."""
        if self._opening is not None:
            self._policy.follow(self._opening, now)
            self._opening = None
        if (goal := self._goal) is None:
            return
        if in_use:
            try:
                self.take_up(goal, now, clock_offset, q)
            except InputError as error:
                self._bus.log(logging.WARNING, f"ignored a goal: {error}")
        elif self._bus.now() - self._received > _PATIENCE:
            self._goal = None
            self._bus.warn("ignored a goal: call start first")

    def take_up(self, goal: Goal, now: float, clock_offset: float, q: Array) -> float:
        """In place of any that waits. Returns the time from which it counts."""
        self._goal, begins = None, now
        if isinstance(goal, Trajectory) and goal.stamp is not None:
            goal = replace(goal, stamp=(begins := goal.stamp + clock_offset))
        self.bounds.set_off(goal, now, q)
        self._policy.follow(goal, now)
        return begins


class SteadyGoalInput(GoalInput):
    """A velocity command stands through stops and starts, until it has not come for a while."""

    def __init__(
        self, policy: Policy, kind: GoalKind, bounds: GoalBounds, bus: Bus, timeout: float
    ) -> None:
        super().__init__(policy, kind, bounds, bus)
        self._timeout = timeout
        self._since: float | None = None

    def offer(self, goal: Goal | None) -> None:
        super().offer(goal)
        self._since = None

    def pass_on(self, now: float, clock_offset: float, q: Array, in_use: bool) -> None:
        self._since = now if self._since is None else self._since
        # Its sender may run on either clock.
        silence = min(now - self._since, self._bus.now() - self._received)
        if silence > self._timeout and self._goal is not None:
            if in_use and np.any(self._goal != self._kind.resting):
                self._bus.warn(f"no {self._kind.name} command for {self._timeout:g} s; stopping")
            self._goal = None
        # A policy whose commands are held back winds up, and lurches once it has the robot.
        rests = self._goal is None or self.is_ramping or self.is_halting
        self._policy.follow(self._kind.resting if rests else self._goal, now)


def goal_input(robot: Robot, policy: Policy, bus: Bus, timeout: float | None) -> GoalInput:
    """For the robot file's kind of goal. `timeout` defaults to the file's."""
    kind = goal_kind(robot.config)
    parts = policy, kind, kind.bounds(robot), bus
    if kind.lapses:
        return SteadyGoalInput(*parts, timeout or robot.config.safety.velocity_timeout)
    return GoalInput(*parts)
