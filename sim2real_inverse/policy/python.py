"""A policy that is a user's Python function."""

from typing import Any

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.entry_point import UserFunction
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.stepped import SteppedPolicy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import PythonConfig


class PythonPolicy(SteppedPolicy):
    def __init__(self, robot: Robot, config: PythonConfig) -> None:
        super().__init__(robot, config)
        self._function = UserFunction(config.entry, "policy.entry")
        self._function.size = self._actions.size
        self._step(self._state_at_home(), None)

    def _step(self, state: PolicyState, inner: Any) -> tuple[Array, Any]:
        return self._function(state, inner or {})
