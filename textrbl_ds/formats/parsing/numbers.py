"""Lines that begin with numbers, however they are separated and whatever a spreadsheet has done to them."""

import csv
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat, takewhile

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, Ints, distinct, ranges

_NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+"
_LOCAL_NUMBER = re.compile(rf" *(?:[-+]?[0-9]++,[0-9]++|{_NUMBER}) *")  # perhaps with a decimal comma
# Whole numbers come first, since most are, and they match twice as fast.
_PLAIN_LINE = re.compile(rf"((?:[0-9]++,| *+{_NUMBER} *+,)*+)(?:(.*),)?\n")
_OPENING = re.compile(rf'[\s"]*+{_NUMBER}[\s",;]++[-+.0-9]')
_CELL_SEPARATOR = re.compile(rf' *(?:"[^"]*"(?=,| ")|"?{_LOCAL_NUMBER.pattern}"?(?=[;\t]))')
_SPACED = re.compile(rf"\s*+((?:(?:[-+]?[0-9]++,[0-9]++|{_NUMBER})(?:\s++|$)){{4,}}+)(.*)")
_MIXED = re.compile(rf"\s*+((?:{_NUMBER}(?:\s*+[,;]\s*+|\s++|$))++)(.*)")
_FEWEST = 4  # numbers on a line of any format
_LINES_LOOKED_AT = 50


@dataclass(frozen=True)
class Numbers:
    """The run of numbers that each line begins with, and the rest. A transcript may begin with numbers too."""

    values: Floats  # of all lines, end to end
    counts: Ints
    rests: list[str]
    lines: list[str]  # with `separator` between their cells
    separator: str | None = ","  # None for any white space

    @cached_property
    def starts(self) -> Ints:
        """Each line's first place in `values`."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def has_rest(self) -> Flags:
        """The lines that hold more than numbers."""
        if not any(self.rests):
            return np.zeros(len(self.rests), dtype=bool)
        return np.fromiter(map(bool, self.rests), bool, len(self.rests))

    @cached_property
    def _common_count(self) -> int:
        return int(self.counts[0]) if len(self.counts) and (self.counts == self.counts[0]).all() else 0

    def table(self, width: int, rows: Ints | slice = slice(None)) -> Floats:
        """The first `width` numbers of these lines; NaN where a line has fewer."""
        if self._common_count >= width:
            return self.values.reshape(-1, self._common_count)[rows, :width]
        counts, columns = self.counts[rows, None], np.arange(width)
        if not len(self.values):
            return np.full((len(counts), width), np.nan)
        return np.where(columns < counts, self.values.take(self.starts[rows, None] + columns, mode="clip"), np.nan)

    def between(self, start: int, stops: Ints) -> Floats:
        """Each line's numbers from `start` up to its own stop, end to end."""
        return self.values[ranges(self.starts + start, stops - start)]

    def cell(self, row: int, column: int) -> str:
        """One number as it is spelled."""
        return self.lines[row].split(self.separator, column + 1)[column].strip()

    def after(self, counts: Ints | int) -> list[str]:
        """Each line as it is spelled after so many numbers."""
        rests, taken = list(self.rests), np.broadcast_to(counts, self.counts.shape)
        longer = np.flatnonzero(self.counts > taken)
        for row, count in zip(longer.tolist(), taken[longer].tolist()):
            rests[row] = self.lines[row].split(self.separator, count)[count]
        return rests


def _only_numbers(lines: list[str]) -> Numbers | None:
    """The quick way, for a table with as many numbers on every line."""
    separator = "," if "," in lines[0] else None
    with suppress(ValueError):
        table = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
        if table.shape[1] >= _FEWEST and len(table) == len(lines) and np.isfinite(table).all():
            return Numbers(table.ravel(), np.full(len(lines), table.shape[1]), [""] * len(lines), lines, separator)
    return None


def _from_cells(cells: list[str]) -> str:
    numbers = list(takewhile(_LOCAL_NUMBER.fullmatch, cells))
    # After a quad of whole numbers, 100,000 is a transcript, though 0,9 is a score.
    if len(numbers) == 9 and "," not in "".join(numbers[:8]) and not numbers[8].startswith("0,"):
        numbers.pop()
    return ",".join([*(number.replace(",", ".") for number in numbers), *cells[len(numbers) :]])


def _with_commas(line: str) -> str:
    """A line that is separated in another way, or whose cells are all quoted."""
    if match := _CELL_SEPARATOR.match(line):
        separator = line[match.end()]
        try:
            return _from_cells(next(csv.reader([line], delimiter=separator, strict=True)))
        except csv.Error:
            return _from_cells(line.split(separator))
    if match := _SPACED.match(line):
        return ",".join([*match[1].replace(",", ".").split(), match[2]])
    if match := _MIXED.match(line):
        return ",".join([*match[1].replace(",", " ").replace(";", " ").split(), match[2]])
    return line


def _unpadded(lines: list[str]) -> list[str]:
    """One file's lines without the empty cells by which a spreadsheet makes them equally long.

    A transcript may end in a comma too, so the other lines decide.
    """
    bare = [line.rstrip(", ") for line in lines]
    widths = {re.sub(r'"[^"]*"', "", line).count(",") for line in lines}
    if len(lines) > 1 and len(widths) == 1:
        return bare
    if len(lines) > 1 and all(line.endswith(",") for line in lines):
        return [line[:-1] for line in lines]
    return [short if short.endswith("###") else line for short, line in zip(bare, lines)]


def _split(lines: list[str]) -> tuple[list[str], Ints, list[str]]:
    heads, rests = zip(*_PLAIN_LINE.findall(",\n".join(lines) + ",\n"))
    return list(heads), np.fromiter(map(str.count, heads, repeat(",")), np.int64, len(heads)), list(rests)


def numbers_of(lines: list[str], file: Ints) -> Numbers:
    """Of lines that are not blank. `file` numbers each line's file, in ascending order."""
    if not any(map(_OPENING.match, lines[:_LINES_LOOKED_AT])):
        return Numbers(np.empty(0), np.zeros(len(lines), dtype=np.int64), lines, lines)
    if quick := _only_numbers(lines):
        return quick
    heads, counts, rests = _split(lines)
    lines = list(lines)

    def rewrite(rows: list[int], mended: list[str]) -> None:
        if rows:
            new_heads, counts[rows], new_rests = _split(mended)
            for row, *parts in zip(rows, mended, new_heads, new_rests):
                lines[row], heads[row], rests[row] = parts

    # Seven numbers may be a quad with a space or a tab before its transcript.
    odd = np.flatnonzero((counts < _FEWEST) | (counts == 7)).tolist()
    rewrite(odd, [_with_commas(lines[row]) for row in odd])
    padded = np.fromiter(map(str.endswith, rests, repeat(",")), bool, len(rests))
    for number in distinct(file[padded]).tolist():
        start, stop = np.searchsorted(file, [number, number + 1]).tolist()
        rewrite(list(range(start, stop)), _unpadded(lines[start:stop]))
    joined = "".join(heads)[:-1]
    values = np.loadtxt([joined], delimiter=",", ndmin=1) if joined else np.empty(0)
    return Numbers(values, counts, rests, lines)
