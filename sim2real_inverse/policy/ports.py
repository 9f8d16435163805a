"""A network's inputs: one with no name, and any number that terms name as their `port`."""

from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.observations import Observation
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms import term_kind
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig


class Fed(NamedTuple):
    values: Array
    named: dict[str, Array]


class Ports:
    def __init__(self, robot: Robot, config: NetworkConfig, example: PolicyState) -> None:
        self.numbers = Observation(robot, config, example)
        cameras = [own for own in config.observations if own.name == "camera"]
        self._pictures = {
            own.port or own.source or "": term_kind(own).make(robot, config, own) for own in cameras
        }
        ports = self.numbers.ports
        self._columns = {port: np.flatnonzero(ports == port) for port in {"", *ports.tolist()}}
        if len(self._pictures.keys() - self._columns.keys()) < len(cameras):
            raise InputError("policy.observations: each camera needs a port of its own")
        self.example = self(example, None)[0]

    def __call__(self, state: PolicyState, memory: Any) -> tuple[Fed, Any]:
        """Also gives what to pass at the next step."""
        seen, before = memory or (None, dict[str, Any]())
        numbers, seen = self.numbers(state, seen)
        fed, memories = self.split(numbers), {}
        for port, read in self._pictures.items():
            fed.named[port], memories[port] = read(state, before.get(port, {}))
        return fed, (seen, memories)

    def split(self, numbers: Array) -> Fed:
        """All that is not a picture, in the order of the terms."""
        named = {port: numbers[columns] for port, columns in self._columns.items()}
        return Fed(named.pop(""), named)
