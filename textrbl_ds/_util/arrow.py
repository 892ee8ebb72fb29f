"""NumPy arrays to and from Arrow, by their buffers.

Arrow's own bridge imports pandas, which takes longer than scoring.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from textrbl_ds._util.arrays import Array, Flags, Ints


def _bits(buffer: Any, array: Any) -> Flags:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def to_numpy(array: Any, blank: object) -> Array:
    """An array of numbers or booleans, with `blank` for its nulls."""
    validity, data = array.buffers()[:2]
    if pa.types.is_boolean(array.type):
        values: Array = _bits(data, array)
    else:
        kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
        values = np.frombuffer(data, f"{kind}{array.type.byte_width}")[array.offset : array.offset + len(array)]
    return np.where(_bits(validity, array), values, np.array(blank)) if array.null_count else values


def _buffer(values: Array) -> Any:
    return pa.py_buffer(
        np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    )


def _validity(present: Flags | None) -> Any:
    return None if present is None or present.all() else _buffer(present)


def _offsets(lengths: Sequence[int] | Ints) -> Any:
    return _buffer(np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32))


def lists(items: Any, lengths: Ints, present: Flags | None = None) -> Any:
    """The Arrow array `items`, cut into lists of these lengths; null where not `present`."""
    return pa.Array.from_buffers(
        pa.list_(items.type), len(lengths), [_validity(present), _offsets(lengths)], children=[items]
    )


def numbers(values: Array, present: Flags | None = None) -> Any:
    """Numbers or booleans, null where not `present`. Each row of a matrix becomes a list."""
    if values.ndim == 2:
        present = np.ones(len(values), dtype=bool) if present is None else present
        return lists(numbers(values[present].ravel()), present * values.shape[1], present)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_validity(present), _buffer(values)])


def binaries(values: Sequence[bytes], present: Flags | None = None) -> Any:
    """Byte strings, null where not `present`."""
    buffers = [_validity(present), _offsets(list(map(len, values))), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.binary(), len(values), buffers)


def strings(values: Sequence[str | None]) -> Any:
    """Text, with None as null."""
    encoded = {value: (value or "").encode() for value in set(values)}
    present = np.array([value is not None for value in values], dtype=bool)
    return binaries(list(map(encoded.__getitem__, values)), present).view(pa.string())


def struct(fields: Mapping[str, Any]) -> Any:
    """Arrow arrays of one length, as the fields of one."""
    return pa.StructArray.from_arrays(list(fields.values()), names=list(fields))
