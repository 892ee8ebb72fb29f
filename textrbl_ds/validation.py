"""From columns as files spell them to a valid `Boxes`. Every reader ends here."""

import re
import reprlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from itertools import chain
from operator import itemgetter
from typing import Any, NoReturn
from unicodedata import normalize

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.arrays import Array, Flags, Floats, Ints, scramble
from textrbl_ds.boxes import BLANKS, NO_ID, Boxes, is_blank
from textrbl_ds.errors import InputError

MAX_FRAME = 100_000_000
MAX_COORDINATE = 10_000_000
MAX_WHOLE = 2**53

FIELDS = ("video_id", "config", *(name for name in BLANKS if name not in ("video", "record")))
# Sets of columns that together spell a box or a quad.
QUAD_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
BOX_COLUMNS = (("x", "y", "width", "height"), ("x", "y", "w", "h"), ("left", "top", "width", "height"))
CORNER_COLUMNS = (("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"), ("left", "top", "right", "bottom"))
COORDINATES = frozenset(chain(QUAD_COLUMNS, *BOX_COLUMNS, *CORNER_COLUMNS))
_SPELLINGS = {name.replace("_", ""): name for name in (*FIELDS, *COORDINATES)} | {"trackid": "instance_id"}
_TRUTHS = {"true": True, "yes": True, "y": True, "1": True, "1.0": True}
_TRUTHS |= {"false": False, "no": False, "n": False, "0": False, "0.0": False}
_NOT_A_NUMBER = (TypeError, ValueError, OverflowError)


@dataclass(frozen=True)
class Coded:
    """A column of few distinct words: each row's index into `words`."""

    words: list[Any]
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.words[self.codes[row]]


@lru_cache(256)
def field_name(name: Hashable) -> str:
    """The record field that a heading such as `Video ID` means; other headings come back in lower case."""
    plain = re.sub(r"[\s_-]", "", str(name)).lower()
    return _SPELLINGS.get(plain, plain)


def columns_of(records: Sequence[Any], source: str) -> dict[str, list[Any]]:
    """One list a key, with None where a record lacks it."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, records))):
        row = next(row for row, record in enumerate(records) if not isinstance(record, Mapping))
        raise InputError(
            f"{source}, record {row + 1}: {reprlib.repr(records[row])} is not a record."
            ' Write each as {"video_id": ..., "frame": ..., "bbox": [x, y, width, height]}.'
        )
    columns: dict[str, list[Any]] = {}
    for key in sorted(set().union(*records), key=str):
        if (name := field_name(key)) in FIELDS or name in COORDINATES:
            try:
                values = list(map(itemgetter(key), records))
            except KeyError:
                values = [record.get(key) for record in records]
            known = columns.get(name)
            columns[name] = values if known is None else [b if a is None else a for a, b in zip(known, values)]
    return columns or ({"frame": [None] * len(records)} if records else {})


def _is_missing(value: object) -> bool:
    return (
        value is None or (isinstance(value, str) and not value.strip()) or (isinstance(value, float) and value != value)
    )


def name_of(value: object) -> str:
    """A video's name from a cell: 7 and 7.0 are "7", and accents are composed as most file systems leave them."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return normalize("NFC", str(value).strip())


