"""CSV files, as programs, spreadsheets and people save them."""

import codecs
import csv
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.recordings.decoding.cells import CellReader, find_decimal, is_number

_DELIMITERS = ",;\t| "
_SAMPLE_LINES = 300  # Read first, to learn how the file is laid out.
_LONGEST_LINE = 1 << 20  # Characters. A file with longer lines is no table.
_BATCH_ROWS = 10_000  # Parsed at once, to bound the memory.
_BLANKS = {"", "-", "na", "n/a", "#n/a", "null", "none"}


def heading(text: str) -> str:
    """Headings match whatever their case and spacing."""
    return " ".join(text.lstrip("#% \ufeff").split()).casefold()


def _is_word(cell: str) -> bool:
    is_value = is_number(cell) or cell.strip().casefold() in {*_BLANKS, "nan", "inf", "-inf"}
    # A row that was split at the wrong mark still has its exponents.
    return bool(re.search(r"[^\W\d]", re.sub(r"\d[eE][+-]?\d", "", cell))) and not is_value


def _heading_words(row: list[str], others: list[list[str]]) -> int:
    """None in a row of data: one that was not split, or whose text, such as a joint's name, the
    last of the `others` has too."""
    words = [*filter(_is_word, row)]
    if len(row) == 1 and re.search(r"\d", row[0]):
        return 0
    last = next((other for other in reversed(others) if len(other) == len(row)), [])
    return 0 if any(map(is_number, row)) and words == [*filter(_is_word, last)] else len(words)


def _numbers_in(sample: list[str]) -> int:
    """In the fullest of the last rows."""
    return max(sum(map(is_number, re.split(r"[,;\t| ]+", line))) for line in sample[-5:])


