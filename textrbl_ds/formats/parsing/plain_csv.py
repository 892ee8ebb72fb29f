"""Large tables as programs write them, read by Arrow. What a person may have touched is left to `spreadsheet`."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from textrbl_ds._util import arrow
from textrbl_ds.boxes.fields import COORDINATES, field_name
from textrbl_ds.boxes.validation import Coded
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.spreadsheet import MAX_TOTAL_ROWS, TOTAL, Header
from textrbl_ds.formats.parsing.thousands import grouped_thousands

_THREE_DECIMALS = re.compile(rb"\.[0-9]{3}")


def _column(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        return Coded(array.dictionary.to_pylist(), arrow.to_numpy(array.indices, -1))
    return arrow.to_numpy(array, np.nan)


def _may_end_in_totals(columns: dict[str, Any]) -> bool:
    """Whether one of the last rows is called so, or holds the sum of a coordinate."""
    for name, column in columns.items():
        for row in range(len(column) - MAX_TOTAL_ROWS, len(column)):
            if isinstance(column, Coded):
                if TOTAL.fullmatch(column[row].strip()):
                    return True
            elif name in COORDINATES and np.isclose(column[row], np.nansum(column[:row])):
                return True
    return False


def _needs_a_closer_look(document: Document, columns: dict[str, Any]) -> bool:
    """Whether it has padded cells, blank rows, totals or perhaps grouped thousands."""
    words = (word for column in columns.values() if isinstance(column, Coded) for word in column.words)
    places = [columns[name] for name in ("frame", "image_id") if name in columns]
    coordinates = [column for name, column in columns.items() if name in COORDINATES]
    if not coordinates or len(places[0]) <= MAX_TOTAL_ROWS or np.isnan(places).all(0).any():
        return True
    if any(word.startswith(" ") for word in words) or _may_end_in_totals(columns):
        return True
    table = np.column_stack(coordinates)

    def spelling(row: int, column: int) -> str:
        """Of the cell's possible spellings, the one that is most likely to be thousands."""
        return f"{table[row, column]:.3f}" if table[row, column] < 10 else f"{table[row, column]:.12g}"

    return bool(grouped_thousands(table, spelling) and _THREE_DECIMALS.search(document.data))


def read_columns(
    document: Document, header: Header, decimal: Collection[str], whole: Collection[str]
) -> dict[str, Any] | None:
    """The columns by `field_name`: arrays for those that are `decimal` or `whole`, and `Coded` for the others.

    None unless `spreadsheet.read_table` would find the same values, and pass nothing over.
    """
    names = list(map(field_name, header.cells))
    if header.row or len(set(names)) < len(names):
        return None
    types = dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))
    types |= dict.fromkeys(decimal, pa.float64()) | dict.fromkeys(whole, pa.int64())
    try:
        table = csv.read_csv(
            pa.BufferReader(document.data),
            csv.ReadOptions(use_threads=False, column_names=names, skip_rows_after_names=1),
            csv.ParseOptions(delimiter=header.separator, newlines_in_values=True),
            csv.ConvertOptions(column_types=types, null_values=[""]),
        )
        columns = {name: _column(column.combine_chunks()) for name, column in zip(names, table.columns)}
    except pa.ArrowException:
        return None
    return None if _needs_a_closer_look(document, columns) else columns
