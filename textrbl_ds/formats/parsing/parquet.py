"""Record columns from and to Parquet."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds._util import arrow
from textrbl_ds._util.arrays import Floats, Ints
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import BLANKS, COORDINATES, FIELDS, field_name
from textrbl_ds.boxes.validation import Coded
from textrbl_ds.formats.parsing.document import Document

_WORDS = ("video_id", "text", "config", "origin")


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _column(name: str, array: Any) -> Any:
    kind = array.type
    if pa.types.is_dictionary(kind):
        words = [*array.dictionary.to_pylist(), *([None] if array.null_count else [])]
        if name in _WORDS and all(isinstance(word, str | None) for word in words):
            return Coded(words, arrow.to_numpy(array.indices, -1))
    if pa.types.is_boolean(kind) and name in ("ignore", "keyframe", "outside"):
        return arrow.to_numpy(array, BLANKS[name])
    if _is_number(kind) and name not in _WORDS:
        return arrow.to_numpy(array, np.nan)
    if name in ("bbox", "quad") and pa.types.is_list(kind) and _is_number(kind.value_type) and len(array.values):
        width = len(BLANKS[name])
        counts: Ints = np.diff(arrow.to_numpy(array.offsets, 0))
        if ((counts == width) | (counts == 0)).all() and counts.sum() == len(array.values):
            values = arrow.to_numpy(array.values, np.nan).reshape(-1, width)
            if len(values) == len(array):
                return values
            rows = np.full((len(array), width), np.nan)
            rows[counts > 0] = values
            return rows
    return array.to_pylist()


def _open(document: Document) -> Any:
    names = pq.read_metadata(pa.BufferReader(document.data)).schema.names
    words = [name for name in names if field_name(name) in _WORDS]
    return pq.ParquetFile(pa.BufferReader(document.data), read_dictionary=words)


def read_columns(document: Document, without: Collection[str] = ()) -> dict[str, Any]:
    """A file's record fields by their names, but for those in `without`, as `Boxes.from_columns` takes them."""
    try:
        file = _open(document)
        names = file.schema_arrow.names
        table = file.read(
            [name for name in names if field_name(name) in {*FIELDS, *COORDINATES} - {*without}], use_threads=False
        )
        if "objects" in names:
            raise document.error("this file holds a dataset's frames. Its records are in the dataset's labels folder.")
        if not table.num_rows:
            return {}
        return {
            field_name(name): _column(
                field_name(name), column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            )
            for name, column in zip(table.column_names, table.columns)
        }
    except (pa.ArrowException, OSError, UnicodeError, IndexError) as error:
        raise document.error(f"this is not a readable Parquet file ({str(error).strip()}). Is it complete?") from None


def read_numbers(path: Path, prefix: str) -> dict[str, Floats]:
    """The `extra` columns whose names have this prefix, by the rest of their names."""
    with pq.ParquetFile(path) as file:
        table = file.read([name for name in file.schema_arrow.names if name.startswith(prefix)], use_threads=False)
    return {
        name.removeprefix(prefix): np.concatenate(
            [np.empty(0), *(arrow.to_numpy(part, np.nan) for part in column.chunks if len(part))]
        )
        for name, column in zip(table.column_names, table.columns)
    }


def table_bytes(boxes: Boxes, configs: list[str] | None = None, extra: Mapping[str, Floats] | None = None) -> bytes:
    """Records, perhaps with a config for each and `extra` columns of numbers."""
    columns = {"config": arrow.strings(configs)} if configs else {}
    for name, (values, present) in boxes.fields().items():
        if values.dtype == object:
            columns[name] = arrow.strings(
                [str(value) if has else None for value, has in zip(values.tolist(), present.tolist())]
            )
        else:
            columns[name] = arrow.numbers(values, present)
    columns |= {name: arrow.numbers(values, ~np.isnan(values)) for name, values in (extra or {}).items()}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays(list(columns.values()), names=list(columns)), sink, use_dictionary=list(_WORDS))
    return bytes(sink.getvalue())
