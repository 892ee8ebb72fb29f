"""Tables as spreadsheets save them: any separator, title rows, blank rows and decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable
from itertools import chain, islice
from typing import NamedTuple

from textrbl_ds.boxes.fields import field_name
from textrbl_ds.formats.parsing.document import Document

MAX_TITLE_ROWS = 30
MAX_TOTAL_ROWS = 3
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_FIGURE = re.compile(r"\s*[-+]?[0-9][0-9.,\s]*")
TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|summe|gesamt|average|mean|count|合计|总计|合計):?")


class Header(NamedTuple):
    """A table's row of headings."""

    separator: str
    row: int  # from 0
    cells: list[str]


def _rows(document: Document, separator: str) -> Iterable[list[str]]:
    # StringIO would copy the whole text for each separator that is tried. `text` raises for what is not UTF-8.
    text = io.TextIOWrapper(io.BytesIO(document.data if document.text else b""), encoding="utf-8-sig", newline="")
    return csv.reader(text, delimiter=separator, skipinitialspace=True)


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _sums_up(row: list[str], above: list[list[str]]) -> bool:
    """Whether it is a spreadsheet's totals: a word, and under the numbers their sums, means or nothing."""
    words = [(at, cell.strip()) for at, cell in enumerate(row) if cell.strip() and not _FIGURE.fullmatch(cell)]
    if len(words) != 1 or not above:
        return False
    (place, word), figures = words[0], {at: cell for at, cell in enumerate(row) if _FIGURE.fullmatch(cell)}
    is_called_so = bool(TOTAL.fullmatch(word))
    if is_called_so and len(figures) < 4:  # too few for a box
        return True
    if not is_called_so and (len(above) < 2 or len(figures) < 4 or any(word in other[place:][:1] for other in above)):
        return False
    for at, cell in figures.items():
        column = [value for other in above if at < len(other) and (value := _number(other[at])) is not None]
        wanted = [sum(column), *([sum(column) / max(len(column), 1), len(column)] if is_called_so else [])]
        readings = [_number(cell), _number(re.sub(r"[,\s]", "", cell)), _number(re.sub(r"[.\s]", "", cell))]
        slack = 0.5 if is_called_so else 1e-6
        if not any(abs(read - total) <= slack for read in readings if read is not None for total in wanted):
            return False
    return True


def find_header(document: Document, is_header: Callable[[set[str]], bool]) -> Header | None:
    """The first row that `is_header` accepts, under the separator that gives it the most cells."""
    found = [
        Header(separator, number, row)
        for separator in ",;\t|"
        for number, row in enumerate(islice(_rows(document, separator), MAX_TITLE_ROWS))
        # A line of numbers whose transcript is "frame" is no header.
        if is_header(set(map(field_name, row))) and sum(_number(cell) is not None for cell in row) < 4
    ]
    return min(found, key=lambda header: (header.row, -len(header.cells), header.separator), default=None)


def has_header(document: Document, is_header: Callable[[set[str]], bool]) -> bool:
    """Whether `is_header` accepts one of the first rows."""
    try:
        return find_header(document, is_header) is not None
    except csv.Error:
        return False


def read_table(
    document: Document,
    is_header: Callable[[set[str]], bool],
    decimal: Collection[str],
    whole: Collection[str],
    notes: list[str] | None = None,
) -> dict[str, list[str]] | None:
    """The columns under the first row that `is_header` accepts, by `field_name`; None if there is no such row.

    Args:
        document: The file.
        is_header: Is given a row's cells as field names.
        decimal: The columns of numbers, which may have decimal commas.
        whole: The columns of whole numbers.
        notes: If given, rows of totals at the end are left out, and a note here says so.
    """
    try:
        if (header := find_header(document, is_header)) is None:
            return None
        separator, skip, _ = header
        headings, *rows = islice(_rows(document, separator), skip, None)
    except csv.Error as error:
        raise document.error(f"this is not valid CSV ({error}). Is a quotation mark left open?") from None
    names = [field_name(heading) for heading in headings]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise document.error(f"there are two columns named {twice[0]}. Remove one.")
    rows = [row for row in rows if row and (row[0].strip() or "".join(row).strip()) and row != headings]
    if notes is not None:
        for first in range(max(len(rows) - MAX_TOTAL_ROWS, 1), len(rows)):
            if all(_sums_up(row, rows[:first]) for row in rows[first:]):
                notes.append(f"{document.name}: passed over the totals after record {first}.")
                del rows[first:]
                break
    if max(map(len, rows), default=0) > len(names):
        for number, row in enumerate(rows, 1):
            if "".join(row[len(names) :]).strip():
                problem = f"it has more cells than the header. Put quotes around a cell that holds {separator!r}."
                raise document.error(problem, f"record {number}")
    if set(map(len, rows)) - {len(names)}:
        rows = [(row + [""] * len(names))[: len(names)] for row in rows]
    cells = list(chain.from_iterable(rows))
    columns = {name: cells[at :: len(names)] for at, name in enumerate(names) if name}
    for name in columns.keys() & whole:
        if grouped := next(filter(_GROUPED.fullmatch, set(columns[name])), None):
            problem = f"{name} is {grouped!r}, which may be thousands or a fraction. Write it with digits alone."
            raise document.error(problem, f"record {columns[name].index(grouped) + 1}")
    # Between commas, a number with a comma in it has to be quoted.
    may_have_commas = separator != "," or re.search(r'"[-+0-9. ]*,[0-9]', document.text)
    for name in columns.keys() & {*decimal, *whole} if may_have_commas else ():
        if "," in "".join(columns[name]):
            columns[name] = _with_points(document, name, columns[name], separator)
    return columns


def _with_points(document: Document, name: str, cells: list[str], separator: str) -> list[str]:
    commas = [cell.strip() for cell in cells if "," in cell]
    if all(map(_GROUPED.fullmatch, commas)) and (separator != ";" or "." in "".join(cells)):
        problem = f"{name} is {commas[0]!r}, which may be thousands or a fraction. Use a decimal point and no grouping."
        raise document.error(problem, f"record {[cell.strip() for cell in cells].index(commas[0]) + 1}")
    return [cell.replace(",", ".") for cell in cells]
