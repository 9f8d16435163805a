"""The methods that `evaluate` can score."""

from collections.abc import Callable

from sim2real_inverse.errors import unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.pilot import Pilot


def _inverse(robot: Robot, seed: int) -> Pilot:
    from sim2real_inverse.learning.learner import Learner

    return Pilot(robot, Learner(robot, seed), seed)


METHODS: dict[str, Callable[[Robot, int], Pilot]] = {
    "inverse": _inverse,
    "direct": lambda robot, seed: Pilot(robot),
}


def make_pilot(method: str, robot: Robot, seed: int) -> Pilot:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    return METHODS[method](robot, seed)