class _Reader:
    """Turns one column at a time into an array: whole where it is clean, cell by cell where it is not."""

    def __init__(self, columns: Mapping[str, Any], source: str) -> None:
        self.columns = {field_name(name): values for name, values in columns.items()}
        self.source = source
        self.id_names: dict[int, str] = {}
        try:
            lengths = {len(values) for values in self.columns.values()}
        except TypeError:
            raise InputError(f"{source}: give one list or array a field, each with one value a box.") from None
        if len(lengths) > 1:
            raise InputError(f"{source}: the columns have different lengths ({sorted(lengths)}).")
        self.length = max(lengths, default=0)

    def fail(self, name: str, row: int, wanted: str) -> NoReturn:
        value = self.columns[name][row]
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        raise InputError(f"{self.source}, record {row + 1}: {name} is {reprlib.repr(value)}; it must be {wanted}.")

    def cells(self, name: str, read: Callable[[Any], Any], blank: object, wanted: str) -> list[Any]:
        values = self.columns[name]
        read_cells = []
        for row, value in enumerate(values.tolist() if isinstance(values, np.ndarray) else values):
            try:
                read_cells.append(blank if _is_missing(value) else read(value))
            except (*_NOT_A_NUMBER, KeyError):
                self.fail(name, row, wanted)
        return read_cells

    def numbers(self, name: str, read: Callable[[Any], float] = float) -> Floats:
        with suppress(*_NOT_A_NUMBER):
            if (whole := np.asarray(self.columns[name], dtype=np.float64)).ndim == 1:
                return whole
        return np.array(self.cells(name, read, np.nan, "a number"), dtype=np.float64)

    def scores(self, name: str) -> Floats:
        values = self.numbers(name)
        given = self.columns[name]
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if np.isinf(values[row]) or (isinstance(given, list) and isinstance(given[row], float) and name == "score"):
                self.fail(name, row, "a finite number, or left out")
        return values

    def whole_numbers(self, name: str, low: int, high: int, read: Callable[[Any], float] = float) -> Ints:
        given = self.columns[name]
        whole = isinstance(given, np.ndarray) and given.dtype.kind in "iu" and given.ndim == 1
        if whole and low <= given.min() and given.max() <= high:
            return np.asarray(given, dtype=np.int64)
        values = self.numbers(name, read)
        missing = np.isnan(values)
        wrong = ~missing & ((values != np.floor(values)) | (values < low) | (values > high))
        if wrong.any():
            self.fail(name, int(wrong.argmax()), f"a whole number from {low:,} to {high:,}")
        return np.where(missing, -1, values).astype(np.int64)

    def id_number(self, value: object) -> float:
        """An ID that is a word gets a number from its spelling alone, so that it is the same in every file."""
        if not isinstance(value, str):
            return float(value)  # type: ignore[arg-type]
        with suppress(ValueError):
            return float(value)
        number = 2**48 + int.from_bytes(sha256(value.strip().encode()).digest()[:6])
        self.id_names[number] = value.strip()
        return number

    def vectors(self, name: str, width: int, wanted: str) -> Floats:
        values = self.columns[name]
        with suppress(*_NOT_A_NUMBER):
            if isinstance(values, np.ndarray):
                return values.astype(np.float64, copy=False).reshape(self.length, width)
            if type(None) in (kinds := set(map(type, values))):
                blank = BLANKS[name].tolist()
                values = [blank if value is None else value for value in values]
            if kinds <= {list, tuple, type(None)} and set(map(len, values)) == {width}:
                return np.fromiter(chain.from_iterable(values), np.float64, self.length * width).reshape(-1, width)

        def read(value: Any) -> Floats:
            parts = re.split(r"[\s,;]+", re.sub(r"[][()]", " ", value).strip()) if isinstance(value, str) else value
            return np.asarray(parts, dtype=np.float64).reshape(width) if len(parts) else BLANKS[name]

        return np.array(self.cells(name, read, BLANKS[name], wanted)).reshape(-1, width)

    def spelled_out(self, spellings: Sequence[Sequence[str]]) -> Floats | None:
        for names in spellings:
            if all(name in self.columns for name in names):
                return np.stack([self.numbers(name) for name in names], axis=1)
        return None

    def shapes(self) -> dict[str, Array]:
        quad = self.vectors("quad", 8, "8 numbers") if "quad" in self.columns else self.spelled_out([QUAD_COLUMNS])
        if "bbox" in self.columns:
            bbox: Floats | None = self.vectors("bbox", 4, "4 numbers: x, y, width, height")
        elif (bbox := self.spelled_out(BOX_COLUMNS)) is None and "x3" not in self.columns:
            corners = self.spelled_out(CORNER_COLUMNS)
            bbox = None if corners is None else geometry.from_corners(corners)
        if quad is None or np.isnan(quad).all():
            return {} if bbox is None else {"bbox": bbox}
        with np.errstate(all="ignore"):
            if bbox is None:
                bbox = geometry.bounds(quad)
            elif np.isnan(bbox).any():
                bbox = np.where(np.isnan(bbox).all(1, keepdims=True), geometry.bounds(quad), bbox)
            return {"bbox": bbox, "quad": geometry.untangled(quad)}

    def flags(self, name: str) -> Flags:
        values, default = self.columns[name], bool(BLANKS[name])
        if isinstance(values, np.ndarray) and values.dtype == bool:
            return values
        if set(map(type, values)) <= {bool, type(None)}:
            return np.array([default if value is None else value for value in values], dtype=bool)
        return np.array(self.cells(name, lambda cell: _TRUTHS[str(cell).strip().lower()], default, "true or false"))

    def texts(self, name: str) -> Array:
        values = self.columns[name]
        if isinstance(values, Coded):
            return np.array(values.words, dtype=object).take(values.codes)
        if not set(map(type, values)) <= {str, type(None)}:
            values = self.cells(name, _scalar_text, None, "text")
        return np.array(values, dtype=object)

    def videos(self, implied: str | None) -> tuple[list[str], Ints]:
        """The names, and each row's index among them. The name is empty where nothing gives one."""
        if "video_id" not in self.columns:
            return [name_of(implied or "")], np.zeros(self.length, dtype=np.int64)
        column = self.columns["video_id"]
        values = column.words if isinstance(column, Coded) else column
        try:
            spellings = dict.fromkeys(values)
        except TypeError:
            spellings = dict.fromkeys(values := self.cells("video_id", _scalar_text, None, "text"))
        names: dict[str, int] = {}
        for value in spellings:
            spellings[value] = names.setdefault(name_of((implied or "") if _is_missing(value) else value), len(names))
        numbers = np.fromiter(map(spellings.__getitem__, values), np.int64, len(values))
        return list(names), numbers.take(column.codes) if isinstance(column, Coded) else numbers


