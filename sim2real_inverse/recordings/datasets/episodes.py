"""What every format of dataset gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError

Episode = dict[str, Array]
"""Arrays by name, with a row a sample."""


class Dataset(ABC):
    kind: str
    names: list[str]
    """Of its arrays."""
    rate: float | None = None
    """Samples a second, where the file states it."""
    usual_rate: float | None = None
    """That of the tool whose layout it has."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.usual: dict[str, str] = {}
        """The array that holds each signal, by its format's convention."""
        self.no_commands = ""
        """Why its actions are not joint commands."""

    def labels(self, name: str) -> list[str] | None:
        """Of an array's columns, where the file has them."""
        return None

    def find(self, name: str) -> str | None:
        """The array of this name, whatever its letter case."""
        wanted = name.strip("/ ")
        alike = [own for own in self.names if own.strip().casefold() == wanted.casefold()]
        return wanted if wanted in alike else alike[0] if len(alike) == 1 else None

    @abstractmethod
    def episodes(self, names: Sequence[str]) -> Iterator[Episode]:
        """With only these arrays."""

    def numbers(self, name: str, values: Array) -> Array:
        """As floats, shaped (samples, columns). Dates become seconds."""
        if values.dtype.kind in "mM":
            since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
            values = since / np.timedelta64(1, "s")
        if (
            values.dtype.kind not in "fiub"
            or not values.ndim
            or sum(n > 1 for n in values.shape[1:]) > 1
        ):
            raise InputError(
                f"{self.path}: {name} holds {values.dtype} shaped {values.shape}, and not a row of"
                " numbers for each sample"
            )
        return values.reshape(len(values), max(values.shape[1:], default=1)).astype(float)
