"""The terminal's keys, for the `keyboard` node, which is outside its foreground."""

import os
import select
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from sim2real_inverse.control.keyboard import meant

_STDIN = 0


@contextmanager
def passing_keys(node: IO[bytes] | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that waits so many seconds, and passes on what is typed meanwhile."""
    if node is None:
        yield time.sleep
        return

    def wait(seconds: float) -> None:
        if select.select([_STDIN], [], [], seconds)[0]:
            typed = os.read(_STDIN, 4096).decode(errors="replace")
            # One that has hung up leaves the operator with no keys.
            with suppress(BrokenPipeError, BlockingIOError):
                os.write(node.fileno(), meant(typed or "x").encode())
            time.sleep(seconds * (not typed))

    os.set_blocking(node.fileno(), False)
    before = termios.tcgetattr(_STDIN)
    tty.setcbreak(_STDIN)
    try:
        yield wait
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, before)


def has_terminal() -> bool:
    """Whether keys can be read."""
    return sys.stdin is not None and sys.stdin.isatty()
