"""Plant and pilot in one loop, with no ROS and no clock."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.pilot import Pilot
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.tasks import EPISODE_SECONDS, Score, episode_random, task_for


@dataclass(frozen=True)
class Episode:
    error: float
    fell: bool
    seconds: float
    command_change: Array


class Lockstep:
    def __init__(self, robot: Robot, gap: Gap, pilot: Pilot, sim: str = "mujoco") -> None:
        self._robot, self._pilot = robot, pilot
        self._plant = make_plant(sim, robot, gap)
        self.task = task_for(robot)
        self.learned: list[Episode] = []
        self.on_episode: Callable[[Episode], None] = lambda episode: None
        self._ticks = 0

    def learn(self, until: float, seed: int) -> None:
        """Explore and learn until `until` seconds of robot time have been spent on it."""
        while (left := until - sum(e.seconds for e in self.learned)) > self._robot.dt:
            random = episode_random(False, seed, len(self.learned))
            self.learned.append(self._episode(*random, min(left, EPISODE_SECONDS), learning=True))

    def score(self, episodes: int, seed: int = 0) -> list[Episode]:
        """Every method meets the same episodes and the same noise."""
        return self._play(episodes, True, seed)

    def practise(self, episodes: int, seed: int = 0) -> list[Episode]:
        """Like `score`, on episodes that are never used for scoring."""
        return self._play(episodes, False, seed)

    def _play(self, episodes: int, scoring: bool, seed: int) -> list[Episode]:
        draws = (episode_random(scoring, seed, index) for index in range(episodes))
        return [self._episode(*random, EPISODE_SECONDS, learning=False) for random in draws]

    def _episode(
        self, goals: np.random.Generator, noise: np.random.Generator, seconds: float, learning: bool
    ) -> Episode:
        plant, pilot, dt = self._plant, self._pilot, self._robot.dt
        pending, score = self.task.draw(goals), Score(self._robot, self.task)
        plant.reset(noise)
        pilot.learning = learning
        qpos, qvel = plant.data.qpos, plant.data.qvel
        for tick in range(max(1, round(seconds / dt))):
            time, measured = (self._ticks + tick) * dt, plant.measure()
            if tick == 0:
                pilot.begin(measured)
            while pending and pending[0][0] <= (tick + 0.5) * dt:
                pilot.follow(pending.pop(0)[1], time)
            command = pilot.command(time, measured)
            plant.step(command)
            score.add((tick + 1) * dt, qpos, qvel, command)
            if score.fell:
                break
        pilot.end_segment()
        # The pause keeps one episode's samples from seeming to follow another's.
        self._ticks += tick + round(1 / dt)
        episode = Episode(score.error, score.fell, (tick + 1) * dt, score.command_change)
        self.on_episode(episode)
        return episode


class _Keeper(list[Recording]):
    """Stands where the learner would, and only keeps what it is given."""

    def add(self, recording: Recording) -> None:
        self.append(recording)

    def due(self, on_probation: bool) -> bool:
        return False

    def propose(self, incumbent: InverseModel | None) -> None:
        return None


def record(robot: Robot, gap: Gap, seconds: float, seed: int = 0) -> list[Recording]:
    """Recordings of the policy exploring, with no model."""
    kept = _Keeper()
    Lockstep(robot, gap, Pilot(robot, kept, seed)).learn(seconds, seed)
    return list(kept)
