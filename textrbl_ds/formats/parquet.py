"""Record columns from and to Parquet. Arrow's own NumPy bridge imports pandas, which takes longer than scoring."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from textrbl_ds.arrays import Array, Flags, Ints
from textrbl_ds.boxes import BLANKS
from textrbl_ds.formats.document import Document
from textrbl_ds.validation import COORDINATES, FIELDS, field_name

_WORDS = ("video_id", "text", "config")
_KINDS = {
    **dict.fromkeys(_WORDS, pa.string()),
    **dict.fromkeys(("frame", "image_id", "instance_id"), pa.int64()),
    **dict.fromkeys(("bbox", "quad"), pa.list_(pa.float64())),
    **dict.fromkeys(("score", "confidence"), pa.float64()),
    **dict.fromkeys(("ignore", "keyframe", "outside"), pa.bool_()),
}


def _bits(buffer: Any, array: Any) -> Flags:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def _numbers(array: Any, blank: object) -> Array:
    """A primitive array, with `blank` for its nulls."""
    validity, data = array.buffers()[:2]
    if pa.types.is_boolean(array.type):
        values: Array = _bits(data, array)
    else:
        kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
        values = np.frombuffer(data, f"{kind}{array.type.byte_width}")[array.offset : array.offset + len(array)]
    return np.where(_bits(validity, array), values, np.array(blank)) if array.null_count else values


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _column(name: str, array: Any) -> Any:
    kind = array.type
    if pa.types.is_dictionary(kind):
        return np.array([*array.dictionary.to_pylist(), None], dtype=object)[_numbers(array.indices, -1)].tolist()
    if pa.types.is_boolean(kind) and name in ("ignore", "keyframe", "outside"):
        return _numbers(array, BLANKS[name])
    if _is_number(kind) and name not in _WORDS:
        return _numbers(array, np.nan)
    if name in ("bbox", "quad") and pa.types.is_list(kind) and _is_number(kind.value_type) and len(array.values):
        width = len(BLANKS[name])
        counts: Ints = np.diff(_numbers(array.offsets, 0))
        if ((counts == width) | (counts == 0)).all() and counts.sum() == len(array.values):
            values = _numbers(array.values, np.nan).reshape(-1, width)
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


def read_columns(document: Document) -> dict[str, Any]:
    try:
        file = _open(document)
        names = file.schema_arrow.names
        table = file.read([name for name in names if field_name(name) in {*FIELDS, *COORDINATES}])
        if "objects" in names:
            raise document.error("this file holds a dataset's frames. Its records are in the dataset's labels folder.")
        if not table.num_rows:
            return {}
        return {
            field_name(name): _column(field_name(name), column.combine_chunks())
            for name, column in zip(table.column_names, table.columns)
        }
    except (pa.ArrowException, OSError, UnicodeError, IndexError) as error:
        raise document.error(f"this is not a readable Parquet file ({str(error).strip()}). Is it complete?") from None


def arrow_array(values: list[Any], kind: Any) -> Any:
    """`pa.array(values, kind)`, without its import of pandas."""
    return pa.scalar(values, pa.list_(kind)).values


def table_bytes(columns: Mapping[str, list[Any]]) -> bytes:
    columns = dict(columns or {"video_id": [], "frame": [], "bbox": []})
    kinds = {name: _KINDS[name] for name in columns}
    if str in set(map(type, columns.get("instance_id", []))):
        columns["instance_id"] = [None if key is None else str(key) for key in columns["instance_id"]]
        kinds["instance_id"] = pa.string()
    arrays = [arrow_array(columns[name], kind) for name, kind in kinds.items()]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays(arrays, names=list(kinds)), sink, use_dictionary=list(_WORDS))
    return bytes(sink.getvalue())
