"""The learned correction: which model supplies it, clipped, and ramped when models change."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import DIRECT, Contact, Plan
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.robot.model import Robot

BLEND_TIME = 0.1  # s from one model to the next: no step, and a small part of a turn


class Correction:
    """Each plan names its model, so the planner and the controller always change together."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._models: dict[tuple[int, str], Feedforward] = {}
        self._nothing = np.zeros(robot.size)
        self._least, self._most = -robot.limits.correction, robot.limits.correction
        self.ticks_apart = 1
        self.reset()

    def reset(self) -> None:
        """No model is active until the next plan names one."""
        self._active: Feedforward | None = None
        self.value = self._outgoing = self._newest = self._nothing
        self._swapping = False
        self._blend = 1.0
        self._begun = False
        self.contact: Contact | None = None

    def add(self, feedforward: Feedforward) -> None:
        """Makes a model available to the plans that name it."""
        self._models[feedforward.version, feedforward.policy] = feedforward

    def keep_only(self, versions: set[int]) -> None:
        """Forget other models, except those newer than any named: they await probation."""
        newest = max(versions, default=0)
        self._models = {
            key: own
            for key, own in self._models.items()
            if own.version in versions or own.version > newest
        }

    @property
    def force(self) -> Array:
        """The unmodelled joint torques that the last command cancels."""
        return self._nothing if self._active is None else self._active.force

    @property
    def version(self) -> int:
        """Of the active model."""
        return DIRECT if self._active is None else self._active.version

    @property
    def novelty(self) -> float:
        """How unlike its training data the motion is, in standard deviations."""
        return 0.0 if self._active is None else self._active.novelty

    def set_plan(self, plan: Plan) -> None:
        """Begins a blend if the plan names another model."""
        key = plan.version, plan.policy
        feedforward = None if plan.twin_effort is None else self._models.get(key)
        previous, self._active = self._active, feedforward
        if feedforward is not previous:
            # The first plan needs no blend of its own: `start` ramps the whole command.
            self._outgoing, self._blend = self.value, 0.0 if self._begun else 1.0
            self._swapping = previous is not None and feedforward is not None
            if feedforward is not None:
                feedforward.reset()
                self._least, self._most = feedforward.bounds
        if feedforward is not None:
            feedforward.set_plan(plan, self.ticks_apart)
            if previous is not None and previous is not feedforward:
                feedforward.take_over(previous)
        self._begun = True

    def apply(
        self, row: int, time: float, q: Array, dq: Array, own: Array, compensation: Array | None
    ) -> Array:
        """Corrects the policy's `own` command, which is already without `compensation`."""
        value = self._nothing
        if self._active is not None:
            value = self._active.command(row, time, q, dq, compensation, self.contact) - own
            value = np.minimum(np.maximum(value, self._least), self._most)
            if math.isnan(sum(value.tolist())):
                value = self._nothing
            value = self._active.detuned(value)
        if self._blend < 1:
            if self._swapping:
                # The old model no longer runs, so it is taken to differ from the new by a constant.
                self._outgoing = self._outgoing + (value - self._newest if self._blend else 0.0)
            self._newest = value
            self._blend = min(1.0, self._blend + self.ticks_apart * self._robot.dt / BLEND_TIME)
            value = self._outgoing + self._blend * (value - self._outgoing)
            value = np.minimum(np.maximum(value, self._least), self._most)
        self.value = value
        return own + value

    def sent(self, command: Array, exploration: Array | None) -> None:
        """The command that the robot got, after the limits."""
        if self._active is not None:
            for _ in range(self.ticks_apart):
                self._active.sent(command, exploration)

    def against_gravity(self, q: Array) -> Array | None:
        """The torque command that holds the twin at this pose, if there is a twin."""
        if self._active is None:
            return None
        plain, corrected = self._active.against_gravity(q)
        return plain + np.clip(corrected - plain, self._least, self._most)
