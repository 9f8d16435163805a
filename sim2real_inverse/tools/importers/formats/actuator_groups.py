"""Actuators as Isaac Lab and mjlab list them: in groups, which name their joints by patterns."""

import math
import re
from typing import Any

from sim2real_inverse.tools.importers.request import Content

_NAMES = ("joint_names_expr", "target_names_expr")


def value_for(joint: str, given: Any, default: Any = None) -> Any:
    """From one value for all, or from a mapping of patterns."""
    if not isinstance(given, dict):
        return default if given is None else given
    return next((value for key, value in given.items() if re.fullmatch(key, joint)), default)


class ActuatorGroups:
    def __init__(self, groups: list[Content], joints: list[str]) -> None:
        self._joints = joints
        self.groups = [next((g for g in groups if _holds(g, joint)), {}) for joint in joints]
        """Each joint's, which is empty where it has none."""

    def each(self, *keys: str) -> list[float | None]:
        """For each joint, the least that any of these keys gives it."""
        found = (
            [value_for(joint, group.get(key)) for key in keys]
            for joint, group in zip(self._joints, self.groups, strict=True)
        )
        return [min((float(v) for v in own if v is not None), default=None) for own in found]

    def all(self, key: str) -> list[float] | None:
        """Nothing, unless every joint has one."""
        values = [value for value in self.each(key) if value is not None]
        return values if len(values) == len(self._joints) else None

    def over(self, key: str, own: list[float]) -> list[float] | None:
        """The model's `own` values with those that are given, unless that changes none."""
        values = [b if a is None else a for a, b in zip(self.each(key), own, strict=True)]
        return None if values == own else values

    def limits(self, *keys: str) -> list[float]:
        """Infinite where there is none."""
        return [math.inf if value is None else value for value in self.each(*keys)]


def _holds(group: Content, joint: str) -> bool:
    patterns = next(group[key] for key in _NAMES if key in group)
    return any(re.fullmatch(pattern, joint) for pattern in patterns)
