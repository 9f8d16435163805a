"""Training from bags, with no robot and no ROS."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sim2real_inverse.bags.align import read_recordings
from sim2real_inverse.bags.segments import finished_segments
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.learner import Learner
from sim2real_inverse.learning.scores import command_errors, replay_error
from sim2real_inverse.learning.store import ModelStore
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics
from sim2real_inverse.robot.recording import Recording

ROUNDS = 3
_TEST_SHARE = 0.2


def train_from_bags(
    robot: Robot,
    bags: Sequence[Path],
    test_bags: Sequence[Path],
    out: Path,
    seed: int = 0,
    on_round: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Store a model in `out/models` and score it. With no test bags, the last fifth is held out."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output is a folder")
    training = _read_all(bags, robot)
    training, test = (training, _read_all(test_bags, robot)) if test_bags else _split(training)
    learner = Learner(robot, seed, memory_time=float("inf"))
    for recording in training:
        learner.add(recording)
    if not learner.due():
        raise InputError(f"the bags hold {learner.seconds:.1f} s of usable motion; 2 s are needed")
    # Twin and network take turns, each fitting what the other leaves.
    for _ in range(ROUNDS):
        model, _ = learner.fit()
        on_round()
    store = ModelStore(out / "models", robot)
    result: dict[str, Any] = {
        "model": str(store.path(store.add(model).version)),
        "train_seconds": sum(map(len, training)) * robot.dt,
        "test_seconds": sum(map(len, test)) * robot.dt,
        "replay": {
            "source_rms": replay_error(robot, Physics.of_source(robot), test),
            "twin_rms": replay_error(robot, model.physics, test),
        },
    }
    if not robot.base_moves:
        result["command"] = command_errors(robot, model, training, test)
    return result


def _read_all(paths: Sequence[Path], robot: Robot) -> list[Recording]:
    recordings = []
    for path in paths:
        segments = finished_segments(path / "bags") or finished_segments(path)
        found = [] if segments else read_recordings(path, robot)
        for segment in segments.values():
            try:
                found += read_recordings(segment, robot)
            except InputError:
                # A run's last segment can end before any command reached it.
                if segment != segments[max(segments)]:
                    raise
        if not found:
            raise InputError(f"{path}: joint states and commands never overlap for long enough")
        recordings += found
    return recordings


def _split(recordings: list[Recording]) -> tuple[list[Recording], list[Recording]]:
    left = round((1 - _TEST_SHARE) * sum(map(len, recordings)))
    training, test = [], []
    for recording in recordings:
        cut = max(0, left)
        training.append(recording[:cut])
        test.append(recording[cut:])
        left -= len(recording)
    return [part for part in training if len(part) > 1], [part for part in test if len(part) > 1]
