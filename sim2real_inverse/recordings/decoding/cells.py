"""Numbers and times in a table's cells, under either decimal mark."""

import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

from dateutil.parser import isoparse

from sim2real_inverse.errors import InputError

_GROUPING = str.maketrans("\u2212", "-", " '\u2019")
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_TIME_OF_DAY = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")


class CellReader:
    """It gives None for a cell that holds something else."""

    def __init__(self, decimal: str) -> None:
        self.decimal = decimal
        mark, group = map(re.escape, _MARKS[decimal])
        self._number = re.compile(
            rf"[+-]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)({mark}\d*)?(e[+-]?\d+)?", re.IGNORECASE
        )

    def number(self, cell: str) -> float | None:
        """None for a cell that holds none."""
        if self.decimal == "point" or "." not in cell:
            try:
                return float(cell)
            except ValueError:
                pass
        cell = _tidy(cell)
        if not (self._number.fullmatch(cell) and is_number(cell)):
            return None
        mark, group = _MARKS[self.decimal]
        try:
            return float(cell.replace(group, "").replace(mark, "."))
        except ValueError:
            return None

    def time(self, cell: str, unit: float) -> float | None:
        """Seconds, from a number in this unit or a date. None for neither."""
        if (value := self.number(cell)) is not None:
            return value * unit if math.isfinite(value) else None
        if found := _TIME_OF_DAY.fullmatch(cell.strip()):
            return (
                3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))
            )
        try:
            return isoparse(cell.strip()).timestamp()
        except (ValueError, OverflowError):
            return None


def find_decimal(cells: list[str], path: Path) -> str:
    """Which decimal mark these cells use."""
    votes: Counter[str] = Counter()
    doubtful = ""
    for cell in filter(is_number, cells):
        if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
            doubtful = cell
        elif marks := re.findall("[.,]", cell):
            grouped = len(marks) > 1 and len(set(marks)) == 1
            votes["point" if (marks[-1] == ".") != grouped else "comma"] += 1
    if doubtful and not votes:
        raise InputError(
            f"{path}: the comma in {doubtful!r} may or may not be a decimal mark;"
            " set log.decimal to comma or point"
        )
    return "comma" if votes["comma"] > votes["point"] else "point"


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().translate(_GROUPING)


def is_number(cell: str) -> bool:
    """Under either decimal mark."""
    return bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", _tidy(cell)))
