"""Giving a baseline its best settings for one gap, as a patient engineer would."""

import numpy as np

from sim2real_inverse.benchmarks.methods import Method, Settings
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.lockstep import Episode, Lockstep
from sim2real_inverse.simulation.stand_in.gap import Gap

CHATTER_LIMIT = 0.025
_ARM_TORQUES = np.array([10, 20, 10, 3, 3, 2])


def chatter(robot: Robot, episodes: list[Episode]) -> float | None:
    """The mean change of torque from tick to tick, as a share of a typical one."""
    if not robot.effort_mode:
        return None
    typical = _ARM_TORQUES if robot.size == len(_ARM_TORQUES) else robot.drives.effort / 10
    return float(np.mean([episode.command_change / typical for episode in episodes]))


def tune(method: Method, robot: Robot, gap: Gap) -> Settings:
    """The fewest falls and then the least error, within the chatter limit, on practice episodes."""

    def cost(settings: Settings) -> tuple[float, int, float]:
        lockstep = Lockstep(robot, gap, method.make(robot, 0, **settings))
        episodes = lockstep.practise(4 if robot.base_moves else 1)
        errors = np.nan_to_num([episode.error for episode in episodes], nan=np.inf)
        excess = max(0.0, (chatter(robot, episodes) or 0.0) - CHATTER_LIMIT)
        return excess, sum(episode.fell for episode in episodes), float(errors.mean())

    choices = method.choices(robot)
    return choices[0] if len(choices) == 1 else min(choices, key=cost)
