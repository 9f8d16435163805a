"""Putting every signal's samples on one clock, which never runs backwards."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.streams import POSITION, Stream

# A step back by this many seconds is a clock that was reset, and not a late message.
RESET = 0.5
_AFTER_RESET = 10.0  # s put after a clock's reset, so that nothing is joined across it
_SAME_CLOCK = 0.05  # s, within which a topic's stamps are on the joint states' clock
_SOUND_SHARE = 0.9  # Of the joint states' stamps that must be usable, to go by them.


class OverlapError(InputError):
    """Several runs cannot be told apart."""


def common_times(streams: dict[str, Stream], use_stamps: bool) -> tuple[dict[str, Array], str]:
    """Each signal's times, and the name of their clock.

    The joint states' stamps are truest. A signal with no stamps, or with stamps from another
    clock, is placed among the joint states by when it was logged.
    """
    publishers = streams[POSITION].publishers
    logged = _past_resets({key: own.logged for key, own in streams.items()}, not publishers.any())
    order = logged[POSITION].argsort(kind="stable")
    # Another publisher may be on another clock.
    order = order[publishers[order] == (busiest := np.bincount(publishers).argmax())]
    order = order[streams[POSITION].stamped[order] > 0]
    stamps, arrivals = streams[POSITION].stamped[order], logged[POSITION][order]
    # Several publishers may share each stamp, but a clock that is stuck is of no use.
    moves = np.count_nonzero(np.diff(stamps)) > len(stamps) / 8
    if not (use_stamps and moves and len(order) >= _SOUND_SHARE * np.sum(publishers == busiest)):
        return logged, "log times"
    steps = np.diff(stamps, prepend=stamps[0])
    shifts = np.cumsum(np.where(steps < -RESET, _AFTER_RESET - steps, 0.0))
    offsets, times = stamps + shifts - arrivals, {}
    for key, stream in streams.items():
        placed = logged[key] + np.interp(logged[key], arrivals, offsets)
        nearest = np.minimum(arrivals.searchsorted(logged[key]), len(shifts) - 1)
        own, stamped = stream.stamped + shifts[nearest], stream.stamped > 0
        publishers = stream.publishers
        for publisher in np.flatnonzero(np.bincount(publishers[stamped])):
            rows = stamped & (publishers == publisher)
            if abs(np.median((own - placed)[rows])) < _SAME_CLOCK:
                placed[rows] = own[rows]
        times[key] = placed
    return times, "stamps"


def _past_resets(logged: dict[str, Array], are_one_publishers: bool) -> dict[str, Array]:
    """As when several runs were written to one file, or were logged in simulated time."""
    runs = {
        key: np.split(times, np.flatnonzero(np.diff(times) < -RESET) + 1)
        for key, times in logged.items()
    }
    counts = {len(parts) for parts in runs.values()}
    if len(counts) > 1 and len(runs[POSITION]) > 1 and are_one_publishers:
        raise OverlapError(
            "it holds runs that overlap in time, and some lack a signal; give them one by one"
        )
    if counts == {1} or len(counts) > 1:
        return logged
    together = list(zip(*runs.values(), strict=True))
    starts = np.array([min(part.min() for part in run) for run in together])
    ends = np.array([max(part.max() for part in run) for run in together])
    shifts = np.cumsum(np.append(0.0, ends[:-1] - starts[1:] + _AFTER_RESET))
    return {
        key: np.concatenate([part + shift for part, shift in zip(parts, shifts, strict=True)])
        for key, parts in runs.items()
    }
