"""A drive's delay and lag, and how the inverse model deals with them."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.terms import COMMAND_MEMORY
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.drives import Drives
from sim2real_inverse.robot.model import Robot


def memory_ticks(dt: float) -> int:
    """How many past commands may still be acting."""
    return max(3, round(COMMAND_MEMORY / dt))


def lag_step(lag: float, dt: float) -> float:
    """How far a first-order lag moves towards its input in a tick. Its mean delay is `lag`."""
    return dt / (lag + dt)


def command_response(delay: float, lag: float, dt: float) -> Array:
    """Weights over past commands, oldest first, that give the command now acting on the drive."""
    ages = np.arange(memory_ticks(dt))
    delayed = np.maximum(0.0, 1 - np.abs(ages - delay / dt))
    weights = np.convolve(delayed, (1 - lag_step(lag, dt)) ** ages)[: len(ages)]
    return np.ascontiguousarray(weights[::-1] / weights.sum())


def remaining_lag(drives: Drives, twin: Twin) -> float:
    """The lag that is left after the controller has overdriven the command, s."""
    return twin.lag / min(mode.overdrive for mode in drives.modes)


def lead_ticks(robot: Robot, twin: Twin, overdriven: bool = True) -> int:
    """Ticks from sending a command to its effect."""
    lag = remaining_lag(robot.drives, twin) if overdriven else twin.lag
    return round((twin.delay + lag) / robot.dt)
