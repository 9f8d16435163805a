"""The two mistakes that hide in any list of joints: a flipped sign, and two that are swapped."""

import itertools
from typing import NamedTuple

from sim2real_inverse.arrays import Array


class MixUp(NamedTuple):
    """One joint twice stands for its sign."""

    first: int
    second: int

    @property
    def check(self) -> str:
        return "sign" if self.first == self.second else "order"

    def applied(self, values: Array) -> Array:
        """Along the last axis. Applying it again undoes it."""
        result = values.copy()
        sign = -1 if self.first == self.second else 1
        result[..., [self.first, self.second]] = sign * values[..., [self.second, self.first]]
        return result

    def describe(self, joints: list[str]) -> str:
        """As a clause."""
        if self.first == self.second:
            return f"the sign of {joints[self.first]} is flipped"
        return f"{joints[self.first]} and {joints[self.second]} are swapped"

    def mend(self, joints: list[str], in_commands: bool = False) -> str:
        """What to change. `in_commands` is for one between commands and states."""
        first, second = joints[self.first], joints[self.second]
        if self.first == self.second:
            own = f"set the other sign in ros.joints.{first}.sign"
            return "the driver's state and command disagree: mend it there" if in_commands else own
        if in_commands:
            return "exchange them in ros.command.joints, to match the driver's order"
        return f"mend the driver's names, or set ros.joints.{first}.name and .{second}.name"


def all_mix_ups(size: int) -> list[MixUp]:
    """Each sign, and each pair."""
    flips = [MixUp(joint, joint) for joint in range(size)]
    return flips + [MixUp(*pair) for pair in itertools.combinations(range(size), 2)]
