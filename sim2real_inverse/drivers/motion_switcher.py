"""Unitree's motion switcher, which turns a robot's built-in controller off."""

import json
import secrets
import struct
import time
from collections.abc import Callable, Iterable

from sim2real_inverse.errors import InputError

Exchange = Callable[[bytes], Iterable[bytes]]
"""Sends a `unitree_api/Request`, and gives the `Response`s that follow, to whomever."""

_CHECK_MODE, _RELEASE_MODE = 1001, 1003
_TRIES, _SETTLING = 5, 1.0  # A controller may lay the robot down first. s between looks.
# An id, the call, a lease, a priority and `noreply`; its parameter as JSON; and no binary part.
_REQUEST = struct.Struct("<4s3qi?3xI4sI")
_RESPONSE = struct.Struct("<4x2qiI")  # The id, the call, a status, and the length of its JSON.


class MotionSwitcher:
    NAME = "motion_switcher"

    def __init__(self, exchange: Exchange, wait: Callable[[float], None] = time.sleep) -> None:
        self._exchange, self._wait = exchange, wait

    def mode(self) -> str:
        """The name of the controller that is running, or nothing."""
        answer = self._call(_CHECK_MODE)
        try:
            return str(json.loads(answer)["name"])
        except (ValueError, LookupError, TypeError):
            raise InputError(f"the motion switcher's answer names no mode: {answer!r}") from None

    def release(self) -> None:
        """Returns once none is running."""
        for _ in range(_TRIES):
            self._call(_RELEASE_MODE)
            self._wait(_SETTLING)
            if not (mode := self.mode()):
                return
        raise InputError(f"{mode} is still running; turn it off with the remote or the app")

    def _call(self, api: int) -> bytes:
        own = secrets.randbits(62)
        for raw in self._exchange(_REQUEST.pack(b"\0\1\0\0", own, api, 0, 0, False, 3, b"{}", 0)):
            number, _, status, size = _RESPONSE.unpack_from(raw)
            if number == own and status:
                raise InputError(f"the motion switcher refused, with the code {status}")
            if number == own:
                return raw[_RESPONSE.size :][:size].rstrip(b"\0")
        raise InputError("the motion switcher did not answer")
