"""Scoring physics by playing logged commands through them."""

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.inverse_model.timing import memory_ticks
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

# Without servos to hold it, or with feet on the ground, a replay drifts off whatever the model.
_SHORT_REPLAY = 0.1


def replay(robot: Robot, predictor: Predictor, recording: Recording) -> Array:
    """Joint positions from the second tick on, when the logged commands are played through a
    twin. Unless servos hold a fixed base, it starts afresh from the log every 0.1 s."""
    nothing = np.zeros(robot.size)
    ticks, replayed = len(recording) - 1, []
    if robot.base.moves or not robot.drives.servos.all():
        ticks = min(ticks, max(1, round(_SHORT_REPLAY / robot.dt)))
    for start in range(0, len(recording) - ticks, ticks):
        commands = recording.command[max(0, start - memory_ticks(robot.dt)) : start + ticks]
        state = recording.placed(predictor.ground, start)
        steps = predictor.roll(state, commands, np.zeros((ticks, robot.size)), nothing)
        replayed += [predictor.data.qpos.copy() for _ in steps]
    return np.array(replayed)[:, robot.qpos_index]


def replay_errors(robot: Robot, twin: Twin, recordings: list[Recording]) -> Array:
    """A row a tick, a column a joint."""
    usual, errors = Predictor(robot, twin), []
    for recording in recordings:
        predictor = Predictor(robot.with_gains(recording.gains), twin) if recording.gains else usual
        replayed = replay(robot, predictor, recording)
        errors.append(replayed - recording.qpos[1:][: len(replayed), robot.qpos_index])
    return np.concatenate(errors)


def replay_error(robot: Robot, twin: Twin, recordings: list[Recording]) -> float:
    """RMS over all joints and ticks, rad."""
    return rms(replay_errors(robot, twin, recordings))
