"""From columns as files spell them to arrays of the right types. Every reader passes through here."""

import re
import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, NoReturn
from unicodedata import is_normalized, normalize

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Ints
from textrbl_ds.boxes.fields import (
    BLANKS,
    BOX_COLUMNS,
    COORDINATES,
    CORNER_COLUMNS,
    FIELDS,
    MAX_FRAME,
    MAX_WHOLE,
    MODEL,
    NO_ID,
    PERSON,
    QUAD_COLUMNS,
    TRUTHS,
    field_name,
    name_of,
    number_of,
)
from textrbl_ds.errors import InputError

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


def numbered(names: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """The distinct names in the order in which they first come, and each row's index among them."""
    distinct = dict.fromkeys(names)
    if len(distinct) == len(names):
        return tuple(names), np.arange(len(names))
    numbers = dict(zip(distinct, range(len(distinct))))
    return tuple(distinct), np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))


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
        if isinstance(cells := self.columns[name], list) and isinstance(cells[0], str):
            for spelled in (cells, (np.nan if cell == "" else cell for cell in cells)):
                with suppress(*_NOT_A_NUMBER):
                    return np.fromiter(map(float, spelled), np.float64, self.length)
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
        """`number_of`, which remembers the words."""
        if isinstance(number := number_of(value), int):
            self.id_names[number] = str(value).strip()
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
        words = values.words if isinstance(values, Coded) else values
        if (kinds := set(map(type, words))) == {str}:
            with suppress(KeyError):
                meanings = {cell: TRUTHS[cell.strip().lower()] if cell.strip() else default for cell in set(words)}
                flags = np.fromiter(map(meanings.__getitem__, words), bool, len(words))
                return flags.take(values.codes) if isinstance(values, Coded) else flags
        if kinds <= {bool, type(None)}:
            return np.array([default if value is None else value for value in values], dtype=bool)
        return np.array(self.cells(name, lambda cell: TRUTHS[str(cell).strip().lower()], default, "true or false"))

    def origins(self) -> Flags:
        """Whether each record's `origin` is `model`."""
        values, meanings = self.columns["origin"], {None: False, "": False, PERSON: False, MODEL: True}
        with suppress(KeyError, TypeError):
            if isinstance(values, Coded):
                return np.array([meanings[word] for word in values.words]).take(values.codes)
            return np.fromiter(map(meanings.__getitem__, values), bool, self.length)
        return np.array(
            self.cells("origin", lambda cell: meanings[str(cell).strip().lower()], False, "person or model")
        )

    def texts(self, name: str) -> Array:
        values = self.columns[name]
        words = values.words if isinstance(values, Coded) else values
        if not set(map(type, words)) <= {str, type(None)}:
            values = words = self.cells(name, _scalar_text, None, "text")
        if not is_normalized("NFC", "\n".join(filter(None, words))):  # accents as a Mac may save them
            words = [word and normalize("NFC", word) for word in words]
        texts = np.array(words, dtype=object)
        return texts.take(values.codes) if isinstance(values, Coded) else texts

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


@dataclass(frozen=True)
class Validated:
    """Typed columns, from which `Boxes.from_columns` makes a table."""

    videos: list[str]
    arrays: dict[str, Array]  # by the column's name in `Boxes`
    id_names: dict[int, str]


def validated(columns: Mapping[str, Any], source: str, video_id: str | None) -> Validated | None:
    """The typed arrays of `columns`, or None if they have no rows. A cell of the wrong type raises `InputError`."""
    reader = _Reader(columns, source)
    if not reader.length:
        return None
    readers: dict[str, Callable[[str], Array]] = {
        "frame": lambda name: reader.whole_numbers(name, 0, MAX_FRAME),
        "image_id": lambda name: reader.whole_numbers(name, 0, MAX_WHOLE, number_of),
        "instance_id": lambda name: reader.whole_numbers(name, -MAX_WHOLE, MAX_WHOLE - 1, reader.id_number),
        "text": reader.texts,
        "score": reader.scores,
        "confidence": reader.scores,
        "ignore": reader.flags,
        "keyframe": reader.flags,
        "outside": reader.flags,
    }
    arrays = {name: read(name) for name, read in readers.items() if name in reader.columns} | reader.shapes()
    if "origin" in reader.columns:
        arrays["model_made"] = reader.origins()
    videos, video = reader.videos(video_id)
    frame = arrays.pop("frame", np.full(reader.length, -1))
    if "image_id" in arrays and "video_id" not in reader.columns:
        frame = np.where(arrays["image_id"] == NO_ID, frame, -1)
    return Validated(videos, {"frame": frame, "video": video, **arrays}, reader.id_names)
