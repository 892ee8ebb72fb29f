"""The project's own records, as a JSON list, JSON Lines, CSV or Parquet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util import escaping
from textrbl_ds._util.arrays import Ints
from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.fields import COORDINATES, FIELDS, field_name
from textrbl_ds.boxes.validation import Coded, columns_of
from textrbl_ds.dataset.configs import CONFIG_NAME
from textrbl_ds.errors import InputError
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import json_stream, spreadsheet
from textrbl_ds.formats.parsing.document import JSON_SUFFIXES, Document, source_of
from textrbl_ds.formats.parsing.thousands import grouped_thousands

SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
LARGE_CSV_BYTES = 1 << 21  # from here on, importing Arrow pays
_DECIMAL, _WHOLE = {*COORDINATES, "score", "confidence"}, ("frame", "image_id", "instance_id")
_MAY_BE_HEADER = re.compile(rb"frame|image", re.IGNORECASE)

Columns = Mapping[str, Any]


def _is_header(names: set[str]) -> bool:
    return bool(names & {"frame", "image_id"})


def claims(document: Document) -> bool:
    """Whether it has a header, keys or configs that records have."""
    if document.suffix in (".txt", ".csv", ".tsv"):
        return bool(_MAY_BE_HEADER.search(document.data)) and spreadsheet.has_header(document, _is_header)
    if document.suffix not in JSON_SUFFIXES:
        return document.suffix == ".parquet"
    if not document.head:
        return document.value in (None, [], {})
    if {*FIELDS, *COORDINATES} & set(map(field_name, document.head)):
        return True
    return all(CONFIG_NAME.fullmatch(key) for key in document.head) and _holds_lists(document)


def _holds_lists(document: Document) -> bool:
    """Whether it is an object of record lists or columns, as far as its beginning shows."""
    first = next(iter(document.head.values()))
    return isinstance(first, list | dict | msgspec.Raw) and document.data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(
        b"{"
    )


def _large_plain_csv(document: Document) -> dict[str, Any] | None:
    if len(document.data) < LARGE_CSV_BYTES or not spreadsheet.has_header(document, _is_header):
        return None
    from textrbl_ds.formats.parsing import plain_csv

    header = spreadsheet.find_header(document, _is_header)
    return plain_csv.read_columns(document, header, _DECIMAL, _WHOLE) if header else None


def _any_csv(document: Document, notes: list[str]) -> dict[str, Any]:
    table = spreadsheet.read_table(document, _is_header, _DECIMAL, _WHOLE, notes)
    if table is None:
        raise document.error("no header row was found. Name the columns: video_id, frame, x, y, width, height.")
    columns: dict[str, Any] = dict(table)
    names = [name for name in table if name in COORDINATES]
    try:
        columns |= {name: np.array([float(cell) if cell else np.nan for cell in table[name]]) for name in names}
    except ValueError:
        return columns  # validation names the cell
    numbers = np.column_stack([columns[name] for name in names]) if names else np.empty((0, 0))
    if found := grouped_thousands(numbers, lambda row, column: table[names[column]][row]):
        row, name = found[0], names[found[1]]
        problem = f"{name} is {table[name][row]!r}, which may be thousands or a fraction."
        raise document.error(
            f"{problem} Write thousands with digits alone, or add a fourth decimal.", f"record {row + 1}"
        )
    return columns


def _csv_columns(document: Document, notes: list[str]) -> Columns:
    columns = _large_plain_csv(document) or _any_csv(document, notes)
    for name in columns.keys() & {"video_id", "text", "instance_id"}:
        if isinstance(column := columns[name], Coded):
            columns[name] = Coded([escaping.from_csv(word) or None for word in column.words], column.codes)
        elif isinstance(column, list):
            meanings = {cell: escaping.from_csv(cell) or None for cell in set(column)}
            if any(cell != meaning for cell, meaning in meanings.items()):
                columns[name] = list(map(meanings.__getitem__, column))
    return columns


def _rows_of(column: Any, rows: Ints) -> Any:
    if isinstance(column, Coded):
        used, codes = np.unique(column.codes[rows], return_inverse=True)
        return Coded([column.words[code] for code in used.tolist()], codes)
    return column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows.tolist()]


def by_config(value: Any, source: str, video_id: str | None = None) -> dict[str | None, Boxes]:
    """Boxes from records, from columns, or from an object of either by config. The key is None where none is named."""
    if isinstance(value, Boxes):
        return {None: value}
    if not isinstance(value, Mapping):
        if not isinstance(value, list | tuple):
            raise InputError(f"{source}: expected a list of records, or an object with one list a config.")
        value = columns_of(value, source)
    elif not _is_header(set(map(field_name, value))) and any(CONFIG_NAME.fullmatch(str(key)) for key in value):
        return {
            str(config).lower(): replace(
                only(by_config(part, f"{source} [{config}]", video_id), source), whole_source=source
            )
            for config, part in value.items()
        }
    elif value and not _is_header(set(map(field_name, value))):
        keys = ", ".join(map(repr, list(value)[:4]))
        raise InputError(f"{source}: expected a list of records, or one under each config's name; found {keys}.")
    columns = {field_name(name): column for name, column in value.items()}
    if "config" not in columns:
        return {None: Boxes.from_columns(columns, source, video_id)}
    named = columns["config"]
    words, codes = (named.words, named.codes) if isinstance(named, Coded) else (named, slice(None))
    configs = np.array([str(config).strip().lower() for config in words], dtype=object)[codes]
    parts: dict[str | None, Boxes] = {}
    for config in dict.fromkeys(configs):
        rows = np.flatnonzero(configs == config)
        part = {name: _rows_of(column, rows) for name, column in columns.items()}
        parts[config] = replace(Boxes.from_columns(part, f"{source} [{config}]", video_id), whole_source=source)
    return parts


def only(parts: Mapping[str | None, Boxes], source: str) -> Boxes:
    """The boxes of what must hold at most one config."""
    if len(parts) > 1:
        raise InputError(f"{source}: it holds several configs ({', '.join(map(str, parts))}); one list is needed here.")
    return next(iter(parts.values()), replace(Boxes.empty(), source=source))


def _in_pieces(document: Document) -> dict[str | None, Boxes] | None:
    """None for a file that is small, or not plain and valid: reading it whole then gives the result or the message."""
    if document.suffix not in JSON_SUFFIXES or len(document.data) < 2 * json_stream.PIECE_BYTES:
        return None
    parts: dict[str | None, Boxes] = {}
    try:
        for config, pieces in json_stream.record_lists(document.data).items():
            if config is not None and not CONFIG_NAME.fullmatch(config):
                return None
            source = document.name if config is None else f"{document.name} [{config}]"
            boxes = Boxes.concat([by_config(piece, source, document.stem)[None] for piece in pieces])
            parts[config and config.lower()] = boxes = replace(
                boxes, record=np.arange(1, len(boxes) + 1), whole_source=document.name
            )
            boxes.refuse_repeated_ids()
    except (ValueError, RecursionError, KeyError):
        return None
    return parts


def read_configs(document: Document, notes: list[str]) -> dict[str | None, Boxes]:
    """A file's records by config, as `by_config` gives them. What is passed over is added to `notes`."""
    if parts := _in_pieces(document):
        return parts
    if document.suffix == ".parquet":
        from textrbl_ds.formats.parsing import parquet

        value: Any = parquet.read_columns(document)
    elif document.suffix not in JSON_SUFFIXES:
        value = _csv_columns(document, notes)
    elif document.suffix != ".json" and not document.data.strip():
        value = []
    else:
        value = document.json
        if isinstance(value, dict) and any(
            _is_header({field_name(key)}) and not isinstance(cell, list) for key, cell in value.items()
        ):
            value = [value]
    return by_config(value, document.name, document.stem)


