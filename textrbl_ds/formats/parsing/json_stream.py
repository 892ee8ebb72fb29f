"""Large JSON lists a piece at a time: as Python objects they take ten times their size, and miss the cache."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Array, Ints
from textrbl_ds.boxes.fields import BLANKS, COORDINATES, FIELDS, field_name
from textrbl_ds.boxes.validation import Coded

PIECE_BYTES = 1 << 20
_SLICES = 16  # of a piece: each one's objects fit the cache, and the next one's take their place
_BETWEEN_ITEMS = re.compile(rb"\}\s*,(?=\s*\{)")
_LINE_END = re.compile(rb"\n")
_LIST = re.compile(rb"\s*\[")
_LIST_END = re.compile(rb"\]\s*\Z")
_MAX_KEYS = 64  # objects with more are read as dicts
_LONGEST_END = 1024  # bytes of white space after a list

# Each field's type, and how MessagePack lays it out. Whole numbers are read as floats, which all have one width.
_FLOAT = np.dtype([("mark", "u1"), ("value", ">f8")])
_NUMBERS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(("frame", "image_id", "instance_id", "score", "confidence"), (float, _FLOAT)),
    **dict.fromkeys(("id", "category_id", "area", "iscrowd"), (float, _FLOAT)),  # COCO's
    **dict.fromkeys(("ignore", "keyframe", "outside"), (bool, np.dtype("u1"))),
    "bbox": (tuple[(float,) * 4], np.dtype([("mark", "u1"), ("items", _FLOAT, 4)])),  # type: ignore[misc]
    "quad": (tuple[(float,) * 8], np.dtype([("mark", "u1"), ("items", _FLOAT, 8)])),  # type: ignore[misc]
}
_TRUE = msgspec.msgpack.encode(True)[0]
# Spelled out, since this is three times as fast as `attrgetter`.
_WORDS: dict[str, Callable[[list[Any]], list[str | None]]] = {
    "video_id": lambda records: [record.video_id for record in records],
    "text": lambda records: [record.text for record in records],
    "origin": lambda records: [record.origin for record in records],
}
Piece = list[Any] | dict[str, Any]  # records, or their columns


def _cut(data: memoryview, boundary: re.Pattern[bytes], size: int, first_size: int) -> Iterator[memoryview]:
    """Pieces of about `size` bytes, without the last byte of the boundary after them."""
    start = 0
    while match := boundary.search(data, start + (size if start else first_size)):
        yield data[start : match.end() - 1]
        start = match.end()
    yield data[start:]


def _packed_size(value: object) -> int:
    return len(msgspec.msgpack.encode(value))


class _Columns:
    """Turns records with known fields into columns without touching each number in Python.

    They are packed as MessagePack, in which a record is a block of fixed layout and then its words, and NumPy reads
    that block. Keys that are neither numbers nor words give plain lists.
    """

    def __init__(self, number_keys: frozenset[str], word_keys: frozenset[str], other_keys: frozenset[str]) -> None:
        numbers, self._words = [key for key in _NUMBERS if key in number_keys], sorted(word_keys)
        blanks = {name: BLANKS[name].tolist() if name in BLANKS else -1 for name in numbers}
        fields: list[Any] = [(name, _NUMBERS[name][0], _as_packed(blank)) for name, blank in blanks.items()]
        fields += [(name, str, None) for name in self._words]
        self._packed = msgspec.defstruct("Packed", fields, gc=False)
        self._others = {f"other{number}": key for number, key in enumerate(other_keys)}  # a key may be any text
        self.record = msgspec.defstruct(
            "Record",
            fields + [(name, Any, None) for name in self._others],
            rename=self._others,
            gc=False,
            forbid_unknown_fields=True,
        )
        parts = (((f"key of {name}", f"V{_packed_size(name)}"), (name, _NUMBERS[name][1])) for name in numbers)
        self._block = np.dtype([("mark", "u1"), *(part for pair in parts for part in pair)])
        self._numbers = numbers

    def __call__(self, slices: Iterator[list[Any]]) -> dict[str, Any]:
        packed, count, words = [], 0, {name: list[Any]() for name in self._words}
        others = {key: list[Any]() for key in self._others.values()}
        for records in slices:
            if others:
                for name, key in self._others.items():
                    others[key] += map(attrgetter(name), records)
                records = msgspec.convert(records, list[self._packed], from_attributes=True)  # type: ignore[name-defined]
            # An array's header has at most five bytes, and tells only its length.
            header = _packed_size([None] * len(records)) - len(records)
            packed.append(memoryview(msgspec.msgpack.encode(records))[header:])
            count += len(records)
            for name, runs in words.items():
                runs += [(word, len(list(run))) for word, run in groupby(_WORDS[name](records))]
        columns: dict[str, Any] = {name: _coded(runs) for name, runs in words.items()}
        sizes = np.full(count, self._block.itemsize + sum(map(_packed_size, words)))
        for column in columns.values():
            sizes += np.array(list(map(_packed_size, column.words)), np.int64)[column.codes]
        blocks = _blocks(b"".join(packed), np.cumsum(sizes) - sizes, self._block)
        return others | columns | {name: _values(blocks[name]) for name in self._numbers}


def _as_packed(blank: Any) -> Any:
    return tuple(blank) if isinstance(blank, list) else blank if isinstance(blank, bool) else float(blank)


def _coded(runs: list[tuple[str | None, int]]) -> Coded:
    numbers: dict[str | None, int] = {}
    codes = np.array([numbers.setdefault(word, len(numbers)) for word, _ in runs], np.int64)
    return Coded(list(numbers), codes.repeat([length for _, length in runs]))


def _blocks(data: bytes, starts: Ints, layout: Any) -> Array:
    """What lies at each of `starts`."""
    at_every_byte = np.ndarray(max(len(data) - layout.itemsize + 1, 0), f"V{layout.itemsize}", data, strides=(1,))
    blocks: Array = at_every_byte[starts].view(layout)
    return blocks


def _values(field: Array) -> Array:
    if field.dtype.names is None:
        flags: Array = field == _TRUE
        return flags
    return (field["items"] if "items" in field.dtype.names else field)["value"].astype(np.float64)


_columns_for = lru_cache(32)(_Columns)


def _pieces(data: memoryview, lines: bool, layout: Callable[[frozenset[str]], _Columns | None]) -> Iterator[Piece]:
    """Of JSON Lines, or of the inside of a list: records, and once those show the file's fields, typed columns.

    A cut inside a string or a nested list leaves a piece that is not valid JSON, so it cannot pass unnoticed.
    """
    boundary, names, small = _LINE_END if lines else _BETWEEN_ITEMS, set[str](), PIECE_BYTES // _SLICES

    def decoded(part: memoryview, record: Any) -> list[Any]:
        if lines:
            return msgspec.json.Decoder(record).decode_lines(part)
        return msgspec.json.decode(b"".join((b"[", part, b"]")), type=list[record])

    for piece in _cut(data, boundary, PIECE_BYTES, small):
        read: Piece | None = None
        if 0 < len(names) <= _MAX_KEYS and (columns := layout(frozenset(names))):
            with suppress(msgspec.ValidationError):
                read = columns(decoded(part, columns.record) for part in _cut(piece, boundary, small, small))
        if read is None:
            names.update(*(read := decoded(piece, dict)))
        yield read


def _inside_list(data: memoryview) -> memoryview:
    start, end = _LIST.match(data), _LIST_END.search(data, max(len(data) - _LONGEST_END, 0))
    if not start or not end:
        raise msgspec.DecodeError
    return data[start.end() : end.start()]


def object_pieces(data: msgspec.Raw, numbers: Collection[str]) -> Iterator[dict[str, Any]]:
    """Each piece of a JSON list of objects, as one column a key: a list, or for one of `numbers` perhaps an array.

    An array has -1, or a box of NaN, where an object lacks the key.

    Raises:
        msgspec.DecodeError: For anything else; the whole file must then be parsed.
    """

    def layout(keys: frozenset[str]) -> _Columns:
        return _columns_for(keys.intersection(numbers), frozenset(), keys.difference(numbers))

    for piece in _pieces(_inside_list(memoryview(data)), False, layout):
        yield piece if isinstance(piece, dict) else columns_by_key(piece)


def columns_by_key(objects: Sequence[dict[str, Any]]) -> dict[str, list[Any]]:
    """One list for each key of any object, with None where an object lacks it."""
    return {key: [each.get(key) for each in objects] for key in set[str]().union(*objects)}


def _record_layout(keys: frozenset[str]) -> _Columns | None:
    """None if a field is spelled in another way than ours."""
    numbers, words = keys.intersection(_NUMBERS), keys.intersection(_WORDS)
    others = keys - numbers - words
    return _columns_for(numbers, words, others) if {*FIELDS, *COORDINATES}.isdisjoint(map(field_name, others)) else None


def record_lists(data: bytes) -> dict[str | None, Iterator[Piece]]:
    """The pieces of a list or of JSON Lines, under None, or those of each list of an object.

    This or its iterators raise `msgspec.DecodeError` for anything else; the whole file must then be parsed.
    """
    view = memoryview(data)[len(BOM_UTF8) * data.startswith(BOM_UTF8) :]
    if _LIST.match(view):
        return {None: _pieces(_inside_list(view), False, _record_layout)}
    try:
        parts = msgspec.json.decode(view, type=dict[str, msgspec.Raw])
    except msgspec.DecodeError:
        return {None: _pieces(view, True, _record_layout)}
    return {key: _pieces(_inside_list(memoryview(part)), False, _record_layout) for key, part in parts.items()}
