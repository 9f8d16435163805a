"""From what an operator types to what it asks for."""

_STOPS = {" ": "estop", "x": "stop"}
KEYS = _STOPS | {
    "1": "stand",
    "2": "start",
    "c": "clear_fault",
    "n": "next_policy",
    "y": "approve",
    "r": "rollback",
    "-": "correct off",
    "+": "correct on",
}
STEERING = {"w": (0, 1), "s": (0, 0), "a": (1, 1), "d": (1, 0), "q": (2, 1), "e": (2, 0)}
"""For each, the axis of the velocity command, and which end of its range."""
HELP = "keys: " + ", ".join(f"{key.strip() or 'space'} {does}" for key, does in KEYS.items())
HELP += "; hold w s a d q e to steer"


def meant(typed: str) -> str:
    """The one key that counts, of those which came together. Different ones are pasted text or a
    function key's code, and then only a stop does."""
    keys = set(typed.lower())
    return next((key for key in _STOPS if key in keys), keys.pop() if len(keys) == 1 else "")
