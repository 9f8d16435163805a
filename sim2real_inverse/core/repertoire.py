"""The robot file's policies, and when one takes over from another."""

import logging
import math

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact.monitor import contact_monitor
from sim2real_inverse.control.planning.look_ahead import LookAhead
from sim2real_inverse.control.planning.probe import Probe
from sim2real_inverse.control.safety.trips import Trips
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.goal_input import goal_input
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.learning.authority import Authority
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import Goal, goal_kind, walking_policy
from sim2real_inverse.policy.loading import load_policies
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.schema.other_policy import DEFAULT

_HALTING_TIME = 1.5  # s at a command of zero: the next policy was never trained to begin in a run.


class Skill:
    """One policy, and all of the planner that depends on it or on its gains."""

    def __init__(
        self, name: str, robot: Robot, policy: Policy, bus: Bus, goal_timeout: float | None
    ) -> None:
        self.name, self.robot, self.policy = name, robot, policy
        self.kind, self.contact = goal_kind(robot.config), contact_monitor(robot)
        self.look_ahead = LookAhead(robot, policy, self.contact.restrain)
        self.probe, self.trips = Probe(robot, policy), Trips(robot)
        self.goals = goal_input(robot, policy, bus, goal_timeout)
        self.authority = Authority(robot)

    def begin(self, qpos: Array) -> None:
        """Afresh, at this pose."""
        self.look_ahead.reset(qpos)
        self.probe.reset()
        self.trips.reset()
        self.contact.reset()
        self.goals.forget()


class Repertoire:
    def __init__(
        self, robot: Robot, bus: Bus, policy: Policy | None, goal_timeout: float | None
    ) -> None:
        """`policy` stands for all of the robot file's."""
        robots = {DEFAULT: robot} if policy else robots_by_policy(robot)
        policies = {DEFAULT: policy} if policy else load_policies(robots)
        self.skills = {
            name: Skill(name, own, policies[name], bus, goal_timeout)
            for name, own in robots.items()
        }
        self.active = self.wanted = self.skills[DEFAULT]
        self._walking = self.skills.get(walking_policy(robot.config) or DEFAULT, self.active)
        self._bus, self._send_name = bus, bus.publisher(topics.POLICY)
        self._send_name(DEFAULT)
        self._halting_since, self._is_resting = math.inf, False

    def select(self, name: str) -> str:
        """It takes over with a later plan. Returns its name."""
        if name not in self.skills:
            raise unknown("policy", name, self.skills)
        if self._is_resting:
            raise InputError("the robot is resting on its walking policy; call start first")
        self.wanted = self.skills[name]
        return name

    def select_next(self) -> str:
        """In the robot file's order, and after the last the first."""
        names = [*self.skills, DEFAULT]
        return self.select(names[names.index(self.wanted.name) + 1])

    def fall_back(self) -> None:
        """The policy has lost the robot, and no later `start` is to go on with a dance."""
        self.wanted = self.skills[DEFAULT]

    def offer(self, kind: str, goal: Goal) -> None:
        """A goal of this kind, for the active policy."""
        if kind == self.active.kind.name:
            self.active.goals.offer(goal)
        elif not any(own.kind.lapses for own in self.skills.values() if own.kind.name == kind):
            self._bus.warn(f"ignored a {kind} goal, which {self.active.name} does not follow")

    def update(self, now: float, q: Array, is_driving: bool, is_resting: bool) -> bool:
        """Call before each plan. True if another policy is active from now on."""
        active, self._is_resting = self.active, is_resting
        if is_resting or (is_driving and active is self.wanted and active.goals.has_ended(now)):
            self.wanted = self._walking
        halts = is_driving and self.wanted is not active and active.kind.name == "velocity"
        self._halting_since = min(self._halting_since, now) if halts else math.inf
        active.goals.is_halting = halts = halts and now - self._halting_since < _HALTING_TIME
        if self.wanted is active or halts:
            return False
        try:
            if is_driving and (opening := self.wanted.kind.opening) is not None:
                self.wanted.goals.bounds.set_off(opening, now, q)
        except InputError as error:
            self._bus.warn(f"cannot switch to {self.wanted.name}: {error}")
            self.wanted = active
            return False
        active.goals.offer(None)
        self.active, self._halting_since = self.wanted, math.inf
        self._send_name(self.active.name)
        self._bus.log(logging.INFO, f"policy: {self.active.name}")
        return True
