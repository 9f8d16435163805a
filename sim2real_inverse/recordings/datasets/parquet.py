"""Parquet files, and LeRobot's folders of them."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import is_lfs_pointer
from sim2real_inverse.recordings.datasets.episodes import Dataset, Episode
from sim2real_inverse.recordings.storage.files import LEROBOT_INFO, storage_files
from sim2real_inverse.recordings.streams import COMMAND, EFFORT, POSITION, check_amount

_EPISODE_COLUMNS = ("episode_index", "episode_id", "episode")


class Parquet(Dataset):
    kind = "parquet"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.usual = {
            POSITION: "observation.state",
            COMMAND: "action",
            EFFORT: "observation.effort",
        }
        self._files = storage_files(path)
        if not self._files:
            raise InputError(f"{path} has no Parquet file under data/; download that folder too")
        self.names = self._open(self._files[0]).schema_arrow.names

    def episodes(self, names: Sequence[str]) -> Iterator[Episode]:
        column = next(filter(None, map(self.find, _EPISODE_COLUMNS)), None)
        for file in self._files:
            source = self._open(file)
            if absent := set(names) - set(source.schema_arrow.names):
                raise InputError(f"{file} lacks {min(absent)}, which {self._files[0].name} has")
            check_amount(source.metadata.num_rows)
            table = source.read(
                list(dict.fromkeys([*names, *filter(None, [column])])), use_threads=False
            )
            arrays = {name: self._rows(name, table[name].combine_chunks()) for name in names}
            numbers = np.zeros(len(table))
            if column is not None:
                coded = pc.dictionary_encode(table[column].combine_chunks())
                numbers = coded.indices.fill_null(-1).to_numpy()
            order = numbers.argsort(kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
                yield {name: values[rows] for name, values in arrays.items()}

    def _rows(self, name: str, column: pa.Array) -> Array:
        """A list that is absent, or of an unusual length, is a row of NaN."""
        if not (
            pa.types.is_list(column.type)
            or pa.types.is_large_list(column.type)
            or pa.types.is_fixed_size_list(column.type)
        ):
            return self.numbers(name, column.to_numpy(zero_copy_only=False))
        lengths = pc.list_value_length(column).fill_null(0).to_numpy()
        width = 1 + int(np.bincount(lengths, minlength=2)[1:].argmax())
        check_amount(len(column) * width)
        rows, is_whole = np.full((len(column), width), np.nan), lengths == width
        flat = column.filter(is_whole).flatten().to_numpy(zero_copy_only=False)
        rows[is_whole] = self.numbers(name, flat).reshape(-1, width)
        return rows

    @staticmethod
    def _open(file: Path) -> pq.ParquetFile:
        if is_lfs_pointer(file):
            raise InputError(f"{file} is a Git LFS pointer; run `git lfs pull`")
        return pq.ParquetFile(file)


class LeRobot(Parquet):
    """Version 2 has a file for each episode, and version 3 many episodes in each."""

    kind = "lerobot"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            info = json.loads((path / LEROBOT_INFO).read_bytes())
            self.rate, self._features = float(info["fps"]), dict(info["features"])
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path / LEROBOT_INFO} is not of LeRobot's version 2 or 3: {one_line(error)}"
            ) from None

    def labels(self, name: str) -> list[str] | None:
        names = self._features.get(name, {}).get("names")
        if isinstance(names, dict):
            # Groups of names, or each name with its place.
            are_groups = all(isinstance(group, list) for group in names.values())
            names = sum(names.values(), []) if are_groups else sorted(names, key=names.__getitem__)
        return [str(label) for label in np.ravel(names)] if names else None
