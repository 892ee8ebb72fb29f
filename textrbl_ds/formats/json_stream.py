"""Large JSON record files a piece at a time: as Python objects they take ten times their size, and miss the cache."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import Any

import msgspec

PIECE_BYTES = 1 << 19
_BETWEEN_ITEMS = re.compile(rb"\}\s*,(?=\s*\{)")
_LINE_END = re.compile(rb"\n")
_LIST = re.compile(rb"\s*\[")
_decoder = msgspec.json.Decoder()


def _cut(data: memoryview, boundary: re.Pattern[bytes]) -> Iterator[tuple[memoryview, bool]]:
    """Pieces without the last byte of the boundary after them, and whether each is the last."""
    start = 0
    while match := boundary.search(data, start + PIECE_BYTES):
        yield data[start : match.end() - 1], False
        start = match.end()
    yield data[start:], True


def _items(data: memoryview) -> Iterator[list[Any]]:
    """A cut inside a string or a nested list leaves a piece that is not valid JSON, so it cannot pass unnoticed."""
    for number, (piece, last) in enumerate(_cut(data, _BETWEEN_ITEMS)):
        yield _decoder.decode(b"".join((b"[" if number else b"", piece, b"" if last else b"]")))


def record_lists(data: bytes) -> dict[str | None, Iterator[list[Any]]]:
    """The pieces of a list or of JSON Lines, under None, or those of each list of an object.

    This or its iterators raise `msgspec.DecodeError` for anything else; the whole file must then be parsed.
    """
    view = memoryview(data)[len(BOM_UTF8) * data.startswith(BOM_UTF8) :]
    if _LIST.match(view):
        return {None: _items(view)}
    try:
        parts = {key: memoryview(raw) for key, raw in msgspec.json.decode(view, type=dict[str, msgspec.Raw]).items()}
    except msgspec.DecodeError:
        return {None: (_decoder.decode_lines(piece) for piece, _ in _cut(view, _LINE_END))}
    if not all(map(_LIST.match, parts.values())):
        raise msgspec.DecodeError
    return {key: _items(part) for key, part in parts.items()}
