"""The error that users are meant to read."""

import importlib.util
from collections.abc import Iterable


class InputError(Exception):
    """A file, flag or message is unusable. The text is one line that says how to mend it."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """An error that names the bad value and lists the good ones."""
    listed = ", ".join(str(choice) for choice in choices) or "none"
    return InputError(f"unknown {kind} {name!r}; valid choices: {listed}")


def require_extra(module: str, extra: str, user: str) -> None:
    """Raises, naming the pip extra, unless `module` is installed. `user` is what needs it."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"{user} needs {module}: in a clone, run pip install '.[{extra}]'")


def one_line(error: object) -> str:
    """Another library's message, folded onto one line."""
    return " ".join(str(error).split())


def printable(text: object) -> str:
    """Names from users' files may hold control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


FAULTED = 3
"""The exit status of a run that ended in a fault."""
