"""From separate signals to unbroken recordings at the control rate."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.aligning.clocks import common_times
from sim2real_inverse.recordings.aligning.contradictions import (
    check_odometry,
    false_orientation_rows,
    false_velocity_rows,
)
from sim2real_inverse.recordings.aligning.repairs import (
    bridge_repeats,
    drop_second_publisher,
    spread_bursts,
)
from sim2real_inverse.recordings.aligning.targets import (
    check_targets,
    check_units,
    clip_as_the_robot_did,
    sample_of,
    turns_into_limits,
)
from sim2real_inverse.recordings.aligning.tracks import Track, make_tracks
from sim2real_inverse.recordings.streams import (
    BASE_SIGNALS,
    COMMAND,
    OPTIONAL,
    POSITION,
    VELOCITY,
    Log,
    check_amount,
    signals_of,
)
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, model_state
from sim2real_inverse.robot.sensor_checks import NO_ORIENTATION, has_orientation
from sim2real_inverse.robot.state_estimator import state_estimator
from sim2real_inverse.schema.log import LogConfig

USED = "used"
_SHORTEST = 10  # Ticks in a stretch that is worth keeping.


@dataclass
class Aligned:
    recordings: list[Recording] = field(default_factory=list)
    samples: dict[str, Counter[str]] = field(default_factory=dict)
    """For each signal, how many were `USED`, and how many dropped for each reason."""
    notes: list[str] = field(default_factory=list)
    why_empty: str = ""
    sources: list[tuple[str, int]] = field(default_factory=list)
    """The name of each bag, and how many of the recordings are its own."""
    period: float = 0.0
    """The longest of the bags' usual times between joint states."""

    def extend(self, other: "Aligned") -> None:
        """Adds another's recordings, counts and notes."""
        self.recordings += other.recordings
        self.sources += other.sources
        self.period = max(self.period, other.period)
        self.why_empty = self.why_empty or other.why_empty
        self.notes += [note for note in other.notes if note not in self.notes]
        for key, counts in other.samples.items():
            self.samples.setdefault(key, Counter()).update(counts)


def align(log: Log, robot: Robot, config: LogConfig) -> Aligned:
    """Split wherever a signal falls silent or a joint jumps. This uses up the log's streams."""
    labels, dt, result = signals_of(robot), robot.dt, Aligned(notes=list(log.problems))
    _require_samples(log)
    result.notes += drop_second_publisher(log.streams)
    times, clock = common_times(log.streams, config.clock == "auto")
    if clock != "stamps" and log.streams[POSITION].stamped.any() and config.clock == "auto":
        result.notes.append("the joint states' stamps are unsound, so log times were used")
    grid, values, kept = np.empty(0), {}, {}
    for key in list(log.streams):
        stream, hold = log.streams.pop(key), config.command_hold if key == COMMAND else None
        tracks, finite = make_tracks(stream, times[key], dt, hold)
        result.samples[key] = stream.dropped + Counter({"not finite": int((~finite).sum())})
        kept[key] = np.zeros(len(finite), dtype=bool)
        for track in tracks:
            kept[key][track.rows] = True
        result.samples[key]["repeated in time"] = int((finite & ~kept[key]).sum())
        absent = set(range(len(labels[key]))) - {c for track in tracks for c in track.columns}
        if absent and key not in OPTIONAL and len(finite) >= _SHORTEST:
            raise InputError(f"{stream.source} has no {key} for {labels[key][min(absent)]}")
        if key in (POSITION, VELOCITY) and not log.is_own:
            result.notes += [note for note in _repaired(tracks) if note not in result.notes]
        if key == POSITION:
            wrapped = [column for track in tracks for column in track.unwrap(robot.hinges)]
            grid, starts = _make_grid(tracks[0], robot) if tracks else (grid, grid > 0)
            fresh = np.ones(len(grid), dtype=bool)
            result.period = tracks[0].period if tracks else 0.0
        if absent and key not in OPTIONAL:
            fresh[:] = False
        values[key] = out = np.full((len(grid), len(labels[key])), np.nan)
        for track in tracks:
            if key == POSITION or (
                not log.is_own and _is_sampled(key, track, robot, config, result)
            ):
                fresh &= track.interpolate(grid, out, dt / 10)
            elif key in OPTIONAL:
                stale = np.flatnonzero(~track.interpolate(grid, out, dt / 10))
                out[stale[:, None], track.columns] = np.nan
            else:
                # A command belongs to the state that it answers, and so may trail it a little.
                fresh &= track.hold(grid, out, dt / 2, hold or dt / 2)
        del stream, tracks

    if VELOCITY not in values or np.isnan(values[VELOCITY]).all(axis=0).any():
        result.notes.append("velocities are absent, and were estimated from the positions")
    if len(rows := sample_of(fresh)):
        joints = values[POSITION], values[COMMAND]
        result.notes += _settle_joints(robot, *joints, wrapped, rows, log.is_own)
    has_odometry = "linear_velocity" in values
    result.recordings = _cut(robot, grid, starts, fresh, values, result.notes)
    if has_odometry and result.recordings and not log.is_own:
        check_odometry(robot, max(result.recordings, key=len))
    for key, counts in result.samples.items():
        used = _count_within(times[key][kept[key]], result.recordings, dt)
        counts.update({USED: used, "outside any unbroken stretch": int(kept[key].sum()) - used})
        result.samples[key] = +counts
    if not result.recordings:
        result.why_empty = _why_nothing(times, len(grid))
    return result


