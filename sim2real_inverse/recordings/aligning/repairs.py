"""Faults of drivers and loggers that the joint states themselves give away."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.recordings.aligning.tracks import JUMP, Track
from sim2real_inverse.recordings.streams import POSITION, VELOCITY, Stream

_LEAST_INTRUSIONS = 3  # Of one pose, which chance does not repeat.
_IN_A_BURST = 0.3  # Of the mean step in time, within which two readings came together.
_LONGEST_BURST = 0.25  # s between bursts, beyond which readings were lost
_LONGEST_REPEAT = 0.1  # s, beyond which a robot was at rest
_CLEAR_STEP = 3.5  # Counts of an encoder, which a joint that had been still does not make at once.
_STALE_SHARE = 0.02  # Of the readings, below which repeats are chance.


def drop_second_publisher(streams: dict[str, Stream]) -> Iterator[str]:
    """A forgotten `joint_state_publisher` puts one pose among the driver's, over and over."""
    positions = streams[POSITION]
    sums = positions.values.sum(axis=1)
    rows = np.flatnonzero(np.isfinite(sums))
    steps = np.diff(sums[rows])
    leaves, returns = steps[:-1], steps[1:]
    spikes = rows[1:-1][(np.abs(leaves) > JUMP) & (np.abs(leaves + returns) < JUMP / 2)]
    poses, counts = np.unique(positions.values[spikes], axis=0, return_counts=True)
    if counts.max(initial=0) < _LEAST_INTRUSIONS:
        return
    is_false = (positions.values == poses[counts.argmax()]).all(axis=1)
    if is_false.mean() >= 0.5:
        return
    when = positions.logged[is_false]
    positions.drop(is_false, "from a second publisher")
    if VELOCITY in streams:
        speeds = streams[VELOCITY]
        speeds.drop(
            np.isin(speeds.logged, when) & ~speeds.values.any(axis=1), "from a second publisher"
        )
    yield f"a second publisher on {positions.source} repeats one pose, which was left out"


def spread_bursts(track: Track) -> bool:
    """A driver behind TCP or USB gets several readings at once, and stamps them as they come. The
    last of each burst is the freshest, so it keeps its time. Says whether there were any."""
    steps = np.diff(track.times)
    is_unbroken = steps < _LONGEST_BURST
    if not is_unbroken.any():
        return False
    period = steps[is_unbroken].mean()
    within = steps < _IN_A_BURST * period
    if within.mean() < 0.4:
        return False
    moved = np.abs(np.diff(track.values, axis=0)).sum(axis=1)
    # Readings that were truly taken together would hardly differ.
    if moved[within].mean() <= 0.5 * np.median(moved[~within]):
        return False
    lasts = np.append(np.flatnonzero(~within), len(steps))
    sizes, ends = np.diff(lasts, prepend=-1), track.times[lasts]
    spacing = np.diff(ends, prepend=-np.inf) / sizes
    spacing[spacing > 2 * period] = period
    before_last = np.repeat(lasts, sizes) - np.arange(len(track.times))
    track.set_times(np.repeat(ends, sizes) - np.repeat(spacing, sizes) * before_last)
    return True


def bridge_repeats(track: Track) -> bool:
    """Hardware that is read less often than it is published moves in stairs. True if it did."""
    values, times = track.values, track.times
    is_new = np.append(True, (values[1:] != values[:-1]).any(axis=1))
    if is_new.mean() > 1 - _STALE_SHARE:
        return False
    firsts = np.flatnonzero(is_new)
    steps = np.abs(np.diff(values[firsts], axis=0))
    counts = np.where(steps > 0, steps, np.inf).min(axis=0, initial=np.inf)
    is_stale = (steps > _CLEAR_STEP * counts).any(axis=1) & (
        np.diff(times[firsts]) <= _LONGEST_REPEAT
    )
    stale: Array = np.append(is_stale, False)[np.cumsum(is_new) - 1] & ~is_new
    if stale.mean() < _STALE_SHARE:
        return False
    for column in values.T:
        column[stale] = np.interp(times[stale], times[~stale], column[~stale])
    return True
