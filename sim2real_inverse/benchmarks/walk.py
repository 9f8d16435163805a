"""The walk benchmark: minutes in a straight line, at one speed."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.pilot import Pilot
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.tasks import VelocityTask, task_for

_STEERING_PERIOD = 0.1
_STEERING_GAIN, _FASTEST_TURN = 1.0, 0.5


def walk(robot: Robot, plant: Plant, pilot: Pilot, speed: float, seconds: float) -> Iterator[float]:
    """Yields the time after each tick, and ends at a fall. Someone steers by the IMU, as they
    would with a joystick, so that the robot keeps crossing the floor's steps."""
    task = task_for(robot)
    if not isinstance(task, VelocityTask):
        raise InputError(f"{robot.config.name} does not walk under velocity commands")
    pilot.begin(plant.measure())
    for tick in range(round(seconds / robot.dt)):
        time, measured = tick * robot.dt, plant.measure()
        if tick % max(1, round(_STEERING_PERIOD / robot.dt)) == 0:
            turn = np.clip(-_STEERING_GAIN * _heading(measured.qpos), -_FASTEST_TURN, _FASTEST_TURN)
            pilot.follow(np.array([speed, 0.0, turn]), time)
        plant.step(pilot.command(time, measured))
        yield time + robot.dt
        if task.fallen(plant.data.qpos):
            return


def walk_figures(
    robot: Robot,
    plant: Plant,
    pilot: Pilot,
    speed: float,
    seconds: float,
    advance: Callable[[float], None],
) -> dict[str, Any]:
    walked = 0.0
    for tick, walked in enumerate(walk(robot, plant, pilot, speed, seconds)):  # noqa: B007
        if tick % 500 == 0:
            advance(500 * robot.dt)
    distance = float(plant.data.qpos[0])
    return {
        "seconds": walked,
        "distance": distance,
        "mean_speed": distance / max(walked, robot.dt),
        "falls": int(task_for(robot).fallen(plant.data.qpos)),
    }


def _heading(qpos: Array) -> float:
    w, x, y, z = qpos[3:7].tolist()
    return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
