"""The newest picture from each of the robot file's `cameras`, as the policy is to see it."""

import math
from collections.abc import Callable

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.inputs import Observed
from sim2real_inverse.robot.model import Robot

_MOVED = 0.05  # rad or m, after which a camera that sees the robot has to show a change
_DRIFT = 0.0001  # s for each picture, by which the camera's clock may fall behind the robot's
_CLOCK_RESET = 0.5  # s back, by which a stamp shows a clock that has been set


class _Stream:
    def __init__(self) -> None:
        self.newest: Observed | None = None
        self.shown: Array | None = None
        self.is_new = self.has_changed = False
        self.heard_at = self.changed_at = -math.inf
        self.pose: Array | float = 0.0
        """The robot's, when the picture last changed."""
        self.lag = math.inf
        """From a stamp to the robot's clock, for the quickest picture."""

    def arrival(self, stamp: float, now: float) -> float:
        """When it would have come, had it been as quick. Stamps may be on any clock."""
        lag = now - stamp
        self.lag = min(lag, self.lag + _DRIFT) if stamp else lag
        return stamp + self.lag


class Cameras:
    def __init__(self, robot: Robot, bus: Bus, show: Callable[[str, Array], Array]) -> None:
        """`show` gives what the policy gets for a camera's picture."""
        self._config, self._show = robot.config.cameras, show
        self._record = {name: bus.publisher(topics.pictures(name)) for name in self._config}
        self.reset()

    def reset(self) -> None:
        """The robot has been placed somewhere else."""
        self._streams = {name: _Stream() for name in self._config}

    def add(self, observed: Observed) -> None:
        """A picture at the policy's size. One that repeats its stamp is no news."""
        stream = self._streams[observed.name]
        if (last := stream.newest) is None or not observed.stamp or observed.stamp != last.stamp:
            stream.has_changed |= last is None or not np.array_equal(last.values, observed.values)
            if last is not None and observed.stamp < last.stamp - _CLOCK_RESET:
                stream.lag = math.inf
            stream.newest, stream.is_new = observed, True
            stream.shown = self._show(observed.name, observed.values)

    def at(self, now: float, q: Array) -> tuple[dict[str, Array], str]:
        """The pictures, and what is wrong if any is stale or frozen."""
        pictures, problem = {}, ""
        for name, stream in self._streams.items():
            own = self._config[name]
            if stream.is_new and stream.newest is not None:
                stream.heard_at = stream.arrival(stream.newest.stamp, now)
                self._record[name](stream.newest._replace(stamp=stream.heard_at))
            if stream.has_changed:
                stream.changed_at, stream.pose = now, q
            stream.is_new = stream.has_changed = False
            where = f"the camera {name}" + f" on {own.topic}" * bool(own.topic)
            if stream.shown is None or now - stream.heard_at > own.timeout:
                problem = f"no new picture from {where}"
            elif now - stream.changed_at > own.timeout and np.abs(q - stream.pose).max() > _MOVED:
                problem = f"{where} is frozen: its picture is the same, though the robot has moved"
            else:
                pictures[name] = stream.shown
        return pictures, problem
