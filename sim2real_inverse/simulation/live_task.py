"""Episodes of the built-in task, on a stand-in robot that runs by itself."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.goals import Goal
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates
from sim2real_inverse.simulation.tasks import Score, Task

# A trajectory is stamped this far ahead, so that it arrives before it begins.
_NOTICE = 0.1
_SIGHTING_TIME = 0.1  # s more, for a tracker to see the objects in their new places


class Truth(NamedTuple):
    time: float
    qpos: Array
    qvel: Array


def play_episode(
    robot: Robot,
    task: Task,
    random: np.random.Generator,
    send: Callable[[Goal], None],
    arrange: Callable[[ObjectStates], None],
) -> Generator[None, Truth, Score]:
    """Is sent each true state, and returns once the robot is ready for another episode."""
    pending, score, command = task.draw(random), Score(robot, task), np.zeros(robot.size)
    truth = yield
    start = truth.time + _NOTICE
    if task.objects:
        arrange(task.objects)
        start += _SIGHTING_TIME
    rest = task.recovery if math.isfinite(task.recovery) else 0.0
    while not score.fell and truth.time < start + task.seconds + rest:
        if pending and isinstance(pending[0][1], Trajectory):
            if truth.time >= start + pending[0][0] - _NOTICE - robot.dt / 2:
                send(replace(pending[0][1], stamp=start + pending.pop(0)[0]))
        elif pending and truth.time >= start + pending[0][0] - robot.dt / 2:
            send(pending.pop(0)[1])
        if start < truth.time <= start + task.seconds:
            score.add(truth.time - start, truth.qpos, truth.qvel, command)
        truth = yield
    return score
