"""SCUT-CTW1500 as it is downloaded: the first release's lines of a box and offsets, and the second's XML.

The second release's test files are `polygons`.
"""

from collections.abc import Sequence

import numpy as np

from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.icdar_image import described
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.names import place_of, stem_of
from textrbl_ds.formats.parsing.resemblance import after_a_box

LINE = "left,top,right,bottom and 14 points from the top left, or 14 points and ####text"
_POINTS = 14


def fits(lines: Lines) -> Flags:
    """Either release's lines."""
    return np.isin(lines.numbers.counts, (2 * _POINTS, 4 + 2 * _POINTS))


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    numbers = lines.numbers
    table = numbers.table(4 + 2 * _POINTS)
    offsets, absolute = after_a_box(numbers)
    moved = table[:, 4:] + np.tile(table[:, :2], _POINTS) * (offsets.sum() >= absolute.sum())
    points = np.where(numbers.counts[:, None] > 2 * _POINTS, moved, table[:, : 2 * _POINTS])
    columns = shapes.outlines(points.ravel(), np.full(len(points), _POINTS))
    return lines.image_labels(columns | described(lines, numbers.rests))


def claims(document: Document) -> bool:
    """CVAT's root is the same word in lower case."""
    return document.root == "Annotations"


def read(documents: Sequence[Document]) -> Labels:
    """The points that mark single characters are not kept."""
    found = Gathered(documents)
    for document in found.documents():
        for image in document.xml.findall("image"):
            found.picture(place_of(stem_of(image.attrib["file"])))
            for box in image.findall("box"):
                found.add(box.findtext("segs", "").split(","), box.findtext("label"))
    return found.labels()
