"""Giving a baseline its best settings for one gap, as a patient engineer would."""

import numpy as np

from sim2real_inverse.benchmarks.methods import Method, Settings
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.episodes import Episode, Episodes
from sim2real_inverse.simulation.stand_in.gap import Gap

CHATTER_LIMIT = 0.025  # Any more, and a rival would buy its accuracy with the gearboxes.
_TYPICAL_TORQUE = 0.1  # Of a drive's limit.


def chatter(robot: Robot, episodes: list[Episode]) -> float | None:
    """The mean change of torque from tick to tick, as a share of a typical one."""
    if robot.drives.hold_themselves:
        return None
    typical = _TYPICAL_TORQUE * robot.drives.effort
    return float(np.mean([episode.command_change / typical for episode in episodes]))


def tune(method: Method, robot: Robot, gap: Gap) -> Settings:
    """The fewest falls and then the least error, within the chatter limit, on practice episodes."""

    def cost(settings: Settings) -> tuple[float, int, float]:
        episodes = Episodes(robot, gap, method.make(robot, 0, **settings)).practise(
            4 if robot.base.moves else 1
        )
        errors = np.nan_to_num([episode.error for episode in episodes], nan=np.inf)
        excess = max(0.0, (chatter(robot, episodes) or 0.0) - CHATTER_LIMIT)
        return excess, sum(episode.fell for episode in episodes), float(errors.mean())

    choices = method.choices(robot)
    return choices[0] if len(choices) == 1 else min(choices, key=cost)
