"""One signal's usable samples in order of time, and its values at other times."""

import math
from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.recordings.aligning.timing import GAP_PERIODS, usual_period
from sim2real_inverse.recordings.streams import Stream

_LONGEST_INTERPOLATION = 0.25  # s, beyond which a straight line says nothing of the motion
_IMPOSSIBLE = 1e6  # In any unit: a driver's mark for no value.
# No joint moves this much further in one sample than its speed explains, unless it was reset.
JUMP = 0.15
# In a slow log, a leg sets off and stops again between two samples: rad/s^2, and s.
_FIERCEST, _SLOWEST = 2000.0, 0.04
_TURN = 2 * math.pi


@dataclass
class Track:
    """The columns of a signal that always come together."""

    columns: list[int]
    rows: Array
    """Of the stream."""
    times: Array
    values: Array
    dt: float
    silence: float | None = None
    """Silence for longer than this is a gap. Default: a few of its usual periods."""

    def __post_init__(self) -> None:
        self.set_times(self.times)

    def set_times(self, times: Array) -> None:
        """And finds the gaps between them."""
        self.times, steps = times, np.diff(times)
        self.period = usual_period(steps)
        self.patience = self.silence or GAP_PERIODS * max(self.dt, self.period)
        self.broken: Array = steps > min(self.patience, _LONGEST_INTERPOLATION)
        """For each step from one sample to the next."""

    def unwrap(self, hinges: Array) -> list[int]:
        """Returns the columns whose angles had been wrapped. Marks the jumps that are left."""
        wrapped, elapsed = [], np.diff(self.times)
        for column, angles in zip(self.columns, self.values.T, strict=True):
            moved = np.diff(angles)
            far = np.flatnonzero(np.abs(moved) > JUMP)
            turning = far[np.abs(np.abs(moved[far]) - _TURN) < 1] if hinges[column] else []
            if len(turning):
                turns = np.zeros(len(moved))
                turns[turning] = -_TURN * np.sign(moved[turning])
                angles[1:] += np.cumsum(turns)
                moved += turns
                wrapped.append(column)
            beside = np.clip([far - 1, far + 1], 0, len(moved) - 1)
            speed = np.where(beside == far, np.inf, np.abs(moved[beside]) / elapsed[beside]).min(0)
            burst = _FIERCEST * min(float(np.median(elapsed)), _SLOWEST) ** 2 / 4 if len(far) else 0
            self.broken[far] |= np.abs(moved[far]) > JUMP + 2 * speed * elapsed[far] + burst
        return wrapped

    def interpolate(self, grid: Array, out: Array, slack: float) -> Array:
        """Fills its columns of `out`, and says which rows are between sound samples."""
        for column, values in zip(self.columns, self.values.T, strict=True):
            out[:, column] = np.interp(grid, self.times, values)
        before = self.times.searchsorted(grid + slack) - 1
        inside = ~np.append(self.broken, True)[before]
        return (before >= 0) & (inside | (grid - self.times[before] < slack))

    def hold(self, grid: Array, out: Array, slack: float, past_end: float) -> Array:
        """Fills its columns of `out` with the latest sample, and says which rows are fresh."""
        before = self.times.searchsorted(grid + slack) - 1
        for column, values in zip(self.columns, self.values.T, strict=True):
            out[:, column] = values[before]
        fresh = (before >= 0) & (grid - self.times[before] < self.patience)
        return fresh & (grid < self.times[-1] + past_end)


def make_tracks(
    stream: Stream, times: Array, dt: float, patience: float | None = None
) -> tuple[list[Track], Array]:
    """A track for each publisher's share of the columns; and which rows hold any value."""
    usable = (stream.values > -_IMPOSSIBLE) & (stream.values < _IMPOSSIBLE)
    shares: dict[bytes, list[int]] = {}
    for column, mask in enumerate(usable.T):
        shares.setdefault(np.packbits(mask).tobytes(), []).append(column)
    tracks = []
    for columns in shares.values():
        rows = np.flatnonzero(usable[:, columns[0]])
        rows = rows[times[rows].argsort(kind="stable")]
        rows = rows[np.diff(times[rows], append=np.inf) > 0]
        if len(rows) < 2:
            continue
        is_whole = len(shares) == 1 and np.array_equal(rows, np.arange(len(times)))
        values = stream.values if is_whole else stream.values[rows[:, None], columns]
        tracks.append(Track(columns, rows, times[rows], values, dt, patience))
    return tracks, np.asarray(usable.any(axis=1))
