"""The policy, running in the simulator that it was made for."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.dynamics import converged
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot

Restraint = Callable[[Array, Array, Array], Array]
"""From the policy's command, `qpos` and `qvel` to the command that is simulated."""


class SourceSimulator:
    def __init__(self, robot: Robot, policy: Policy, restrain: Restraint | None = None) -> None:
        self._robot, self._policy, self._restrain = robot, policy, restrain
        self._ground = robot.base.ground
        self._limiter = Limiter(robot)
        self.data = mujoco.MjData(robot.model)
        self.weight = np.zeros(robot.size)
        """The torque of the objects that the robot holds, Nm."""
        self.period = math.ceil(robot.config.rate / robot.config.required_policy.rate - 1e-6)

    def run(
        self,
        time: float,
        start: PlacedState,
        ticks: int,
        later: Sequence[Any] = (),
        last: Array | None = None,
        slew: Array | float = 1.0,
    ) -> Iterator[int]:
        """Start in this state, and yield before each step, with the command in `data.ctrl`.

        Only the policy's first step counts: its memory is put back after the later ones. Those
        take their goals from the `later` memories, one each. Given the `last` command before the
        start, commands pass through the limiter as the robot's do, with this share of its `slew`.
        """
        self._limiter.last = last
        self._limiter.set_period(slew * self._robot.dt)
        with self._ground.laid(start.relief), converged(self._robot.model):
            yield from self._steps(time, start, ticks, later)

    def _steps(
        self, time: float, start: PlacedState, ticks: int, later: Sequence[Any]
    ) -> Iterator[int]:
        robot, policy, data = self._robot, self._policy, self.data
        data.qpos[:], data.qvel[:], data.qacc_warmstart[:] = start.qpos, start.qvel, 0.0
        data.qfrc_applied[robot.dof_index] = self.weight
        is_limited = self._limiter.last is not None and self._limiter.can_bind
        for tick in range(ticks):
            step, within = divmod(tick, self.period)
            if not within and 0 < step <= len(later):
                policy.take_goal(later[step - 1])
            acts = not within or policy.acts_each_tick
            if acts or (policy.adjusts_every and not within % policy.adjusts_every):
                state = data.qpos, data.qvel
                command = (
                    policy.act(time + tick * robot.dt, *state) if acts else policy.adjust(*state)
                )
                if self._restrain is not None:
                    command = self._restrain(command, data.qpos, data.qvel)
                data.ctrl[:] = robot.limits.clip(command)
                if tick == 0:
                    memory = policy.memory
            if is_limited:
                q, dq = data.qpos[robot.qpos_index], data.qvel[robot.dof_index]
                data.ctrl[:] = self._limiter(command, q, dq)
            yield tick
            mujoco.mj_step(robot.model, data, robot.substeps)
        policy.memory = memory
