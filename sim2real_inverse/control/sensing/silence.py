"""Timing another party's silence."""

LONGEST_TURN = 0.01  # s. A loop that turns every few ms and took longer was itself stalled.


class Silence:
    """Counts only the time in which this process was itself running. When a busy machine stalls
    every process at once, none of them blames another."""

    def __init__(self, longest_turn: float) -> None:
        self._longest_turn = longest_turn
        self._checked: float | None = None
        self.seconds = 0.0

    def update(self, now: float, heard: bool) -> float:
        """Call on every turn of a loop. Returns `seconds`."""
        turn, self._checked = 0.0 if self._checked is None else now - self._checked, now
        self.seconds = 0.0 if heard else self.seconds + min(turn, self._longest_turn)
        return self.seconds
