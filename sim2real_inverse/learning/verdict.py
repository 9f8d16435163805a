"""What the gate has decided about a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    version: int
    accepted: bool
    reason: str
    time: float = 0.0
    ratio: float | None = None
    """The candidate's deviation over the incumbent's."""
    superseded: bool = False
    """It was passed over for a newer model, which says nothing of its own worth."""
    suspended: bool = False
    """It had been accepted, and has to pass probation again."""
    too_bold: bool = False
    """It made the robot rougher or its task worse, which a detuned one may not."""
    task_errors: tuple[float, float] | None = None
    """The incumbent's and its own distance from the goal in their turns, where a goal has one."""

    @property
    def outcome(self) -> str:
        """In words."""
        if self.suspended:
            return "is no longer trusted"
        return "accepted" if self.accepted else "dropped"
