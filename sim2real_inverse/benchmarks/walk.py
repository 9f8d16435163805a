"""The walk benchmark: minutes in a straight line, at one speed."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goal_bounds import VelocityBounds
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.episodes import play
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import VelocityTask, task_for

# Someone steers by the IMU, as with a joystick, so that the robot keeps crossing the floor's steps.
_STEERING_PERIOD = 0.1  # s
_STEERING_GAIN, _FASTEST_TURN = 1.0, 0.5  # 1/s, rad/s


def walk(
    robot: Robot, plant: Plant, session: StandInSession, speed: float, seconds: float
) -> Iterator[float]:
    """Yields the time after each tick, and ends at a fall."""
    task = task_for(robot)
    if not isinstance(task, VelocityTask):
        raise InputError(f"{robot.config.name} does not walk under velocity commands")
    if VelocityBounds(robot).within(np.array([speed, 0.0, 0.0]), lambda _: None)[0] != speed:
        raise InputError(f"{speed:g} m/s is outside limits.velocity_command")
    steers = Metronome(1 / _STEERING_PERIOD, robot.dt)
    for step in play(robot, plant, session, [(0.0, np.array([speed, 0.0, 0.0]))], seconds):
        yield step.time
        if task.fallen(plant.data.qpos):
            return
        if steers.due(step.time):
            w, x, y, z = step.measured.qpos[3:7].tolist()
            heading = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
            turn = np.clip(-_STEERING_GAIN * heading, -_FASTEST_TURN, _FASTEST_TURN)
            session.follow(np.array([speed, 0.0, turn]))


def walk_figures(
    robot: Robot,
    plant: Plant,
    session: StandInSession,
    speed: float,
    seconds: float,
    advance: Callable[[float], None],
) -> dict[str, Any]:
    """What `bench walk --json` prints. `advance` is told of each second."""
    walked = 0.0
    for now in walk(robot, plant, session, speed, seconds):
        if int(now) > int(walked):
            advance(1.0)
        walked = now
    distance = float(plant.data.qpos[0])
    return {
        "seconds": walked,
        "distance": distance,
        "mean_speed": distance / max(walked, robot.dt),
        "falls": int(session.has_failed or task_for(robot).fallen(plant.data.qpos)),
    }
