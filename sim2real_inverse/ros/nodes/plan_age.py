"""How old the newest plan is, by a stand-in's own clock."""

import math


class PlanAge:
    """Plans have the controller's time, which falls behind for good when stamps jump ahead."""

    def __init__(self) -> None:
        self._stamp, self._behind = math.inf, 0.0

    def at(self, now: float) -> float:
        """Below zero while no plan is expected."""
        return now - self._stamp - self._behind

    def arrived(self, now: float, stamp: float) -> None:
        """No plan is younger than zero, which bounds how far behind its clock is."""
        self._stamp, self._behind = stamp, max(0.0, min(self._behind, now - stamp))

    def give_up(self, now: float) -> None:
        """The planner is gone, or else its newest plan only seems old."""
        self._stamp, self._behind = math.inf, now - self._stamp
