"""The table of observation terms."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm

Memory = dict[str, Any]
Read = Callable[[PolicyState, Memory], tuple[Array, Memory]]
"""Gives the values, and the memory for the next step, which is never the old one changed."""
Make = Callable[[Robot, NetworkConfig, ObservationTerm], Read]


class TermKind(NamedTuple):
    make: Make
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    goal: str = ""
    """The kind of goal that it reads."""
    needs_imu: bool = False


TERMS: dict[str, TermKind] = {}


def term(**about: Any) -> Callable[[Make], Make]:
    """Registers a function under its name, with the other fields of a `TermKind`."""

    def register(make: Make) -> Make:
        TERMS[make.__name__.removeprefix("_")] = TermKind(make, **about)
        return make

    return register


def plain(read: Callable[[PolicyState], Array]) -> Read:
    """For a term that remembers nothing."""
    return lambda state, memory: (read(state), memory)


def from_input(robot: Robot, own: ObservationTerm, otherwise: Read, size: int) -> Read:
    """Reads the term's `source`. A stand-in has no such sensor, and reads `otherwise`."""
    if (source := own.source) is None:
        return otherwise
    if size != (given := input_size(robot, source)):
        raise InputError(f"inputs.{source}.size is {given}, and {own.name} has {size} values")
    return lambda state, memory: (
        (state.inputs[source], memory) if source in state.inputs else otherwise(state, memory)
    )


def input_size(robot: Robot, source: str) -> int:
    """Raises for one that the robot file does not declare."""
    if source not in robot.config.inputs:
        raise InputError(f"policy.observations: {unknown('input', source, robot.config.inputs)}")
    return robot.config.inputs[source].size


def term_kind(given: ObservationTerm) -> TermKind:
    """Raises for an unknown term, and for options that are missing or are another term's."""
    if (kind := TERMS.get(given.name)) is None:
        raise InputError(f"policy.observations: {unknown('term', given.name, TERMS)}")
    for option, value in given:
        owners = [name for name, own in TERMS.items() if option in own.required + own.optional]
        if value is None and option in kind.required:
            raise InputError(f"policy.observations: {given.name} needs the option {option}")
        if value is not None and owners and given.name not in owners:
            theirs = " and ".join(owners)
            raise InputError(f"policy.observations: {option} belongs to {theirs}, not {given.name}")
    return kind


def joint_indices(robot: Robot, names: list[str] | None, key: str) -> Array:
    """Of these among the robot's joints. Default: all. `key` names them in an error."""
    for name in names or []:
        if name not in robot.joints:
            raise InputError(f"{key}: {unknown('joint', name, robot.joints)}")
    if names and len(set(names)) < len(names):
        raise InputError(f"{key} names a joint twice")
    return np.array([robot.joints.index(name) for name in names or robot.joints])


def joints_of(robot: Robot, config: NetworkConfig, given: ObservationTerm) -> Array:
    """The indices of those that a term observes."""
    return joint_indices(robot, given.joints or config.joints, "policy.observations")


def is_of_the_scene(robot: Robot, given: ObservationTerm) -> bool:
    """Whether a term observes a joint that is not commanded."""
    return not set(given.joints or ()) <= set(robot.joints)


def scene_joints(robot: Robot, given: ObservationTerm) -> tuple[Array, Array]:
    """The places of such a term's joints in the scene's `qpos` and `qvel`."""
    try:
        return scene_of(robot).joints(given.joints or [])
    except InputError as error:
        raise InputError(f"policy.observations: {error}") from None


def home_of(robot: Robot, config: NetworkConfig, given: ObservationTerm) -> Array:
    """The resting position of each joint that a term observes."""
    if is_of_the_scene(robot, given):
        return np.take(scene_of(robot).robot.home_qpos, scene_joints(robot, given)[0])
    return np.take(robot.home, joints_of(robot, config, given))
