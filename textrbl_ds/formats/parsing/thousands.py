"""A number such as 1.282, which a spreadsheet in many countries writes for 1282."""

import re
from collections.abc import Callable

import numpy as np

from textrbl_ds._util.arrays import Floats

_GROUPED = re.compile(r"[1-9][.,][0-9]{3}")
_PRINTED_FLOAT = re.compile(r"[.,](?:[0-9]{3}|0\s*$)")  # as programs print them, and those group nothing
_ENOUGH = 10  # rows, from which a column shows by itself how its numbers are written
_LOOKED_AT = 200  # cells of each kind, in a column


def grouped_thousands(table: Floats, spelling: Callable[[int, int], str]) -> tuple[int, int] | None:
    """The row and column of a coordinate that may be thousands, if there is one.

    It has three decimals where the other numbers have fewer, and none of them is written as a thousand or more.

    Args:
        table: `[row, column]`, with NaN for what is missing.
        spelling: Gives the cell at a row and column as the file has it.

    >>> cells = [["1.282", "40.5"], ["977", "41.25"]]
    >>> grouped_thousands(np.array(cells, float), lambda row, column: cells[row][column])
    (0, 0)
    """
    small = (table >= 1) & (table < 10)
    suspects = small & (table != np.floor(table))
    columns = range(table.shape[1])

    def has_printed_floats(column: int) -> bool:
        others = np.flatnonzero(~small[:, column] & ~np.isnan(table[:, column]))
        fractions = others[table[others, column] % 1 > 0]
        rows = [*fractions[:_LOOKED_AT].tolist(), *others[:_LOOKED_AT].tolist()]
        return any(_PRINTED_FLOAT.search(spelling(row, column)) for row in rows)

    for column in np.flatnonzero(suspects.any(0)).tolist():
        peers = [column] if np.count_nonzero(~small[:, column]) >= _ENOUGH else list(columns)
        if (table[:, peers] >= 1000).any() or any(map(has_printed_floats, peers)):
            continue
        for row in np.flatnonzero(suspects[:, column])[:_LOOKED_AT].tolist():
            if _GROUPED.fullmatch(spelling(row, column).strip()):
                return row, column
    return None
