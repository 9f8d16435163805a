"""TF's tree of frames, from `tf2_msgs/TFMessage`s as bytes."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.cdr import Cursor
from sim2real_inverse.robot.poses import FROM_XYZW, composed, seen_from

TF_MESSAGE = "tf2_msgs/msg/TFMessage"
_NO_MOTION = np.array([0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0])


class FrameTree:
    """The newest of each transform. tf2's Python listener would decode every message in full, in
    the planner's process."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Array, float]] = {}

    def add(self, raw: bytes, is_static: bool) -> None:
        """Every transform in a message."""
        cursor = Cursor(raw)
        for _ in range(cursor.count()):
            stamp, parent, child = cursor.time(), cursor.text(), cursor.text()
            pose = cursor.floats(7)[FROM_XYZW]
            self._links[child.lstrip("/")] = parent.lstrip("/"), pose, (stamp, math.inf)[is_static]

    def pose(self, frame: str, within: str) -> tuple[Array, float]:
        """Of one frame in another, and the oldest stamp on the way, which is infinite if all of
        that is static. Raises if there is no way."""
        ours, theirs = self._above(frame), self._above(within)
        if (shared := next((name for name in ours if name in theirs), None)) is None:
            raise InputError(f"TF has no way from {frame} to {within}")
        (own, own_stamp), (other, other_stamp) = ours[shared], theirs[shared]
        return seen_from(other, own), min(own_stamp, other_stamp)

    def _above(self, frame: str) -> dict[str, tuple[Array, float]]:
        """Its pose in each of its ancestors, the nearest first."""
        frame = frame.lstrip("/")
        found = {frame: (_NO_MOTION, math.inf)}
        while frame in self._links and self._links[frame][0] not in found:
            (pose, oldest), (frame, link, stamp) = found[frame], self._links[frame]
            found[frame] = composed(link, pose), min(oldest, stamp)
        return found
