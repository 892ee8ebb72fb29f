"""`Document`: one label file's bytes, parsed at most once however many formats look at it."""

import ast
import gc
import json
import os
import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from xml.etree import ElementTree

import msgspec

from textrbl_ds.boxes.fields import name_of
from textrbl_ds.errors import InputError
from textrbl_ds.formats.parsing import json_stream
from textrbl_ds.formats.parsing.surroundings import Surroundings

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_PRINTED_BYTES = 1 << 21  # Python's parser takes a hundred times a file's size
_HEAD_BYTES = 1 << 16
_BRACKET = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[({]")


@contextmanager
def without_gc() -> Iterator[None]:
    """The collector would rescan a growing heap of records many times, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Document:
    """A file's name and bytes. `around` gives access to the files beside it, where that is allowed."""

    def __init__(self, name: str, data: bytes, around: Surroundings | None = None) -> None:
        self.name = name  # as messages show it
        self.data = data
        self.around = around
        # pathlib would take longer than reading a small file does.
        stem, dot, ending = name.rpartition("/")[2].rpartition(os.sep)[2].rpartition(".")
        self.stem, self.suffix = (name_of(stem), dot + ending.lower()) if stem else (name_of(dot + ending), "")

    def error(self, problem: str, where: str = "") -> InputError:
        """One that names this file, and a place in it such as `line 3`."""
        return InputError(f"{self.name}{', ' + where if where else ''}: {problem}")

    @cached_property
    def text(self) -> str:
        """The content as UTF-8."""
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text. Save the file as UTF-8.", f"line {line}") from None

    @cached_property
    def json(self) -> Any:
        """The file's value; for JSON Lines, the list of its values."""
        try:
            return msgspec.json.decode(self.data)
        except (ValueError, RecursionError):
            pass
        lines = [(number, line) for number, line in enumerate(re.split(r"\r\n?|\n", self.text), 1) if line.strip()]
        if not lines or lines[0][1].lstrip()[0] + lines[0][1].rstrip()[-1] not in ("{}", "[]"):
            return self.parse_json(self.text)
        values = [self.parse_json(line, number) for number, line in lines]
        return values if len(values) > 1 else values[0]

    @cached_property
    def value(self) -> Any:
        """`json`, or what a Python program printed into a text file. None if the file is neither."""
        if self.suffix in JSON_SUFFIXES:
            return self.json if self.data.strip() else None
        if self.suffix != ".txt" or not _BRACKET.match(self.data):
            return None
        with suppress(InputError):
            return self.json
        return _printed(self.text) if len(self.data) <= MAX_PRINTED_BYTES else None

    @cached_property
    def items(self) -> list[Any]:
        """`value` as a list, if it is not one."""
        return self.value if isinstance(self.value, list) else [self.value]

    @cached_property
    def head(self) -> dict[str, Any]:
        """The file's object, or the first of its list; empty if it has none. Only its keys are to be relied on.

        A large file is not parsed for this, since records are read in pieces.
        """
        if len(self.data) > json_stream.PIECE_BYTES and self.suffix in JSON_SUFFIXES:
            start = self.data[:_HEAD_BYTES].decode("utf-8-sig", "ignore").lstrip("[ \t\r\n")
            with suppress(ValueError, RecursionError):
                if isinstance(first := json.JSONDecoder().raw_decode(start)[0], dict):
                    return first
            with suppress(ValueError, RecursionError):
                return msgspec.json.decode(self.data.removeprefix(BOM_UTF8), type=dict[str, msgspec.Raw])
        return self.items[0] if self.items and isinstance(self.items[0], dict) else {}

    def parse_json(self, text: str, line: int = 1) -> Any:
        """The value of a part of this file, which begins on `line`."""
        try:
            return msgspec.json.decode(text)
        except (ValueError, RecursionError):
            pass
        # Python's parser takes the NaN that Python writes, so its record can be named, and it gives line numbers.
        try:
            value = json.loads(text)
            msgspec.json.encode(value)
        except json.JSONDecodeError as error:
            problem = f"this is not valid JSON ({error.msg}, column {error.colno}). Is the file complete?"
            raise self.error(problem, f"line {line + error.lineno - 1}") from None
        except (ValueError, RecursionError):
            raise self.error("this JSON is nested too deeply, or holds a broken character or number.") from None
        return value

    @cached_property
    def xml(self) -> ElementTree.Element:
        """The root element."""
        try:
            return ElementTree.fromstring(self.data.lstrip())
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise self.error(f"this is not valid XML ({error}). Is the file complete?") from None

    @property
    def root(self) -> str:
        """The tag of an XML file's root; empty for any other file."""
        return self.xml.tag if self.suffix == ".xml" else ""


def _printed(text: str) -> Any:
    """The Python literals in `text`, as `Document.json` would give them; None if it holds anything else."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(re.sub(r"\bnp\.(?:u?int|float)\d+\(", "(", text.strip())).body
        values = [ast.literal_eval(statement.value) for statement in statements]  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError, MemoryError):
        return None
    return values[0] if len(values) == 1 and not isinstance(values[0], tuple) else values


def source_of(documents: Sequence[Document]) -> str:
    """What messages call one file, or the folder or zip of several."""
    first = documents[0]
    return first.around.name if len(documents) > 1 and first.around else first.name
