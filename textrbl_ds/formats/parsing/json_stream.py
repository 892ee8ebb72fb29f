"""Large JSON record files a piece at a time: as Python objects they take ten times their size, and miss the cache."""

import re
import struct
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import Any, get_args

import msgspec
import numpy as np

from textrbl_ds.boxes.fields import BLANKS
from textrbl_ds.boxes.validation import Coded

PIECE_BYTES = 1 << 19
_BETWEEN_ITEMS = re.compile(rb"\}\s*,(?=\s*\{)")
_LINE_END = re.compile(rb"\n")
_LIST = re.compile(rb"\s*\[")
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("video_id", "text", "origin"), str),
    **dict.fromkeys(("frame", "image_id", "instance_id", "category_id"), int),
    **dict.fromkeys(("score", "confidence"), float),
    **dict.fromkeys(("ignore", "keyframe", "outside"), bool),
    "bbox": tuple[float, float, float, float],
    "quad": tuple[float, float, float, float, float, float, float, float],
}
_PACKED = {int: "q", float: "d", bool: "?"}
Piece = list[Any] | dict[str, Any]  # records, or their columns


def _cut(data: memoryview, boundary: re.Pattern[bytes]) -> Iterator[tuple[memoryview, bool]]:
    """Pieces without the last byte of the boundary after them, and whether each is the last.

    The first is short, since it is read the slow way.
    """
    start = 0
    while match := boundary.search(data, start + (PIECE_BYTES if start else PIECE_BYTES // 64)):
        yield data[start : match.end() - 1], False
        start = match.end()
    yield data[start:], True


class _PieceReader:
    """Gives records. Once those show the file's fields, pieces that hold no others are typed columns instead."""

    def __init__(self, lines: bool) -> None:
        self._lines, self._names = lines, set[str]()

    def _decoded(self, piece: bytes | memoryview, record: Any) -> list[Any]:
        if self._lines:
            return msgspec.json.Decoder(record).decode_lines(piece)
        return msgspec.json.decode(piece, type=list[record])

    def __call__(self, piece: bytes | memoryview) -> Piece:
        if self._names and self._names <= _TYPES.keys():
            with suppress(msgspec.ValidationError, struct.error):
                kind = _record_type(frozenset(self._names))
                columns = zip(*map(msgspec.structs.astuple, self._decoded(piece, kind)))
                return {name: _column(name, values) for name, values in zip(kind.__struct_fields__, columns)}
        records = self._decoded(piece, dict)
        self._names.update(*records)
        return records


@cache
def _record_type(names: frozenset[str]) -> type[msgspec.Struct]:
    blanks = {name: BLANKS[name].tolist() if name in BLANKS else None for name in names}
    fields = [
        (name, _TYPES[name], tuple(blank) if isinstance(blank, list) else blank) for name, blank in blanks.items()
    ]
    return msgspec.defstruct("Record", fields, gc=False, forbid_unknown_fields=True)


def _column(name: str, values: tuple[Any, ...]) -> Any:
    """Packing values as bytes is several times as fast as NumPy's own conversion."""
    if width := len(get_args(kind := _TYPES[name])):
        # In MessagePack each of these tuples is one byte, and then for each float one byte and its eight.
        packed, size = msgspec.msgpack.encode(values), 1 + 9 * width
        start = len(packed) - size * len(values) + 2
        return np.ndarray((len(values), width), ">f8", packed, start, (size, 9)).astype(np.float64)
    if name == "video_id":
        names, lengths = zip(*((video, len(list(run))) for video, run in groupby(values)))
        return Coded(list(names), np.arange(len(names)).repeat(lengths))
    if kind is str:
        return list(values)
    return np.frombuffer(struct.pack(f"{len(values)}{_PACKED[kind]}", *values), _PACKED[kind])


def _items(data: memoryview) -> Iterator[Piece]:
    """A cut inside a string or a nested list leaves a piece that is not valid JSON, so it cannot pass unnoticed."""
    read = _PieceReader(lines=False)
    for number, (piece, last) in enumerate(_cut(data, _BETWEEN_ITEMS)):
        yield read(b"".join((b"[" if number else b"", piece, b"" if last else b"]")))


def record_lists(data: bytes) -> dict[str | None, Iterator[Piece]]:
    """The pieces of a list or of JSON Lines, under None, or those of each list of an object.

    This or its iterators raise `msgspec.DecodeError` for anything else; the whole file must then be parsed.
    """
    view = memoryview(data)[len(BOM_UTF8) * data.startswith(BOM_UTF8) :]
    if _LIST.match(view):
        return {None: _items(view)}
    try:
        parts = {key: memoryview(raw) for key, raw in msgspec.json.decode(view, type=dict[str, msgspec.Raw]).items()}
    except msgspec.DecodeError:
        return {None: map(_PieceReader(lines=True), (piece for piece, _ in _cut(view, _LINE_END)))}
    if not all(map(_LIST.match, parts.values())):
        raise msgspec.DecodeError
    return {key: _items(part) for key, part in parts.items()}
