"""The newest value of each of the robot file's `inputs`."""

from collections.abc import Mapping
from typing import NamedTuple

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import unknown
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.schema.inputs import InputConfig


class Observed(NamedTuple):
    name: str
    values: Array
    stamp: float
    """When it was measured, or zero if that is not known."""


def checked(robot: Robot, name: str, values: object, stamp: float) -> Observed:
    """Raises for an unknown name, and for values that the input or the object does not take."""
    inputs, objects = robot.config.inputs, robot.config.tracked_objects
    if name in objects:
        return Observed(name, scene_of(robot).sighted(name, values), stamp)
    if name not in inputs:
        kinds = {"input": True, "object": objects, "camera": robot.config.cameras}
        kind = " or ".join(key for key, is_there in kinds.items() if is_there)
        raise unknown(kind, name, [*inputs, *objects, *robot.config.cameras])
    return Observed(name, finite_numbers(values, inputs[name].size, f"the input {name}"), stamp)


class Inputs:
    def __init__(self, inputs: Mapping[str, InputConfig]) -> None:
        self._inputs = inputs
        self.are_optional = False
        """For a stand-in, which has no such sensors: the terms then use their own values."""
        self.reset()

    def reset(self) -> None:
        """The robot has been placed somewhere else."""
        self._newest: dict[str, Observed] = {}
        self._seen_at: dict[str, float] = {}

    def add(self, observed: Observed) -> None:
        """One that repeats its stamp is no news: its sensor may have frozen."""
        last = self._newest.get(observed.name)
        if last is None or not observed.stamp or observed.stamp != last.stamp:
            self._newest[observed.name] = observed
            self._seen_at.pop(observed.name, None)

    def at(self, now: float) -> tuple[dict[str, Array], str]:
        """The values that are fresh, and what is wrong if any is not. Ages go by the robot's
        clock, which a sensor's stamps need not share."""
        fresh = {
            name: observed.values
            for name, observed in self._newest.items()
            if now - self._seen_at.setdefault(name, now) <= self._inputs[name].timeout
        }
        for name in () if self.are_optional else self._inputs.keys() - fresh.keys():
            own = self._inputs[name]
            return fresh, f"no new values of the input {name}" + f" on {own.topic}" * bool(
                own.topic
            )
        return fresh, ""