def _scalar_text(value: object) -> str:
    if isinstance(value, list | dict | bytes):
        raise TypeError
    return str(value)


def validated(columns: Mapping[str, Any], source: str, video_id: str | None) -> Boxes:
    reader = _Reader(columns, source)
    if not reader.length:
        return replace(Boxes.empty(), source=source)
    readers: dict[str, Callable[[str], Array]] = {
        "frame": lambda name: reader.whole_numbers(name, 0, MAX_FRAME),
        "image_id": lambda name: reader.whole_numbers(name, 0, MAX_WHOLE),
        "instance_id": lambda name: reader.whole_numbers(name, -MAX_WHOLE, MAX_WHOLE - 1, reader.id_number),
        "text": reader.texts,
        "score": reader.scores,
        "confidence": reader.scores,
        "ignore": reader.flags,
        "keyframe": reader.flags,
        "outside": reader.flags,
    }
    arrays = {name: read(name) for name, read in readers.items() if name in reader.columns} | reader.shapes()
    videos, video = reader.videos(video_id)
    frame = arrays.pop("frame", np.full(reader.length, -1))
    if "image_id" in arrays and "video_id" not in reader.columns:
        frame = np.where(arrays["image_id"] == NO_ID, frame, -1)
    boxes = replace(Boxes.of(videos, frame, video=video, **arrays), source=source, id_names=reader.id_names)
    _check(boxes)
    return boxes


def _in_range(coordinates: Floats) -> bool:
    return bool(coordinates.min() >= -MAX_COORDINATE and coordinates.max() <= MAX_COORDINATE)


def _check(boxes: Boxes) -> None:
    if boxes.frame.min() < 0 or "" in boxes.videos:
        unplaced = boxes.image_id == NO_ID
        boxes.refuse(
            unplaced & (boxes.frame < 0), "it has no frame. Give video_id and frame, or the dataset's image_id."
        )
        boxes.refuse(unplaced & (boxes.video_numbers({"": 0}) == 0), "it has no video_id. Give the video file's stem.")
    if not _in_range(boxes.bbox):
        boxes.refuse(
            np.isnan(boxes.bbox).all(1) & ~boxes.outside,
            "it has no box, or one of NaN. Give bbox (x, y, width, height) or quad (8 numbers).",
        )
        boxes.refuse(
            ~(abs(boxes.bbox) <= MAX_COORDINATE).all(1) & ~np.isnan(boxes.bbox).all(1),
            f"its box is {{bbox}}; every coordinate must be a number (not NaN) within {MAX_COORDINATE:,} pixels.",
        )
    if not is_blank(boxes.quad) and not _in_range(boxes.quad):
        sound = (abs(boxes.quad) <= MAX_COORDINATE).all(1) | np.isnan(boxes.quad).all(1)
        boxes.refuse(~sound, f"its quad must be 8 numbers (not NaN) within {MAX_COORDINATE:,} pixels.")
    boxes.refuse(
        (boxes.bbox[:, 2] < 0) | (boxes.bbox[:, 3] < 0),
        "bbox {bbox} has a negative size. Give x, y, width, height, from the top left corner.",
    )
    refuse_repeated_ids(boxes)


def refuse_repeated_ids(boxes: Boxes) -> None:
    if is_blank(boxes.instance_id):
        return
    place, ids = boxes.places, boxes.instance_id
    if ((place[1:] > place[:-1]) | ((place[1:] == place[:-1]) & (ids[1:] > ids[:-1]))).all():
        return
    rows = np.flatnonzero(ids != NO_ID)
    place, ids = place[rows], ids[rows]
    hashes = np.sort(scramble(place.astype(np.uint64)) + ids.astype(np.uint64))
    if (hashes[1:] == hashes[:-1]).any():
        order = np.lexsort((ids, place))
        again = (np.diff(place[order]) == 0) & (np.diff(ids[order]) == 0)
        wrong = np.zeros(len(boxes), dtype=bool)
        wrong[rows[order[1:][again]]] = True
        boxes.refuse(wrong, "instance_id {id} is in this frame twice. Give each box of a frame its own ID.")
