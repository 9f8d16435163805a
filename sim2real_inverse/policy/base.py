"""What the planner asks of a policy."""

from collections.abc import Mapping
from typing import Any, Protocol

from sim2real_inverse.arrays import Array


class Policy(Protocol):
    memory: Any
    """All that `act` depends on besides its arguments, the goal included. It is replaced and
    never changed in place, so the planner can look ahead and then put it back."""
    acts_each_tick: bool = False
    """Whether its commands depend on the time alone, and so change between its steps."""

    def reset(self, qpos: Array) -> None:
        """Begin afresh at this pose, with no goal."""

    def follow(self, goal: Any, now: float) -> None:
        """Replace the goal. One that raises `InputError` leaves the old goal running."""

    def observe(self, inputs: Mapping[str, Array]) -> None:
        """Replace the values of the robot file's `inputs`."""
        return

    def take_goal(self, memory: Any) -> None:
        """Replace the goal and the inputs with those in another `memory`."""

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        """The command for this state, in the order of the robot's joints."""

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float | None:
        """How far this state is from the goal, where the goal defines that."""
        return None
