"""Users' own Python functions."""

import copy
import importlib
import runpy
from collections.abc import Callable
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.policy.state import PolicyState


class UserFunction:
    """Calls `function(state, memory)` on a copy of the memory, so looking ahead leaves no trace."""

    def __init__(self, entry: str, key: str) -> None:
        self._label = f"{key}: {entry}"
        source, _, name = entry.rpartition(":")
        try:
            is_file = source.endswith(".py")
            names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
        except Exception as error:
            raise InputError(f"{self._label} does not load: {_described(error)}") from None
        if not callable(names.get(name)):
            raise InputError(f"{self._label}: there is no function {name!r} in it")
        self._function: Callable[[PolicyState, dict[str, Any]], Any] = names[name]
        self.size: int | None = None
        """Fixed by the first call, unless it was set."""

    def __call__(self, state: PolicyState, memory: dict[str, Any]) -> tuple[Array, dict[str, Any]]:
        try:
            memory = copy.deepcopy(memory)
            values = np.array(self._function(state, memory), dtype=float).ravel()
        except Exception as error:
            raise InputError(f"{self._label} failed: {_described(error)}") from None
        if self.size not in (None, len(values)):
            raise InputError(f"{self._label} gave {len(values)} values, and not {self.size}")
        self.size = len(values)
        return values, memory


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {one_line(error)}"
