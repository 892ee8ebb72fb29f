"""`Document`: one label file's bytes, parsed at most once however many formats look at it."""

import codecs
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any
from xml.etree import ElementTree

import msgspec

from textrbl_ds.boxes.fields import name_of
from textrbl_ds.errors import InputError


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


@dataclass(frozen=True)
class Document:
    name: str  # as messages show it
    data: bytes

    @cached_property
    def suffix(self) -> str:
        return PurePath(self.name).suffix.lower()

    @cached_property
    def stem(self) -> str:
        return name_of(PurePath(self.name).stem)

    def error(self, problem: str, where: str = "") -> InputError:
        return InputError(f"{self.name}{', ' + where if where else ''}: {problem}")

    @cached_property
    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text. Save the file as UTF-8.", f"line {line}") from None

    @cached_property
    def lines(self) -> list[tuple[int, str]]:
        """The lines that hold more than separators, with their numbers."""
        lines = self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;")]

    @cached_property
    def json(self) -> Any:
        """The file's value; for JSON Lines, the list of its values."""
        try:
            return msgspec.json.decode(self.data)
        except (ValueError, RecursionError):
            pass
        if not self.text.lstrip().startswith("{") or not self.lines[0][1].rstrip().endswith("}"):
            return self.parse_json(self.text)
        values = [self.parse_json(line, number) for number, line in self.lines]
        return values if len(values) > 1 else values[0]

    @cached_property
    def keys(self) -> list[str]:
        """Those of a JSON object; none for any other file."""
        if self.suffix != ".json" or not self.data.removeprefix(codecs.BOM_UTF8)[:1000].lstrip().startswith(b"{"):
            return []
        try:
            return list(msgspec.json.decode(self.data, type=dict[str, msgspec.Raw]))
        except (ValueError, RecursionError):
            return list(self.json) if isinstance(self.json, dict) else []

    def parse_json(self, text: str, line: int = 1) -> Any:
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
        try:
            return ElementTree.fromstring(self.data.lstrip())
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise self.error(f"this is not valid XML ({error}). Is the file complete?") from None
