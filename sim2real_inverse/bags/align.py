"""From a bag's separate topics to unbroken recordings at the control rate."""

from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags.reader import Stream, read_streams
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, model_state

_GAP_PERIODS = 5
_SHORTEST = 10
# No joint moves this much further in one sample than its speed explains, unless it was reset.
_JUMP = 0.15


def read_recordings(path: Path, robot: Robot) -> list[Recording]:
    return align(read_streams(path, robot), robot)


def align(streams: dict[str, Stream], robot: Robot) -> list[Recording]:
    """Split wherever a topic falls silent or the robot jumps."""
    # Stamps are truer than log times, but only comparable if every topic has them.
    stamped = all((stream.stamped > 0).all() for stream in streams.values())
    size, series = robot.size, {}
    for key, stream in streams.items():
        needed = stream.values[:, :size] if key == "joint_states" else stream.values
        usable = np.isfinite(needed).all(axis=1)
        times, rows = np.unique((stream.stamped if stamped else stream.logged)[usable], True)
        if len(times) < 2:
            return []
        series[key] = (times, stream.values[usable][rows])

    times, states = series.pop("joint_states")
    moved = np.diff(states[:, :size], axis=0)
    explained = np.nan_to_num(states[1:, size:]) * np.diff(times)[:, None]
    jumps = np.abs(moved - explained).max(axis=1) > _JUMP
    breaks = np.flatnonzero(jumps | (np.diff(times) > _longest_silence(times, robot))) + 1
    recordings = []
    for part_times, part in zip(np.split(times, breaks), np.split(states, breaks), strict=True):
        recordings += _resample(part_times, part, series, robot)
    return recordings


def _longest_silence(times: Array, robot: Robot) -> float:
    return _GAP_PERIODS * max(robot.dt, float(np.median(np.diff(times))))


def _resample(
    times: Array, states: Array, others: dict[str, tuple[Array, Array]], robot: Robot
) -> list[Recording]:
    dt, size = robot.dt, robot.size
    grid = times[0] + dt * np.arange(int((times[-1] - times[0]) / dt + 1.01))
    if len(grid) < _SHORTEST:
        return []
    resampled = np.stack([np.interp(grid, times, column) for column in states.T], axis=1)
    q, dq = resampled[:, :size], resampled[:, size:]
    differences = np.diff(q, axis=0, prepend=2 * q[:1] - q[1:2]) / dt
    dq = np.where(np.isfinite(dq), dq, differences)

    held, fresh = {}, np.ones(len(grid), dtype=bool)
    for key, (other_times, values) in others.items():
        # A command belongs to the state that it answers, and so may trail it a little.
        rows = other_times.searchsorted(grid + dt / 2) - 1
        fresh &= (rows >= 0) & (grid - other_times[rows] < _longest_silence(other_times, robot))
        fresh &= grid < other_times[-1] + dt / 2
        held[key] = values[rows]
    base = np.hstack([held["imu"], held["odometry"]]) if robot.floating else None
    whole = Recording(grid, *model_state(robot, q, dq, base), held["command"])
    edges = np.flatnonzero(np.diff(fresh, prepend=False, append=False)).reshape(-1, 2)
    return [whole[start:end] for start, end in edges if end - start >= _SHORTEST]
