"""What network and Python policies share: a goal, a count of steps, and a memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.actions import ActionMap, Aim
from sim2real_inverse.policy.base import ObjectView, Policy
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.policy.state import PolicyState, StateReader
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import ActionConfig, NetworkConfig, PythonConfig


class Memory(NamedTuple):
    goal: Array | None
    """None until a policy that needs a pose is given one."""
    waiting_at: Array
    steps: int
    last_action: Array
    """The policy's own output, never the corrected command."""
    inner: Any
    inputs: Mapping[str, Array] = {}
    objects: ObjectView | None = None
    aim: Aim | None = None


class SteppedPolicy(Policy):
    def __init__(self, robot: Robot, config: NetworkConfig | PythonConfig) -> None:
        action = config.action or ActionConfig(offset=[0.0])
        self._actions = ActionMap(robot, action, getattr(config, "joints", None))
        if action.rate is not None and action.rate > config.rate:
            self.adjusts_every = max(1, round(robot.config.rate / action.rate))
        self._robot, self._dynamics = robot, Dynamics(robot)
        self._read = StateReader(robot, config.base_site, config.rate)
        self._kind = kind = goal_kind(robot.config.changed(policy=config))
        self._error = kind.error(robot)
        self.resting = kind.resting
        """The goal until one comes, if its kind has any."""
        no_action = np.zeros(self._actions.size)
        self.memory = self._at_rest = Memory(kind.resting, robot.home, 0, no_action, None)

    def reset(self, qpos: Array) -> None:
        self.memory = self._at_rest._replace(waiting_at=qpos[self._robot.qpos_index])

    def follow(self, goal: Array, now: float) -> None:
        self.memory = self.memory._replace(goal=self._kind.taken_up(goal, now))

    def observe(self, inputs: Mapping[str, Array]) -> None:
        self.memory = self.memory._replace(inputs=inputs)

    def see(self, objects: ObjectView | None) -> None:
        self.memory = self.memory._replace(objects=objects)

    def take_goal(self, memory: Memory) -> None:
        self.memory = self.memory._replace(
            goal=memory.goal, inputs=memory.inputs, objects=memory.objects
        )

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float | None:
        goal = self.memory.goal
        return None if goal is None else self._error(self._kind.at(goal, time), qpos, qvel)

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        memory = self.memory
        if memory.goal is None:
            return self._hold(qpos, qvel)
        goal = self._kind.at(memory.goal, time)
        outside = memory.inputs, memory.objects(time, qpos) if memory.objects else None
        state = self._read(memory.steps + 1, qpos, qvel, goal, memory.last_action, *outside)
        output, inner = self._step(state, memory.inner)
        action = self._actions.bounded(output)
        if not np.isfinite(action).all():
            return np.full(self._robot.size, np.nan)
        aim = self._actions.aim(action, state.joint_position, memory.aim)
        self.memory = memory._replace(
            steps=memory.steps + 1, last_action=action, inner=inner, aim=aim
        )
        return self._actions.command(aim, state.joint_position, state.joint_velocity)

    def adjust(self, qpos: Array, qvel: Array) -> Array:
        robot, aim = self._robot, self.memory.aim
        if aim is None:
            return self._hold(qpos, qvel)
        return self._actions.command(aim, qpos[robot.qpos_index], qvel[robot.dof_index])

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Any]:
        """The output, and what to remember. `inner` is None at the first step."""
        raise NotImplementedError

    def _state_at_home(self) -> PolicyState:
        robot, rest = self._robot, self._at_rest
        goal = self._kind.example
        return self._read(1, robot.home_qpos, np.zeros(robot.model.nv), goal, rest.last_action)

    def _hold(self, qpos: Array, qvel: Array) -> Array:
        robot, pose = self._robot, self.memory.waiting_at
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        return robot.drives.choose(pose, self._dynamics.holding(pose, q, dq))