class Table:
    """The header is the first row with the most of the `wanted` headings, or else the widest.
    Where there is none, the columns are numbered from 1."""

    def __init__(self, path: Path, wanted: Sequence[str] = (), decimal: str = "auto") -> None:
        self.path = path
        self.skipped: Counter[str] = Counter()
        sample = list(itertools.islice(self._lines(), _SAMPLE_LINES))
        if any("\0" in line for line in sample):
            raise InputError(f"{path} is not CSV text; save it as UTF-8")
        keys, best = set(map(heading, wanted)), (0, 0)
        for delimiter in _DELIMITERS:
            rows = [next(self._split([line], delimiter), (0, []))[1] for line in sample]
            width = Counter(len(row) for row in rows[-20:] if any(row)).most_common(1)
            for line, row in enumerate(rows):
                words = _heading_words(row, rows[:line][-1:] + rows[line + 1 :])
                score = (
                    len(keys & set(map(heading, row))) if words else 0,
                    min(words, width[0][0] if row and width else 0),
                )
                if score > best:
                    best, self._delimiter, self._header_line = score, delimiter, line + 1
                    self.columns, body = [cell.strip() for cell in row], rows[line + 1 :]
        # A title is narrower than the rows under it.
        is_title = best != (0, 0) and not best[0] and 2 * best[1] < _numbers_in(sample)
        self.has_headings = best != (0, 0) and not is_title
        if not self.has_headings:
            body = self._number_columns(sample)
        self._body = [row for row in body if len(row) >= len(self.columns) - 1 and any(row)]
        while not self.columns[-1]:
            self.columns.pop()
        # A header that is commented out with "# " and split at spaces gains a column.
        if self._delimiter == " " and self.columns[0] in "#%":
            del self.columns[0]
        chosen = [i for i, name in enumerate(self.columns) if heading(name) in keys]
        chosen = chosen if chosen and self.has_headings else [*range(len(self.columns))]
        cells = [row[i].strip() for row in body for i in chosen if i < len(row)]
        self._cells = CellReader(find_decimal(cells, path) if decimal == "auto" else decimal)

    def _number_columns(self, sample: list[str]) -> list[list[str]]:
        """Returns the rows. A comma beside another delimiter is a decimal mark."""
        for delimiter in ";\t|, ":
            rows = [(line, row) for line, row in self._split(sample, delimiter) if any(row)]
            counts = [sum(map(is_number, row)) for _, row in rows]
            if max(counts, default=0) > 1:
                rows = rows[next(i for i, own in enumerate(counts) if 2 * own > max(counts)) :]
                self._delimiter, self._header_line = delimiter, rows[0][0] - 1
                width = max(len(own) - (not own[-1].strip()) for _, own in rows[:2])
                self.columns = [str(number + 1) for number in range(width)]
                return [row for _, row in rows]
        raise InputError(f"{self.path} has no row of headings, nor of numbers")

    def has(self, names: Sequence[str]) -> bool:
        """Whether all of these are among its headings."""
        return set(map(heading, names)) <= set(map(heading, self.columns))

    def index(self, name: str, key: str) -> int:
        """The column with this heading. `key` is what asked for it, for an error."""
        found = [i for i, column in enumerate(self.columns) if heading(column) == heading(name)]
        found = [i for i in found if self.columns[i] == name] or found
        if len(found) != 1:
            problem = "appears twice" if found else "is missing"
            problem += "" if self.has_headings else ", since the file has no headings"
            raise InputError(
                f"{self.path}: the column {name!r}, which {key} names, {problem};"
                f" the columns are: {', '.join(self.columns)}"
            )
        return found[0]

    def batches(self, time: int, columns: Sequence[int], unit: float = 1.0) -> Iterator[Array]:
        """Rows of the time in seconds, and then those columns."""
        split = [time + 1] if self._has_nanoseconds_after(time) else []
        rows = self._rows(time, [*columns, *split], unit)
        while len(batch := np.array(list(itertools.islice(rows, _BATCH_ROWS)))):
            if split:
                batch[:, 0] += 1e-9 * batch[:, -1]
            yield batch[:, : 1 + len(columns)]

    def numbers(self, columns: Sequence[int]) -> Iterator[list[float]]:
        """Those columns of a table with no times. A row with no number is skipped."""
        lines = itertools.islice(self._lines(), self._header_line, None)
        for line, row in self._split(lines, self._delimiter):
            if any(map(is_number, row)):
                row += [""] * (len(self.columns) - len(row))
                yield [self._value(row[at], line + self._header_line, at) for at in columns]

    def _has_nanoseconds_after(self, time: int) -> bool:
        """As ROS writes a stamp: whole seconds that repeat, and a count within each."""
        pairs = [[cell.strip() for cell in row[time : time + 2]] for row in self._body[:-1]]
        if len(pairs) < 3 or not all(len(p) == 2 and all(map(str.isdecimal, p)) for p in pairs):
            return False
        seconds, parts = np.array(pairs, dtype=float).T
        rises = np.diff(seconds + 1e-9 * parts) > 0
        return bool(
            1e6 < parts.max() < 1e9 and (np.diff(seconds) == 0).any() and rises.mean() > 0.9
        )

    def _rows(self, time: int, columns: Sequence[int], unit: float) -> Iterator[list[float]]:
        lines = itertools.islice(self._lines(), self._header_line, None)
        width, needed = len(self.columns), max([time, *columns]) + 1
        last_length = width
        for line, row in self._split(lines, self._delimiter):
            line += self._header_line
            if not "".join(row).strip():
                continue
            if (seconds := self._cells.time(row[time] if time < len(row) else "", unit)) is None:
                self.skipped["rows with no time"] += 1
                continue
            if any(row[width:]):
                raise InputError(
                    f"{self.path}: line {line} has {len(row)} values for {width} columns"
                )
            if self._is_unfinished and len(row) < min(width, last_length):
                self.skipped["cut off at the end of the file"] += 1
                continue
            last_length = len(row)
            row += [""] * (needed - len(row))
            yield [seconds, *(self._value(row[column], line, column) for column in columns)]

    def _value(self, cell: str, line: int, column: int) -> float:
        if (value := self._cells.number(cell)) is not None:
            return value
        if cell.strip().casefold() in _BLANKS:
            return math.nan
        raise InputError(
            f"{self.path}: line {line}: {cell[:40]!r} in the column {self.columns[column]!r} is"
            f" not a number with a decimal {self._cells.decimal}; mend it, or set log.decimal"
        )

    def _lines(self) -> Iterator[str]:
        if not self.path.is_file():
            raise InputError(f"no CSV file at {self.path}")
        with self.path.open("rb") as stream:
            wide = stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        with self.path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace") as text:
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{self.path} has a line that is over the limit of 1 MiB")
                self._is_unfinished = not line.endswith("\n")
                yield line

    def _split(
        self, lines: Iterator[str] | list[str], mark: str
    ) -> Iterator[tuple[int, list[str]]]:
        tidy = (line.strip().replace("\t", " ") for line in lines) if mark == " " else lines
        reader = csv.reader(tidy, delimiter=mark, skipinitialspace=True)
        try:
            for row in reader:
                yield reader.line_num, row
        except csv.Error as error:
            raise InputError(f"{self.path} is not CSV text: {one_line(error)}") from None
