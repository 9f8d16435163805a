"""Unlabelled pictures from a stand-in with one camera."""

import numpy as np

from sim2real_inverse.recordings.footage import Footage, footage_beside
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.bare_policy import BarePolicy
from sim2real_inverse.simulation.episodes import Episode, Episodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS


def film(robot: Robot, gap: Gap, seconds: float, seed: int) -> Footage:
    """Of the uncorrected policy, in episodes that are never scored."""
    episodes, parts = Episodes(robot, gap, agent := BarePolicy(robot)), []

    def keep(_: Episode) -> None:
        motion = Recording.of(
            (step.began, *step.measured[:2], step.command) for step in episodes.steps
        )
        times, pictures = map(np.array, zip(*agent.pictures, strict=True))
        parts.extend(footage_beside(motion, times, pictures))

    episodes.on_episode = keep
    episodes.practise(round(seconds / EPISODE_SECONDS), seed)
    return Footage.join(parts)
