"""What the planner asks of a policy."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from sim2real_inverse.arrays import Array

ObjectView = Callable[[float, Array], Mapping[str, Array]]
"""From a time and the robot's `qpos` then, to the states of the tracked objects."""


class Policy(Protocol):
    memory: Any
    """All that `act` depends on besides its arguments, the goal included. It is replaced and
    never changed in place, so the planner can look ahead and then put it back."""
    acts_each_tick: bool = False
    """Whether its commands depend on the time alone, and so change between its steps."""
    adjusts_every: int = 0
    """Ticks between calls of `adjust`, or zero if a step's command stands until the next."""

    def reset(self, qpos: Array) -> None:
        """Begin afresh at this pose, with no goal."""

    def follow(self, goal: Any, now: float) -> None:
        """Replace the goal. One that raises `InputError` leaves the old goal running."""

    def observe(self, inputs: Mapping[str, Array]) -> None:
        """Replace the values of the robot file's `inputs`."""
        return

    def see(self, objects: ObjectView | None) -> None:
        """Replace the objects. With None, they are where the model has them."""
        return

    def take_goal(self, memory: Any) -> None:
        """Replace the goal, the inputs and the objects with those in another `memory`."""

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        """The command for this state, in the order of the robot's joints."""

    def adjust(self, qpos: Array, qvel: Array) -> Array:
        """The command for the last step's action, in a later state."""
        raise TypeError("only a policy that sets `adjusts_every` is asked")

    def task_error(self, time: float, qpos: Array, qvel: Array) -> float | None:
        """How far this state is from the goal, where the goal defines that."""
        return None
