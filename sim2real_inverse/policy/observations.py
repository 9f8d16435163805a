"""The numbers that a network policy was trained to observe."""

from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms import term_kind
from sim2real_inverse.policy.terms.registry import Read, home_of
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import HistoryConfig, NetworkConfig, ObservationTerm

_NO_HISTORY = HistoryConfig(length=1, order="newest_first", layout="by_frame")


class Seen(NamedTuple):
    frames: Array
    """Newest first."""
    memories: tuple[dict[str, Any], ...]
    """Each term's own."""


def _reader(robot: Robot, config: NetworkConfig, term: ObservationTerm) -> Read:
    kind = term_kind(term)
    if kind.needs_imu and not robot.base.floats:
        raise InputError(f"policy.observations: {term.name} needs a floating base")
    return kind.make(robot, config, term)


class Observation:
    def __init__(self, robot: Robot, config: NetworkConfig, example: PolicyState) -> None:
        terms = [term for term in config.observations if term.name != "camera"]
        self._terms = [_reader(robot, config, term) for term in terms]
        sizes = [len(term(example, {})[0]) for term in self._terms]
        columns: list[Any] = [np.empty((4, 0))]
        for given, size in zip(terms, sizes, strict=True):
            is_pose = given.name == "joint_position"
            usual = home_of(robot, config, given) if is_pose else [0.0]
            offset = _sized(given.offset or usual, size, f"the offset of {given.name}")
            least, most = (np.full(size, bound) for bound in given.clip or (-np.inf, np.inf))
            scale = _sized(given.scale, size, f"the scale of {given.name}")
            columns.append([offset, least, most, scale])
        self._offset, self._least, self._most, self._scale = np.hstack(columns)
        self._history = config.history or _NO_HISTORY
        self._picks = _picks(self._history, terms, sizes) if terms else np.empty(0, int)
        ages, within = np.divmod(self._picks, max(sum(sizes), 1))
        self._depth = int(ages.max(initial=0)) + 1
        self.ports: Array = np.array([term.port or "" for term in terms]).repeat(sizes)[within]
        """For each value, the network's input that it goes to."""
        self.size = len(self._picks)
        normalizer = config.normalizer
        self._mean = _sized(normalizer.mean if normalizer else [0.0], self.size, "normalizer.mean")
        self._std = _sized(normalizer.std if normalizer else [1.0], self.size, "normalizer.std")
        self._clip = config.observation_clip or np.inf

    def __call__(self, state: PolicyState, seen: Seen | None) -> tuple[Array, Seen]:
        """The network's input, and what to pass at the next step."""
        before = ({},) * len(self._terms) if seen is None else seen.memories
        read = [term(state, memory) for term, memory in zip(self._terms, before, strict=True)]
        memories = tuple(memory for _, memory in read)
        frame = np.concatenate([[], *(values for values, _ in read)]) - self._offset
        frame = np.minimum(np.maximum(frame, self._least), self._most) * self._scale
        if seen is None:
            earlier = np.tile(frame * (self._history.start == "repeat"), self._depth - 1)
        else:
            earlier = seen.frames[: -len(frame)]
        frames = np.concatenate([frame, earlier])
        values = (frames[self._picks] - self._mean) / self._std
        return np.minimum(np.maximum(values, -self._clip), self._clip), Seen(frames, memories)


def _sized(values: Array | list[float], size: int, what: str) -> Array:
    if len(values) not in (1, size):
        raise InputError(f"policy.observations: {what} has {len(values)} values; give 1 or {size}")
    return np.broadcast_to(values, size)


def _picks(history: HistoryConfig, terms: list[ObservationTerm], sizes: list[int]) -> Array:
    """Where each input is among the frames, laid end to end from the newest."""
    width = sum(sizes)

    def over_time(columns: Array, length: int) -> Array:
        ages = history.stride * np.arange(length)[:: 1 if history.order == "newest_first" else -1]
        return (width * ages[:, None] + columns).ravel()

    if history.layout == "by_frame":
        return over_time(np.arange(width), history.length)
    blocks = zip(np.split(np.arange(width), np.cumsum(sizes)[:-1]), terms, strict=True)
    return np.concatenate([over_time(at, term.history or history.length) for at, term in blocks])
