"""The columns of a dataset row, written once for Arrow and for `datasets`."""

import json
from functools import cache
from typing import Any

import pyarrow as pa

# A name is a scalar type or "image", a list of one item is a list of that item, and a dict is a struct.
ROW: dict[str, Any] = {
    "image": "image",
    "image_id": "int64",
    "video_id": "string",
    "frame": "int32",
    "timestamp": "float64",
    "width": "int32",
    "height": "int32",
    "difficulty": "string",
    "scene": "string",
    "lighting": "string",
    "objects": {
        "instance_id": ["int64"],
        "bbox": [["float64"]],
        "quad": [["float64"]],
        "text": ["string"],
        "ignore": ["bool"],
        "keyframe": ["bool"],
        "confidence": ["float64"],
        "origin": ["string"],
        "smear": ["float64"],
    },
}
_SINCE_FORMAT_2 = ("origin", "smear")


def row_in(format_version: int) -> dict[str, Any]:
    """`ROW` as a dataset of this format has it."""
    objects = {name: kind for name, kind in ROW["objects"].items() if format_version > 1 or name not in _SINCE_FORMAT_2}
    return ROW | {"objects": objects}


def _arrow_type(kind: Any) -> Any:
    if isinstance(kind, dict):
        return pa.struct({name: _arrow_type(part) for name, part in kind.items()})
    if isinstance(kind, list):
        return pa.list_(_arrow_type(kind[0]))
    return pa.struct({"bytes": pa.binary(), "path": pa.string()}) if kind == "image" else pa.type_for_alias(kind)


def features(kind: Any) -> dict[str, Any]:
    """What `datasets.Features.from_dict` takes. Lists are `Sequence`, which 3.6 and later releases all read."""
    if isinstance(kind, dict):
        return {name: features(part) for name, part in kind.items()}
    if isinstance(kind, list):
        return {"_type": "Sequence", "feature": features(kind[0])}
    return {"_type": "Image"} if kind == "image" else {"_type": "Value", "dtype": kind}


@cache
def arrow_schema(format_version: int) -> Any:
    """With the `features` that `datasets` finds in a file's metadata."""
    row = row_in(format_version)
    return pa.schema(_arrow_type(row), metadata={"huggingface": json.dumps({"info": {"features": features(row)}})})
