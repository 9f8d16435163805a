"""How soon a motor answers a torque command, judged with no model.

Behind an elastic gear the link answers late, and a rigid twin takes that for delay. The rotor
answers at once, and the encoder is on the rotor.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_LONGEST, _SECONDS = 0.06, 60.0  # s of delay that are looked for, and of data
_DEVIATIONS = 15.0  # Above chance, since errors that last make chance seem smaller than it is.
_ABRUPT = 2.0  # Times any earlier answer.
_SLOWEST = 0.0125  # s between samples, beyond which a policy's steps are lost


def onset(robot: Robot, recordings: list[Recording], period: float) -> float | None:
    """The delay, where the commands step often enough to show it. `period` is the log's."""
    stride = max(1, round(period / robot.dt))
    ages = round(_LONGEST / (stride * robot.dt)) + 1
    parts = spread_out(recordings, _SECONDS, robot.dt)
    parts = [part[::stride] for part in parts if len(part) > 4 * ages * stride]
    if robot.drives.servos.any() or stride * robot.dt > _SLOWEST or not parts:
        return None
    answers = sum(_answers(parts, dof, joint, ages) for joint, dof in enumerate(robot.dof_index))
    sizes = np.asarray(answers) / np.sqrt(robot.size)
    best = int(sizes.argmax())
    is_clear = sizes[best] > max(_DEVIATIONS, _ABRUPT * np.abs(sizes[:best]).max(initial=0.0))
    return best * stride * robot.dt if is_clear else None


def _answers(parts: list[Recording], dof: int, joint: int, ages: int) -> Array:
    """What a command of each age adds to an autoregression of the acceleration, in deviations."""

    def lagged(signals: list[Array]) -> Array:
        return np.vstack([sliding_window_view(own, ages + 1)[:, ::-1] for own in signals])

    changes = lagged([np.diff(part.qvel[:, dof]) for part in parts])
    commands = lagged([part.command[:-1, joint] for part in parts])
    inputs, change = np.c_[commands, changes[:, 1:], np.ones(len(changes))], changes[:, 0]
    covariance = np.linalg.pinv(inputs.T @ inputs)
    weights = covariance @ inputs.T @ change
    spread = (change - inputs @ weights).std() * np.sqrt(np.abs(np.diag(covariance)))
    answers: Array = (weights / (spread + 1e-12))[:ages]
    return answers
