"""The policy alone in its simulator, with nothing measured, delayed or corrected."""

from collections.abc import Sequence

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Metronome
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import Goal
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording


class Rollout:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._data = mujoco.MjData(robot.model)
        self.reset()

    def reset(self, start: tuple[Array, Array] | None = None) -> None:
        """With no goal, in this `qpos` and `qvel`, or at rest at home."""
        robot = self._robot
        mujoco.mj_resetData(robot.model, self._data)
        self._data.qpos[:], self._data.qvel[:] = start or (
            robot.base.ground.place(robot.home_qpos),
            0,
        )
        self._policy.reset(self._data.qpos)
        self._metronome = Metronome(robot.config.required_policy.rate, robot.dt)
        self._ticks = 0

    def run(self, goals: Sequence[tuple[float, Goal]], seconds: float) -> Recording:
        """Carries on from the last call. A row has the state after its command, base and all."""
        robot, data, pending, rows = self._robot, self._data, list(goals), []
        for tick in range(round(seconds / robot.dt)):
            time = (self._ticks + tick) * robot.dt
            while pending and pending[0][0] <= (tick + 0.5) * robot.dt:
                self._policy.follow(pending.pop(0)[1], time)
            if self._metronome.due(time) or self._policy.acts_each_tick:
                self._command = self._policy.act(time, data.qpos, data.qvel)
                data.ctrl[:] = robot.limits.clip(np.nan_to_num(self._command))
            mujoco.mj_step(robot.model, data, robot.substeps)
            rows.append((time, data.qpos.copy(), data.qvel.copy(), self._command))
        self._ticks += len(rows)
        return Recording.of(rows)
