"""What the planner hands to the controller."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.schema.other_policy import DEFAULT

# The version under which the policy's own commands pass through uncorrected.
DIRECT = 0
METHODS = ("inverse", "direct")


@dataclass(frozen=True)
class Plan:
    """The simulator's next states, a row a tick.

    Row i is for the command sent i ticks after `stamp`, which acts `lead` seconds later.
    """

    stamp: float
    lead: float
    position: Array
    velocity: Array
    acceleration: Array
    command: Array
    """The policy's own commands."""
    version: int = DIRECT
    twin_effort: Array | None = None
    """The joint torques that the twin of model `version` needs to move this way."""
    policy: str = DEFAULT
    """Whose commands they are. They go with that policy's gains."""

    def row_acting_at(self, time: float, dt: float) -> int | None:
        """None for the first, and outside the plan."""
        row = round((time - self.stamp - self.lead) / dt)
        return row if 0 < row < len(self.position) else None

    def is_finite(self) -> bool:
        """Whether every value is."""
        parts = (self.position, self.velocity, self.acceleration, self.command, self.twin_effort)
        return bool(np.isfinite([part for part in parts if part is not None]).all())


@dataclass(frozen=True)
class Contact:
    """What the planner has found to act on an arm, beside its model's forces."""

    share: float
    """How much of the observer's correction is wanted: none in contact, and all in free space."""
    load: Array
    """The torque of a weight that the model lacks, which is cancelled whole, Nm."""
    pressing: Array
    """The torque that is commanded against the world, which a hold must not keep, Nm."""
    weight: Array | float = 0.0
    """The torque of tracked objects in its hands. The simulator has it too, so it is left alone."""


class Metronome:
    """Picks the ticks on which a slower loop runs, keeping its mean rate exact."""

    def __init__(self, rate: float, dt: float) -> None:
        self.period = 1 / rate
        self._slack = dt / 2
        self.restart()

    def restart(self) -> None:
        """The next tick is due, whenever it comes."""
        self._next = -np.inf

    def due(self, time: float) -> bool:
        """Ask once for each tick."""
        early = self._next - time
        if self._slack < early <= self.period + self._slack:
            return False
        self._next = (self._next if abs(early) < self.period / 2 else time) + self.period
        return True
