"""Joint targets from a policy that runs elsewhere, and the one stream that its chunks make."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.trajectory import Trajectory

_FADE_TIME = 0.1  # s from one chunk to another that disagrees with it: about a servo's response
_APPROACH = 1.0  # rad/s at which a larger difference is made up
_STEP = 0.25  # rad from one target to the next, beyond which a policy is not taken to mean it
_KEPT_TIME = 0.5  # s of past targets. After a longer silence the stream begins anew.
_ROUNDING = 1e-4  # s, of a stamp on its way


@dataclass(frozen=True, eq=False)
class Targets:
    """A goal for a `remote` policy: one target for each joint, or a chunk with a row for each."""

    positions: Any
    rate: float | None = None
    """Rows a second. Default: `policy.rate`."""
    _: KW_ONLY
    joints: Sequence[str] | None = None
    """The columns. Default: the robot file's joints. Any others keep their targets."""
    stamp: float | None = None
    """When the first row is to act, on the robot's clock. Default: at the next step."""

    def timed(self, usual_rate: float) -> Trajectory:
        """With a time for each row. Its values are not checked."""
        (rate,) = finite_numbers([usual_rate if self.rate is None else self.rate], 1, "the rate")
        if rate <= 0 or not hasattr(self.positions, "__len__") or not len(self.positions):
            raise InputError("targets need at least one row of positions, and a rate above zero")
        rows = self.positions if np.ndim(self.positions[0]) else [self.positions]
        return Trajectory(np.arange(len(rows)) / rate, rows, joints=self.joints, stamp=self.stamp)


class _Fade(NamedTuple):
    begins: float
    seconds: float
    offset: Array


class Stream(NamedTuple):
    """Each row holds from its time until the next. Never changed in place."""

    times: Array
    rows: Array
    fades: tuple[_Fade, ...] = ()
    """What is left of the differences between chunks."""
    last_chunk: tuple[float, float] = (-math.inf, -math.inf)
    """Its first and last time, as they were sent."""

    @staticmethod
    def holding(position: Array) -> "Stream":
        """Before the first target."""
        return Stream(np.array([-math.inf]), position[None].copy())

    def held(self, time: float) -> Array:
        """The target that a drive has at this time."""
        return self.rows[self._row(time)] + self._offset(time)

    def joined(self, time: float) -> Array:
        """On the straight line between the targets on either side."""
        row = self._row(time)
        target: Array = self.rows[row] + self._offset(time)
        if row + 1 < len(self.times) and (span := np.diff(self.times[row : row + 2])) < _KEPT_TIME:
            target += (time - self.times[row]) / span * (self.rows[row + 1] - self.rows[row])
        return target

    def then(self, times: Array, rows: Array, now: float, scale: Array) -> "Stream":
        """With a chunk in place of all from its first time on. Nothing before `now` can change,
        and NaN keeps a joint's target. `scale` makes each joint's motion an angle, and is zero for
        a gripper, whose steps are meant."""
        sent = float(times[0]), float(times[-1])
        if sent[0] < self.last_chunk[0] - _ROUNDING:
            raise InputError("the targets are older than those that are being followed")
        if (unnamed := np.isnan(rows[0])).any():
            later = self.times[self.times > times[0] + _ROUNDING]
            times, given = np.union1d(times, later), Stream(times, rows)
            rows = np.where(unnamed, self.rows[self._row(times)], given.rows[given._row(times)])
        begins, chunk = max(now, times[0]), Stream(times, rows)
        before = self.rows[self._row(begins)]
        is_step = _ROUNDING < sent[0] - self.last_chunk[1] < _KEPT_TIME
        if is_step and np.abs((rows[0] - before) * scale).max() <= _STEP:
            # It carries on from the last target, so only what it came too late for is made up.
            before = rows[0]
        offset = (before - chunk.held(begins)) * (scale > 0)
        seconds = max(_FADE_TIME, np.abs(offset * scale).max() / _APPROACH)
        fades = [f for f in self.fades if now - _KEPT_TIME - f.seconds < f.begins <= begins]
        fades += [_Fade(begins, seconds, offset)] * bool(offset.any())
        first = chunk._row(begins)
        old = slice(self._row(now - _KEPT_TIME), self.times.searchsorted(begins - _ROUNDING))
        return Stream(
            np.concatenate([self.times[old], [begins], times[first + 1 :]]),
            np.concatenate([self.rows[old], rows[first:]]),
            tuple(fades),
            sent,
        )

    def _row(self, time: Any) -> Any:
        return np.maximum(0, self.times.searchsorted(time + _ROUNDING, side="right") - 1)

    def _offset(self, time: float) -> Array | float:
        ages = ((fade, time + _ROUNDING - fade.begins) for fade in self.fades)
        return sum(f.offset * (1 - age / f.seconds) for f, age in ages if 0 <= age < f.seconds)
