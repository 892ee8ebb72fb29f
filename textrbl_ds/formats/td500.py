"""MSRA-TD500's `NAME.gt`: a line is an index, a difficult flag, an upright box, and its turn about its centre."""

import numpy as np

from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.lines import Lines

LINE = "index, difficult (0 or 1), x, y, width, height, angle in radians"


def fits(lines: Lines) -> Flags:
    """An angle beyond a full turn is in degrees."""
    _, difficult, _, _, width, height, angle = lines.numbers.table(7).T
    sound: Flags = np.isin(difficult, (0, 1)) & (width >= 0) & (height >= 0) & (abs(angle) <= 6.3)
    sound &= lines.numbers.counts == 7
    return sound & ~lines.numbers.has_rest


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    table = lines.numbers.table(7)
    columns = shapes.turned({"bbox": table[:, 2:6]}, np.degrees(table[:, 6]))
    return lines.image_labels({**columns, "ignore": table[:, 1] == 1})
