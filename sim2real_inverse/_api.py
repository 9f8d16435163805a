"""The public Python interface. Each function imports what it needs when it is called."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, require_extra
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.targets import Targets
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.session.lerobot import CorrectedRobot
from sim2real_inverse.session.session import Session

if TYPE_CHECKING:
    import gymnasium

__all__ = [
    "CorrectedRobot",
    "InputError",
    "PolicyState",
    "Session",
    "Targets",
    "Trajectory",
    "evaluate",
    "make_env",
    "train",
]

_File = str | os.PathLike[str]


def evaluate(
    robot: _File,
    *,
    gap: _File | None = None,
    method: str = "inverse",
    episodes: int = 20,
    learn_time: float | None = None,
    model: _File | None = None,
    seed: int = 0,
    sim: str = "mujoco",
) -> dict[str, Any]:
    """Learns and then scores a method on a stand-in robot. Returns what its `--json` prints."""
    from sim2real_inverse.benchmarks.evaluation import Evaluation

    gap_name, stored = os.fspath(gap) if gap else None, Path(model) if model else None
    return Evaluation(Path(robot), gap_name, method, episodes, learn_time, stored, seed, sim).run()


def train(
    robot: _File,
    bags: _File | Sequence[_File],
    out: _File,
    *,
    test: _File | Sequence[_File] = (),
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, Any]:
    """Trains a model on recordings, into the folder `out`. Returns what `train --json` prints."""
    from sim2real_inverse.tools.offline_training import train_from_bags

    if not _paths(bags):
        raise InputError("give at least one recording to train on")
    loaded = load_robot(Path(robot), needs_model=False)
    return train_from_bags(loaded, _paths(bags), _paths(test), Path(out), seed, device)


def make_env(
    robot: _File, *, ranges: _File | None = None, twin: _File | None = None
) -> "gymnasium.Env[Array, Array]":
    """The environment that `train-policy` uses, with the same `ranges` and `twin`."""
    require_extra("gymnasium", "train", "make_env")
    from sim2real_inverse.tools.training.setting import Setting

    given = os.fspath(ranges) if ranges else None, Path(twin) if twin else None
    return Setting.of(load_robot(Path(robot)), *given).make_env()


def _paths(given: _File | Sequence[_File]) -> list[Path]:
    return [Path(given)] if isinstance(given, (str, os.PathLike)) else list(map(Path, given))
