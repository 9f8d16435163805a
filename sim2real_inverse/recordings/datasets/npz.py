"""NumPy's `.npz` files."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sim2real_inverse.recordings.datasets.episodes import Dataset, Episode
from sim2real_inverse.recordings.streams import COMMAND, POSITION, VELOCITY, check_amount


class Npz(Dataset):
    """One episode; or several, along the first of three axes. No pickle in it is loaded."""

    kind = "npz"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.usual = {key: key for key in (POSITION, VELOCITY, COMMAND)}
        with zipfile.ZipFile(path) as archive:
            self._bytes = {i.filename.removesuffix(".npy"): i.file_size for i in archive.infolist()}
        self.names = list(self._bytes)

    def episodes(self, names: Sequence[str]) -> Iterator[Episode]:
        check_amount(max(self._bytes[name] for name in names) // 8)
        with np.load(self.path, allow_pickle=False) as archive:
            arrays = {name: archive[name] for name in names}
        stacked = next(
            (a.shape[:2] for a in arrays.values() if a.ndim == 3 and a.shape[1] > 1), None
        )
        for index in range(stacked[0] if stacked else 1):
            yield {
                name: self.numbers(name, own[index] if own.shape[:2] == stacked else own)
                for name, own in arrays.items()
            }
