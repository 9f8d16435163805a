"""Reading a reference motion: a table, an `.npz` file, or the ONNX file of a tracking policy."""

import bisect
import re
import zipfile
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.policy.runtimes.onnx import MOTION_STEP, open_onnx, zeros_for
from sim2real_inverse.recordings.decoding.table import Table, heading

_MOST_FRAMES = 200_000  # Over an hour, at 50 a second.
_ARRAYS = ("joint_pos", "joint_vel", "body_pos_w", "body_quat_w")


class Frames(NamedTuple):
    q: Array
    dq: Array | None = None
    root: Array | None = None
    """A position and a wxyz quaternion."""
    rate: float | None = None


def read_motion(path: Path, joints: tuple[str, ...]) -> Frames:
    """With a column for each of these joints."""
    return _read(path, path.stat().st_mtime_ns, joints)


@lru_cache(maxsize=2)
def _read(path: Path, modified: int, joints: tuple[str, ...]) -> Frames:
    suffix = path.suffix.lower()
    if suffix in (".npz", ".onnx"):
        frames = _from_arrays(path, _npz(path) if suffix == ".npz" else _onnx(path), len(joints))
    else:
        frames = _table(path, joints)
    if not 2 <= len(frames.q) <= _MOST_FRAMES:
        raise InputError(f"{path.name} must have from 2 to {_MOST_FRAMES:,} frames")
    parts = np.hstack([part for part in frames[:3] if isinstance(part, np.ndarray)])
    for frame in np.flatnonzero(~np.isfinite(parts).all(axis=1)):
        raise InputError(f"frame {frame + 1} of {path.name} lacks a value")
    return frames


def _table(path: Path, joints: tuple[str, ...]) -> Frames:
    table = Table(path, joints)
    columns = list(range(len(table.columns)))
    if table.has(joints):
        named = [table.index(name, "policy.motion.joints") for name in joints]
        columns = _root_columns(table, [at for at in columns if at not in named]) + named
    if len(columns) - len(joints) not in (0, 7):
        raise InputError(
            f"{path.name} has {len(columns)} columns; a row is the root's position and xyzw"
            f" quaternion, and then {len(joints)} joints"
        )
    rows = np.reshape([*islice(table.numbers(columns), _MOST_FRAMES + 1)], (-1, len(columns)))
    root = rows[:, [0, 1, 2, 6, 3, 4, 5]] if len(columns) > len(joints) else None
    return Frames(rows[:, -len(joints) :], root=root)


def _root_columns(table: Table, others: list[int]) -> list[int]:
    """By their headings where those tell, as `root_pos_x` and `qw` do, and else in order."""
    found = {}
    for at in others:
        name = heading(table.columns[at])
        if axis := re.fullmatch(r"(.*[\W_]|q|pos|quat|rot)?([xyzw])", name):
            is_turn = axis[2] == "w" or re.search(r"(^|[\W_])(q[\W_]?.$|quat|rot|ori)", name)
            found["q" * bool(is_turn) + axis[2]] = at
    keys = ("x", "y", "z", "qx", "qy", "qz", "qw")
    return [found[key] for key in keys] if found.keys() >= set(keys) else others


def _npz(path: Path) -> dict[str, Array]:
    try:
        with np.load(path, allow_pickle=False) as file:
            return {key: file[key].astype(float) for key in (*_ARRAYS, "fps") if key in file}
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} cannot be read as npz: {one_line(error)}") from None


def _onnx(path: Path) -> dict[str, Array]:
    """It gives the frame of any step, and its last one for all later steps."""
    session = open_onnx(path)
    feed = {port.name: zeros_for(port) for port in session.get_inputs()}
    if MOTION_STEP not in feed or not set(_ARRAYS) <= {p.name for p in session.get_outputs()}:
        raise InputError(f"{path.name} holds no motion: it lacks {MOTION_STEP} or {_ARRAYS[0]}")

    def frame(step: int) -> Any:
        return session.run(_ARRAYS, feed | {MOTION_STEP: feed[MOTION_STEP] + step})

    last = frame(_MOST_FRAMES)
    end = bisect.bisect_left(
        range(_MOST_FRAMES), True, key=lambda step: all(map(np.array_equal, frame(step), last))
    )
    rows = zip(*map(frame, range(end + 1)), strict=True)
    return {key: np.concatenate(own, dtype=float) for key, own in zip(_ARRAYS, rows, strict=True)}


def _from_arrays(path: Path, arrays: dict[str, Array], joints: int) -> Frames:
    """As BeyondMimic and mjlab name them. The first body is the root."""
    q, dq, places, turns = map(arrays.get, _ARRAYS)
    if q is None or q.shape[1:] != (joints,) or (dq is not None and dq.shape != q.shape):
        raise InputError(f"{path.name} needs joint_pos, with a row of {joints} joints a frame")
    root = None
    if places is not None and turns is not None:
        if (places.shape[::2], turns.shape[::2]) != ((len(q), 3), (len(q), 4)):
            raise InputError(f"the bodies of {path.name} are not shaped (frames, bodies, 3 or 4)")
        root = np.c_[places[:, 0], turns[:, 0]]
    rates = np.ravel(arrays.get("fps", []))
    if len(rates) and not 0 < rates[0] < np.inf:
        raise InputError(f"the fps of {path.name} is {rates[0]:g}")
    return Frames(q, dq, root, float(rates[0]) if len(rates) else None)
