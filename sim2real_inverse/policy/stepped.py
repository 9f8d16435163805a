"""What network and Python policies share: a goal, a count of steps, and a memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.policy.state import PolicyState, StateReader
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig, PythonConfig


class Memory(NamedTuple):
    goal: Array | None
    """None until a policy that needs a pose is given one."""
    waiting_at: Array
    steps: int
    last_action: Array
    """The policy's own output, never the corrected command."""
    inner: Any
    inputs: Mapping[str, Array] = {}


class SteppedPolicy(Policy):
    def __init__(self, robot: Robot, config: NetworkConfig | PythonConfig, actions: int) -> None:
        self._robot, self._dynamics = robot, Dynamics(robot)
        self._read = StateReader(robot, config.base_site, config.rate)
        self._kind = kind = goal_kind(robot.config.changed(policy=config))
        self._error = kind.error(robot)
        self.memory = self._at_rest = Memory(kind.resting, robot.home, 0, np.zeros(actions), None)

    def reset(self, qpos: Array) -> None:
        self.memory = self._at_rest._replace(waiting_at=qpos[self._robot.qpos_index])

    def follow(self, goal: Array, now: float) -> None:
        self.memory = self.memory._replace(goal=self._kind.taken_up(goal, now))

    def observe(self, inputs: Mapping[str, Array]) -> None:
        self.memory = self.memory._replace(inputs=inputs)

    def take_goal(self, memory: Memory) -> None:
        self.memory = self.memory._replace(goal=memory.goal, inputs=memory.inputs)

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float | None:
        goal = self.memory.goal
        return None if goal is None else self._error(self._kind.at(goal, time), qpos, qvel)

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        memory = self.memory
        if memory.goal is None:
            return self._hold(qpos, qvel)
        goal = self._kind.at(memory.goal, time)
        state = self._read(memory.steps + 1, qpos, qvel, goal, memory.last_action, memory.inputs)
        command, action, inner = self._step(state, memory.inner)
        if np.isfinite(action).all():
            self.memory = memory._replace(steps=memory.steps + 1, last_action=action, inner=inner)
        return command

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Array, Any]:
        """The command, the action, and what to remember. `inner` is None at the first step."""
        raise NotImplementedError

    def _state_at_home(self) -> PolicyState:
        robot, rest = self._robot, self._at_rest
        goal = self._kind.example
        return self._read(1, robot.home_qpos, np.zeros(robot.model.nv), goal, rest.last_action)

    def _hold(self, qpos: Array, qvel: Array) -> Array:
        robot, pose = self._robot, self.memory.waiting_at
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        return robot.drives.choose(pose, self._dynamics.holding(pose, q, dq))
