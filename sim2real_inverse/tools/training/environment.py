"""A Gymnasium environment from a robot file."""

from typing import Any

import gymnasium
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.actions import ActionMap
from sim2real_inverse.policy.observations import Observation, Seen
from sim2real_inverse.policy.state import PolicyState, StateReader
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.state_estimator import StateEstimator, velocity_estimator
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import JointForces, Plant
from sim2real_inverse.simulation.stand_in.range_scans import RangeScans
from sim2real_inverse.tools.training.objectives import objective_for

_EPISODE_SECONDS = 12.0  # s, with several goals in each
_GOAL_SECONDS = 2.0, 4.0  # s, the least and the most that a goal stands
_UNBOUNDED_ACTION = 100.0  # Stands for no bound, which Stable-Baselines3 refuses.


class RobotEnv(gymnasium.Env[Array, Array]):
    """Each episode has a robot of its own, drawn from the ranges narrowed to `level`.

    The observation is made from measurements by the code that runs the policy on a robot.
    `info["truth"]` is for a critic alone.
    """

    def __init__(
        self,
        robot: Robot,
        layout: NetworkConfig,
        ranges: Ranges,
        base: Gap | None = None,
        learned: JointForces | None = None,
    ) -> None:
        self.level = 1.0
        self._action: Array
        self._robot, self._rate = robot, layout.rate
        self._randomiser = Randomiser(robot, ranges, base)
        self._objective = objective_for(robot, layout)
        self._command = ActionMap(robot, layout.action, layout.joints)
        self._learned, self._scans = learned, RangeScans(robot, layout)
        self._read = StateReader(robot, layout.base_site, layout.rate)

        self._observes_velocity = layout.observes("base_linear_velocity")
        self._begin(np.random.default_rng(0))
        self._observe = Observation(robot, layout, self._state())
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (self._observe.size,))
        bounds = np.clip(self._command.bounds, -_UNBOUNDED_ACTION, _UNBOUNDED_ACTION)
        self.action_space = gymnasium.spaces.Box(*bounds.astype(np.float32))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._begin(self.np_random)
        truth = self._objective.judge(self._plant, self._goal, 0.0, 0.0).truth
        return self._observation(), {"truth": np.concatenate([truth, self._drawn])}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        robot, plant = self._robot, self._plant
        q, dq = plant.data.qpos[robot.qpos_index], plant.data.qvel[robot.dof_index]
        action = self._command.bounded(action.astype(float))
        command = self._command.command(self._command.aim(action, q), q, dq)
        change, self._action = action - self._action, action
        self._steps += 1
        time = self._steps / self._rate
        ticks = round(time / robot.dt) - round((time - 1 / self._rate) / robot.dt)
        self._sent = plant.as_sent(command)
        plant.hold(self._sent, ticks)
        outcome = self._objective.judge(plant, self._goal, time, change @ change / len(change))
        if time >= self._next_goal:
            self._draw_goal(self.np_random, time)
        info = {
            "truth": np.concatenate([outcome.truth, self._drawn]),
            "squared_error": outcome.squared_error,
        }
        is_over = time >= _EPISODE_SECONDS and not outcome.fell
        return self._observation(), float(outcome.reward), outcome.fell, is_over, info

    def _begin(self, random: np.random.Generator) -> None:
        values = self._randomiser.draw(random, self.level)
        self._drawn = self._randomiser.shares(values)
        self._plant = Plant(self._robot, self._randomiser.gap(values, random), self._learned)
        self._plant.reset(random)
        self._objective.begin(self._plant, random)
        self._draw_goal(random, 0.0)
        self._steps, self._action = 0, np.zeros(self._command.size)
        self._seen: Seen | None = None
        self._sent = self._robot.drives.choose(self._robot.home, 0.0)
        self._estimator = (
            velocity_estimator(self._robot) if self._observes_velocity else StateEstimator()
        )

    def _draw_goal(self, random: np.random.Generator, time: float) -> None:
        self._goal = self._objective.draw_goal(random)
        self._next_goal = time + random.uniform(*_GOAL_SECONDS)

    def _state(self) -> PolicyState:
        data = self._plant.data
        qpos, qvel, _ = self._plant.measure().estimated(self._estimator, data.time, self._sent)
        return self._read(
            self._steps + 1, qpos, qvel, self._goal, self._action, self._scans(self._plant)
        )

    def _observation(self) -> Array:
        observation, self._seen = self._observe(self._state(), self._seen)
        return observation.astype(np.float32)
