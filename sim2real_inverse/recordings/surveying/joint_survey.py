"""What the joint topics of an unknown bag say: joints, units, and which follows which."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.aligning.contradictions import false_velocity_rows
from sim2real_inverse.recordings.aligning.timing import GAP_PERIODS, usual_period
from sim2real_inverse.recordings.decoding.definitions import Definitions
from sim2real_inverse.recordings.decoding.extract import extract
from sim2real_inverse.recordings.storage.scan import Topic
from sim2real_inverse.recordings.surveying.lag import apparent_lag, joints_driven

TYPES = (standard.JOINT_STATE, standard.FLOAT_ARRAY)
_FIELDS = ("position", "velocity", "effort")
_MOST_VALUES = 5_000_000  # Kept of each topic: a survey needs only a sample.
_MOST_JOINTS = 200  # Beyond any robot's.
_MOST_TICKS = 30_000  # Compared when looking for a lag.
_IMPOSSIBLE = 1e12  # Even in encoder counts.
_COMMANDING = re.compile("command|cmd|target|desired|goal|setpoint|reference", re.IGNORECASE)
_SPEED_UNITS = {"degrees a second": 180 / math.pi, "rpm": 30 / math.pi}


@dataclass
class Series:
    time: Array
    values: Array


class JointTopic:
    """Keeps the start of a topic, which is enough for these questions."""

    def __init__(self, name: str, has_names: bool) -> None:
        self.name, self.has_names = name, has_names
        self._parts: dict[tuple[str, str], list[tuple[Array, Array]]] = {}
        self.joints: dict[str, None] = {}
        self._size = 0

    def take(self, topic: Topic, known: Definitions, times: Array, contents: list[bytes]) -> None:
        """Adds messages, until it has enough."""
        if self._size > _MOST_VALUES:
            return
        fields, naming = (_FIELDS, ["name"]) if self.has_names else (("data",), [])
        for group in extract(topic, known, contents, fields, naming):
            for field, values in zip(fields, group.values, strict=True):
                names = group.names[0] if naming else list(map(str, range(values.shape[1])))
                if len(self.joints.keys() | names) > _MOST_JOINTS:
                    continue
                self.joints |= dict.fromkeys(names)
                if values.shape[1] == len(names):
                    self._size += values.size
                    for name, column in zip(names, values.T, strict=True):
                        self._parts.setdefault((name, field), []).append(
                            (times[group.rows], column)
                        )

    def series(self, joint: str, field: str) -> Series | None:
        """One joint's usable samples of one field, if there are any."""
        parts = self._parts.get((joint, field), [(np.empty(0), np.empty(0))])
        time, values = map(np.concatenate, zip(*parts, strict=True))
        usable = np.abs(values) < _IMPOSSIBLE
        time, rows = np.unique(time[usable], return_index=True)
        return Series(time, values[usable][rows]) if len(time) else None

    def describe(self) -> dict[str, dict[str, Any]]:
        """Each joint's range, fields and suspected units."""
        described = {}
        for joint in self.joints:
            position, velocity, effort = (self.series(joint, field) for field in _FIELDS)
            described[joint] = {
                "range": position and [float(position.values.min()), float(position.values.max())],
                "velocity": velocity is not None,
                "effort": effort is not None,
                "units": position and suspected_units(position, velocity),
            }
        return described


def suspected_units(position: Series, velocity: Series | None) -> str:
    """What is odd about a joint's units, if anything."""
    if velocity is not None and len(position.time) > 50 and np.ptp(position.values) > 0:
        travelled = np.cumsum(velocity.values * np.gradient(velocity.time))
        # Over twenty samples, jitter in the times hardly matters.
        claimed = np.diff(np.interp(position.time, velocity.time, travelled)[::20])
        moved = np.diff(position.values[::20])
        if moved.any() and claimed.any():
            fit = claimed @ moved / np.linalg.norm(claimed) / np.linalg.norm(moved)
            ratio = claimed @ moved / (moved @ moved)
            if fit < -0.8:
                return "velocity of the opposite sign"
            if fit > 0.8 and abs(ratio * 180 / math.pi - 1) < 0.2:
                return "position in degrees, velocity in rad/s"
            for unit, factor in _SPEED_UNITS.items():
                if fit > 0.8 and abs(ratio / factor - 1) < 0.2:
                    return f"velocity in {unit}"
        time, speeds = position.time, np.interp(position.time, velocity.time, velocity.values)
        q, dt = np.unwrap(position.values)[:, None], usual_period(np.diff(time))
        if speeds.any() and false_velocity_rows(time, q, speeds[:, None], dt, np.ones(1)).all():
            return "a velocity that disagrees with the positions"
    largest = np.abs(position.values).max()
    if largest > 720 and (position.values == position.values.round()).all():
        return "encoder counts"
    return "degrees, or a joint that spins" if largest > 2.1 * math.pi else "radians"


def find_lags(topics: list[JointTopic]) -> list[dict[str, Any]]:
    """For each topic of states, and each of commands that it may follow."""
    lags = []
    for state in (t for t in topics if t.has_names and not _COMMANDING.search(t.name)):
        for command in (t for t in topics if _COMMANDING.search(t.name)):
            if (found := _lag(state, command)) is not None:
                lags.append({"command": command.name, "state": state.name, **found})
    return lags


def _lag(state: JointTopic, command: JointTopic) -> dict[str, Any] | None:
    positions = {j: s for j in state.joints if (s := state.series(j, "position"))}
    for field in ("position", "effort") if command.has_names else ("data",):
        sent = {j: s for j in command.joints if (s := command.series(j, field)) and s.values.any()}
        if not (sent and positions):
            continue
        everything = [*positions.values(), *sent.values()]
        start, end = max(s.time[0] for s in everything), min(s.time[-1] for s in everything)
        if end <= start or end - start < (dt := usual_period(np.diff(everything[0].time))):
            continue
        grid = start + dt * np.arange(min(_MOST_TICKS, (end - start) // dt))
        q = np.array([np.interp(grid, s.time, s.values) for s in positions.values()])
        u = np.array([s.values[s.time.searchsorted(grid + dt / 2) - 1] for s in sent.values()])
        times = everything[0].time
        gaps = np.flatnonzero(np.diff(times) > GAP_PERIODS * dt)
        edges = grid.searchsorted(times[np.add.outer(gaps, [0, 1]).ravel()])
        stretches = list(zip(*(np.split(part.T, edges)[::2] for part in (q, u)), strict=True))
        effort, names = field == "effort", list(positions)
        if command.has_names:
            rows = np.flatnonzero([joint in positions for joint in sent])
            joints = np.array([names.index(joint) for joint in sent if joint in positions])
        else:
            joints, rows, effort = _match_unnamed(q, u, stretches, dt)
        if len(rows):
            paired = [(moved[:, joints], told[:, rows]) for moved, told in stretches]
            seconds = apparent_lag(paired, dt, effort)
            return {"mode": "effort" if effort else "position", "seconds": seconds}
    return None


def _match_unnamed(
    q: Array, u: Array, stretches: list[tuple[Array, Array]], dt: float
) -> tuple[Array, Array, bool]:
    """Targets lie near their joints. Otherwise they are torques."""
    apart = np.array([np.sqrt(((q - row) ** 2).mean(axis=1)) for row in u])
    nearest = apart.argmin(axis=1)
    if (apart.min(axis=1) < q.std(axis=1)[nearest] + 0.05).mean() > 0.7:
        return nearest, np.arange(len(u)), False
    return *joints_driven(stretches, dt), True