def _with_page_origins(document: Document, boxes: Boxes) -> Boxes:
    """Up to 0.2 the labelling page marked a model's keyframe by its score. Its files name no video, and give IDs."""
    scored = ~np.isnan(boxes.score)
    if document.suffix != ".json" or not scored.any() or not boxes.keyframe.all() or (boxes.instance_id == NO_ID).any():
        return boxes
    if b'"video_id"' in document.data or not isinstance(document.json, list):
        return boxes
    unstated = np.array(["origin" not in record for record in document.json])
    return replace(boxes, model_made=boxes.model_made | (scored & unstated))


def _read_one(document: Document) -> Labels:
    notes: list[str] = []
    boxes = only(read_configs(document, notes), document.name)
    return Labels(_with_page_origins(document, boxes), notes=tuple(notes))


def read(documents: Sequence[Document]) -> Labels:
    """Of files that hold one config each."""
    return Labels.merge(list(map(_read_one, documents)), source_of(documents))


def _json_list(boxes: Boxes) -> bytes:
    return b"[\n" + b",\n".join(map(msgspec.json.encode, boxes.to_records())) + b"\n]"


def _csv_bytes(columns: dict[str, list[Any]]) -> bytes:
    spread: dict[str, list[Any]] = {}
    for name, cells in columns.items():
        headings = {"bbox": ["x", "y", "width", "height"], "quad": [f"{axis}{n}" for n in "1234" for axis in "xy"]}
        if name in headings:
            spread |= {head: [cell and cell[at] for cell in cells] for at, head in enumerate(headings[name])}
        else:
            spread[name] = cells
    return escaping.csv_text([spread, *zip(*spread.values())]).encode("utf-8-sig")


def _table_bytes(boxes: Boxes, path: Path, configs: list[str] | None = None) -> bytes:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        from textrbl_ds.formats.parsing import parquet

        return parquet.table_bytes(boxes, configs)
    columns = ({"config": configs} if configs else {}) | boxes.to_columns()
    if suffix == ".csv":
        return _csv_bytes(columns)
    rows = zip(*columns.values())
    return msgspec.json.Encoder().encode_lines([{k: v for k, v in zip(columns, row) if v is not None} for row in rows])


def check_suffix(path: Path) -> None:
    """Raise unless records can be written to a file of this name."""
    if path.suffix.lower() not in SUFFIXES or path.suffix.lower() == ".tsv":
        raise InputError(f"{path}: records are written as .json, .jsonl, .csv or .parquet. Use one of those endings.")


def write(labels: Labels, path: Path) -> None:
    """One file, of the kind that its ending names."""
    check_suffix(path)
    if path.suffix.lower() == ".json":
        write_atomically(path, _json_list(labels.boxes) + b"\n")
    else:
        write_atomically(path, _table_bytes(labels.boxes, path))


def write_configs(parts: Mapping[str, Boxes], path: Path) -> None:
    """A submission: in JSON one list a config, in the other files a `config` column."""
    check_suffix(path)
    if path.suffix.lower() == ".json":
        lists = [msgspec.json.encode(config) + b": " + _json_list(boxes) for config, boxes in parts.items()]
        write_atomically(path, b"{" + b",\n".join(lists) + b"}\n")
    else:
        configs = [config for config, boxes in parts.items() for _ in range(len(boxes))]
        write_atomically(path, _table_bytes(Boxes.concat(list(parts.values())), path, configs))
