"""Tables as spreadsheets save them: any separator, title rows, blank rows and decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice, zip_longest

from textrbl_ds.boxes.fields import field_name
from textrbl_ds.formats.parsing.document import Document

MAX_TITLE_ROWS = 30
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")


def _rows(document: Document, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(document.text, newline=""), delimiter=separator, skipinitialspace=True)


def _find_header(document: Document, is_header: Callable[[set[str]], bool]) -> tuple[str, int] | None:
    found = [
        (number, -len(row), separator)
        for separator in ",;\t|"
        for number, row in enumerate(islice(_rows(document, separator), MAX_TITLE_ROWS))
        if is_header(set(map(field_name, row)))
    ]
    return (min(found)[2], min(found)[0]) if found else None


def has_header(document: Document, is_header: Callable[[set[str]], bool]) -> bool:
    try:
        return _find_header(document, is_header) is not None
    except csv.Error:
        return False


def read_table(
    document: Document, is_header: Callable[[set[str]], bool], decimal: Collection[str], whole: Collection[str]
) -> dict[str, list[str]] | None:
    """The columns under the first row that `is_header` accepts, by `field_name`; None if there is no such row."""
    try:
        if (header := _find_header(document, is_header)) is None:
            return None
        separator, skip = header
        headings, *rows = islice(_rows(document, separator), skip, None)
    except csv.Error as error:
        raise document.error(f"this is not valid CSV ({error}). Is a quotation mark left open?") from None
    names = [field_name(heading) for heading in headings]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise document.error(f"there are two columns named {twice[0]}. Remove one.")
    rows = [row for row in rows if "".join(row).strip() and row != headings]
    if max(map(len, rows), default=0) > len(names):
        for number, row in enumerate(rows, 1):
            if "".join(row[len(names) :]).strip():
                problem = f"it has more cells than the header. Put quotes around a cell that holds {separator!r}."
                raise document.error(problem, f"record {number}")
    cells = zip_longest(names, *rows, fillvalue="")
    columns = {name: column for name, *column in cells if name}
    for name in columns.keys() & whole:
        if grouped := next(filter(_GROUPED.fullmatch, set(columns[name])), None):
            problem = f"{name} is {grouped!r}, which may be thousands or a fraction. Write it with digits alone."
            raise document.error(problem, f"record {columns[name].index(grouped) + 1}")
    for name in columns.keys() & {*decimal, *whole}:
        if "," in "".join(columns[name]):
            columns[name] = _with_points(document, name, columns[name], separator)
    return columns


def _with_points(document: Document, name: str, cells: list[str], separator: str) -> list[str]:
    commas = [cell.strip() for cell in cells if "," in cell]
    if all(map(_GROUPED.fullmatch, commas)) and (separator != ";" or "." in "".join(cells)):
        problem = f"{name} is {commas[0]!r}, which may be thousands or a fraction. Use a decimal point and no grouping."
        raise document.error(problem, f"record {[cell.strip() for cell in cells].index(commas[0]) + 1}")
    return [cell.replace(",", ".") for cell in cells]