def _is_sampled(key: str, track: Track, robot: Robot, config: LogConfig, found: Aligned) -> bool:
    """Whether a signal went on changing between its rows, and so is not to be held. Torques that
    are logged with the states, and more slowly than the robot takes them, did."""
    if key == COMMAND and config.reads_efforts:
        return True
    is_slow = (
        track.period > 1.5 * robot.dt and abs(track.period / max(found.period, 1e-9) - 1) < 0.1
    )
    if key == COMMAND:
        return is_slow and not (config.command_hold or not robot.drives.take_torques.all())
    return is_slow and key == "angular_velocity"


def _require_samples(log: Log) -> None:
    for key, stream in log.streams.items():
        if not len(stream.logged):
            dropped = ", ".join(f"{count} {why}" for why, count in (+stream.dropped).items())
            because = f"all were dropped ({dropped})" if dropped else f"see log.{key} and ros"
            raise InputError(f"no samples of {key} on {stream.source}: {because}")


def _make_grid(track: Track, robot: Robot) -> tuple[Array, Array]:
    """The ticks of each unbroken stretch, end to end, and which of them begin one."""
    breaks = np.flatnonzero(track.broken)
    first, last = track.times[np.append(0, breaks + 1)], track.times[np.append(breaks, -1)]
    counts = ((last - first) / robot.dt + 1.01).astype(int)
    counts[counts < _SHORTEST] = 0
    check_amount(int(counts.sum()) * robot.size)
    ticks = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(first, counts) + robot.dt * ticks, ticks == 0


def _cut(
    robot: Robot,
    grid: Array,
    starts: Array,
    fresh: Array,
    values: dict[str, Array],
    notes: list[str],
) -> list[Recording]:
    q = values[POSITION]
    dq = values.pop(VELOCITY) if VELOCITY in values else np.full_like(q, np.nan)
    if (false := false_velocity_rows(grid, q, dq, robot.dt, robot.hinges)).any():
        dq[false], names = np.nan, ", ".join(np.array(robot.joints)[false.any(axis=0)])
        notes.append(f"the velocities of {names} disagree with the positions, and were estimated")
    for angles, speeds in zip(q.T, dq.T, strict=True):
        rows = np.flatnonzero(np.isnan(speeds))
        later = rows + starts[rows]
        speeds[rows] = (angles[later] - angles[later - 1]) / robot.dt
    base = None
    if robot.base.floats:
        base = np.hstack([values.get(key, np.zeros((len(q), 3))) for key in BASE_SIGNALS])
        fresh = _with_true_orientation(robot, grid, base, fresh, notes)
        base[~fresh, :4] = 1.0
        base = imu_mount(robot).to_base(q, dq, base)
    felt = None if base is None else np.nan_to_num(base[:, 10:])
    whole = Recording(grid, *model_state(robot, q, dq, base), values[COMMAND], specific_force=felt)
    edges = np.flatnonzero(starts | np.diff(fresh, prepend=False))
    spans = zip(edges, np.append(edges[1:], len(grid)), strict=False)
    parts = [whole[start:end] for start, end in spans if fresh[start] and end - start >= _SHORTEST]
    estimator = state_estimator(robot, "linear_velocity" in values or not robot.base.floats)
    return [estimator.complete(part) for part in parts]


def _with_true_orientation(
    robot: Robot, grid: Array, base: Array, fresh: Array, notes: list[str]
) -> Array:
    """The `fresh` rows, less those whose orientation is absent or contradicted."""
    known = fresh & has_orientation(base)
    if fresh.any() and not known.any():
        raise InputError(f"the IMU {NO_ORIENTATION}")
    rows, checks_gravity = np.flatnonzero(known), robot.config.safety.check_gravity
    imu = np.nan_to_num(np.delete(base[rows], slice(7, 10), axis=1))
    if (false := false_orientation_rows(grid[rows], imu, robot.dt, checks_gravity)).any():
        known[rows[false]] = False
        notes.append("stretches where the IMU contradicts its own orientation were left out")
    return known


def _repaired(tracks: list[Track]) -> Iterator[str]:
    for track in tracks:
        if spread_bursts(track):
            yield "the joint states came in bursts, and were spread out evenly"
        if bridge_repeats(track):
            yield "the joint states repeat between readings, and the repeats were interpolated"


def _settle_joints(
    robot: Robot, q: Array, commands: Array, wrapped: list[int], rows: Array, is_own: bool
) -> Iterator[str]:
    """Brings both into one turn, within the limits. Raises where they are at odds."""
    turns = turns_into_limits(robot, q[rows])
    if len(turned := np.flatnonzero(turns)):
        q += math.tau * turns
        yield f"{', '.join(robot.joints[j] for j in turned)} lay a whole turn outside the limits"
    if servos := [joint for joint in {*wrapped, *turned} if robot.drives.servos[joint]]:
        commands[:, servos] += math.tau * np.rint((q - commands)[:, servos] / math.tau)
    check_units(robot, q[rows])
    if not is_own:
        check_targets(robot, q[rows], commands[rows])
        yield from clip_as_the_robot_did(robot, q, commands, rows)


def _count_within(times: Array, recordings: list[Recording], dt: float) -> int:
    spans = np.array([(r.time[0] - dt / 2, r.time[-1] + dt / 2) for r in recordings]).ravel()
    return int((np.maximum.accumulate(spans).searchsorted(times) % 2).sum())


def _why_nothing(times: dict[str, Array], ticks: int) -> str:
    if not ticks:
        step = np.median(np.diff(np.sort(times[POSITION]), prepend=times[POSITION].min()))
        return (
            f"the positions, {step:.3g} s apart, never run for {_SHORTEST} ticks without a gap or"
            " a jump; check log.time_unit and log.position.scale"
        )
    start = times[POSITION].min()
    spans = (f"{k} {t.min() - start:.2f} to {t.max() - start:.2f} s" for k, t in times.items())
    return f"the signals never overlap for {_SHORTEST} ticks ({', '.join(spans)})"
