"""Other tools' shapes and transcripts as columns of records, for any number of them at once."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Ints, ranges
from textrbl_ds.boxes.fields import MAX_COORDINATE, TRUTHS
from textrbl_ds.formats.parsing.enclosing import tightest_quads

DONT_CARE = ("###", "##DONT#CARE##")
NUMBER = "{:.10g}"  # how a coordinate is written
TEXT_NAMES = ("text", "transcription", "transcript")


def flattened(polygons: Sequence[Any]) -> tuple[Floats, Ints]:
    """All the coordinates end to end, and each polygon's count of points. A polygon is pairs, or x, y, x, y ..."""
    if not set(map(type, polygons)) <= {list, tuple}:
        raise ValueError("a shape's points are not a list")
    items = list(chain.from_iterable(polygons))
    counts = np.fromiter(map(len, polygons), np.int64, len(polygons))
    if items and isinstance(items[0], list | tuple):
        if not set(map(type, items)) <= {list, tuple} or set(map(len, items)) != {2}:
            raise ValueError("a point is not an x and a y")
        return np.fromiter(chain.from_iterable(items), np.float64, 2 * len(items)), counts
    if (counts % 2).any():
        raise ValueError("a shape has an odd number of coordinates")
    return np.fromiter(items, np.float64, len(items)), counts // 2


def outlines(coordinates: Floats, counts: Ints) -> dict[str, Floats]:
    """The `bbox` and `quad` columns of polygons, as `flattened` gives them.

    Two points are a box's corners, four are a quad, and any other number give their tightest quad. An upright box has
    no quad.
    """
    bbox, quad = np.full((len(counts), 4), np.nan), np.full((len(counts), 8), np.nan)
    if not len(coordinates):
        return {"bbox": bbox, "quad": quad}
    starts, points, drawn = np.cumsum(counts) - counts, coordinates.reshape(-1, 2), counts > 0
    if (counts == counts[0]).all():
        bbox = geometry.bounds(coordinates.reshape(len(counts), -1))
    else:
        low, high = (extreme.reduceat(points, starts[drawn]) for extreme in (np.minimum, np.maximum))
        bbox[drawn] = np.hstack([low, high - low])
    if (four := counts == 4).all():
        quad = coordinates.reshape(-1, 8).copy()
    else:
        quad[four] = coordinates[2 * starts[four, None] + np.arange(8)]
        if (others := (counts > 2) & ~four & (abs(bbox) <= MAX_COORDINATE).all(1)).any():
            quad[others] = tightest_quads(points[ranges(starts[others], counts[others])].ravel(), counts[others])
    x1, y1, x2, y2, x3, y3, x4, y4 = quad.T
    quad[(x1 == x4) & (x2 == x3) & (y1 == y2) & (y3 == y4) & (x1 <= x2) & (y1 <= y4)] = np.nan
    return {"bbox": bbox.round(6), "quad": quad}


def turned(columns: Mapping[str, Floats], degrees: Floats, about_corner: bool = False) -> dict[str, Floats]:
    """`bbox` and `quad` with each box turned clockwise about its centre, or about its top left corner."""
    bbox, rows = columns["bbox"].copy(), np.flatnonzero(degrees % 360)
    quad = columns["quad"].copy() if "quad" in columns else np.full((len(bbox), 8), np.nan)
    corners = np.ascontiguousarray(geometry.quads_of(bbox[rows])).view(np.complex128)
    pivot = corners[:, :1] if about_corner else (corners[:, :1] + corners[:, 2:3]) / 2
    corners = (corners - pivot) * np.exp(1j * np.radians(degrees[rows, None])) + pivot
    quad[rows] = corners.view(np.float64).round(4)
    bbox[rows] = geometry.bounds(quad[rows]).round(6)
    return {"bbox": bbox, "quad": quad}


def whole_clockwise(quads: Floats) -> Ints:
    """Quads as the Robust Reading scripts demand them. Each keeps its first corner."""
    whole = geometry.untangled(np.rint(quads))
    backwards = geometry.signed_area(whole) < 0
    return np.where(backwards[:, None], whole[:, [0, 1, 6, 7, 4, 5, 2, 3]], whole).astype(np.int64)


def flags(values: Sequence[Any]) -> Flags:
    """Of true and false as a file spells them: "0" is false, and so is None."""
    meanings = {value: bool(value) and TRUTHS.get(str(value).strip().lower()) for value in set(values)}
    if odd := [value for value, meaning in meanings.items() if meaning is None]:
        raise ValueError(f"{odd[0]!r} is neither true nor false")
    return np.fromiter(map(meanings.__getitem__, values), bool, len(values))


def transcripts(texts: Sequence[Any], ignored: Any, marks: Collection[str] = DONT_CARE) -> dict[str, Array]:
    """The `text` and `ignore` columns of transcripts, some of which are don't-care `marks` or `ignored` besides."""
    text = np.fromiter(texts, object, len(texts))
    marked = np.logical_or.reduce([np.zeros(len(text), dtype=bool), *(text == mark for mark in marks)])
    text[marked | (text == "")] = None
    ignore = marked | np.asarray(ignored, dtype=bool)
    return ({"text": text} if any(texts) or 0 in texts else {}) | ({"ignore": ignore} if ignore.any() else {})


def text_in(attributes: Mapping[str, Any]) -> Any:
    """The transcript among a shape's attributes, under any of its usual names."""
    if "text" in attributes:
        return attributes["text"]
    return next((value for name, value in attributes.items() if str(name).lower() in TEXT_NAMES), None)


def passed_over(source: str, kinds: Iterable[str]) -> tuple[str, ...]:
    """The note on shapes that give no box, if there are any.

    >>> passed_over("a.json", ["point", "circle", "point"])
    ('a.json: passed over 3 shapes that are not boxes or polygons (point: 2, circle: 1).',)
    """
    if not (counts := Counter(kinds)):
        return ()
    listed = ", ".join(f"{kind}: {count:,}" for kind, count in counts.most_common())
    what = "shape that is not a box or polygon" if counts.total() == 1 else "shapes that are not boxes or polygons"
    return (f"{source}: passed over {counts.total():,} {what} ({listed}).",)
