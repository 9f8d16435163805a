"""What a robot measured and was told, tick by tick."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.ground import Ground, PlacedState
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rotations import rotated

_SEAM = 0.05  # rad: more than a joint moves in a tick
_PIECE_SECONDS = 5.0  # s, so that little is lost at the pieces' ends


@dataclass(frozen=True)
class Recording:
    """An unbroken stretch at the control rate. Row k holds a state and the command it drew.

    `qpos` and `qvel` are in the model's layout. A floating base's position is unknown, and zero.
    """

    time: Array
    qpos: Array
    qvel: Array
    command: Array
    gains: Gains | None = None
    """The servo gains that went with the commands, where they were not the robot file's."""
    specific_force: Array | None = None
    """A floating base's accelerometer, in its own frame. A row of zeros is no reading."""
    footing: Array | None = None
    """A legged robot's, as estimated: the ground's rise along the world's x and y, the base's
    height over it, and from 0 to 1 how surely each foot stands. Without it, the floor is level."""

    @staticmethod
    def of(rows: Iterable[tuple[float, Array, Array, Array]]) -> "Recording":
        """From a time, `qpos`, `qvel` and a command for each tick."""
        time, qpos, qvel, command = map(np.array, zip(*rows, strict=True))
        return Recording(time, qpos, qvel, command)

    @property
    def arrays(self) -> dict[str, Array]:
        """All that has a row a tick, by name."""
        return {name: rows for name, rows in vars(self).items() if isinstance(rows, np.ndarray)}

    def placed(self, ground: Ground, row: int) -> PlacedState:
        """One row's state, on that ground."""
        footing = None if self.footing is None else self.footing[row]
        return ground.stand(self.qpos[row], self.qvel[row], footing)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Recording":
        parts = {name: array[rows] for name, array in self.arrays.items()}
        return Recording(**parts, gains=self.gains)


def join_adjacent(recordings: list[Recording], dt: float) -> list[Recording]:
    """Mends the seams between the segments of a run."""
    runs: list[list[Recording]] = []
    for recording in recordings:
        last = runs[-1][-1] if runs else None
        if (
            last is not None
            and abs(recording.time[0] - last.time[-1] - dt) < dt / 2
            and np.array_equal(recording.gains or (), last.gains or ())
            and np.abs(recording.qpos[0] - last.qpos[-1]).max()
            < _SEAM + dt * np.abs(last.qvel[-1]).max()
        ):
            runs[-1].append(recording)
        else:
            runs.append([recording])
    return [_joined(run) if len(run) > 1 else run[0] for run in runs]


def _joined(parts: list[Recording]) -> Recording:
    shared = set.intersection(*(set(part.arrays) for part in parts))
    joined = {name: np.concatenate([part.arrays[name] for part in parts]) for name in shared}
    return Recording(**joined, gains=parts[0].gains)


def model_state(robot: Robot, q: Array, dq: Array, base: Array | None) -> tuple[Array, Array]:
    """Rows of `qpos` and `qvel` from rows of measurements.

    A row of `base` is the wxyz orientation, then angular and linear velocity in the base frame.
    """
    qpos, qvel = np.zeros((len(q), robot.model.nq)), np.zeros((len(q), robot.model.nv))
    qpos[:, robot.qpos_index], qvel[:, robot.dof_index] = q, dq
    if base is not None and robot.base.floats:
        qpos[:, 3:7] = base[:, :4] / np.linalg.norm(base[:, :4], axis=1, keepdims=True)
        qvel[:, :3] = rotated(base[:, :4], base[:, 7:10])
        qvel[:, 3:6] = base[:, 4:7]
    return qpos, qvel


def split_in_time(
    recordings: Sequence[Recording], share: float
) -> tuple[list[Recording], list[Recording]]:
    """The first `share` of the ticks, and the rest."""
    left = round(share * sum(map(len, recordings)))
    first, rest = [], []
    for recording in recordings:
        first.append(recording[: max(0, left)])
        rest.append(recording[max(0, left) :])
        left -= len(recording)
    return [part for part in first if len(part) > 1], [part for part in rest if len(part) > 1]


def spread_out(recordings: Sequence[Recording], seconds: float, dt: float) -> list[Recording]:
    """All of them if they last no longer than this; or else pieces, evenly from start to end."""
    share = seconds / max(dt * sum(map(len, recordings)), dt)
    if share >= 1:
        return list(recordings)
    ticks = round(_PIECE_SECONDS / dt)
    pieces = [whole[at : at + ticks] for whole in recordings for at in range(0, len(whole), ticks)]
    pieces = [piece for piece in pieces if len(piece) > 1]
    chosen = np.linspace(0, len(pieces) - 1, max(1, int(share * len(pieces)))).astype(int)
    return [pieces[index] for index in chosen]
