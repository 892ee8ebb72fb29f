"""The fields of a record: their names as people spell them, their limits, and what stands in for a missing one."""

import re
from collections.abc import Hashable
from functools import lru_cache
from hashlib import sha256
from itertools import chain
from typing import Any
from unicodedata import normalize

import numpy as np

from textrbl_ds._util.arrays import Array

NO_ID = -1
MAX_FRAME = 100_000_000
MAX_COORDINATE = 10_000_000
MAX_WHOLE = 2**53
FIRST_WORD_ID = 2**48
PERSON, MODEL = "person", "model"  # the values of `origin`

TRUTHS = {"true": True, "yes": True, "y": True, "1": True, "1.0": True}  # how a flag is spelled, in lower case
TRUTHS |= {"false": False, "no": False, "n": False, "0": False, "0.0": False}

# What each column of `Boxes` holds where a record is silent.
BLANKS: dict[str, Array] = {
    "video": np.array(0),
    "frame": np.array(-1),
    "bbox": np.full(4, np.nan),
    "quad": np.full(8, np.nan),
    "instance_id": np.array(NO_ID),
    "text": np.array(None, dtype=object),
    "score": np.array(np.nan),
    "confidence": np.array(np.nan),
    "ignore": np.array(False),
    "keyframe": np.array(True),
    "outside": np.array(False),
    "model_made": np.array(False),
    "image_id": np.array(NO_ID),
    "record": np.array(0),
}
FIELDS = ("video_id", "config", "origin", *(name for name in BLANKS if name not in ("video", "model_made", "record")))
# Sets of columns that together spell a box or a quad.
QUAD_COLUMNS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
BOX_COLUMNS = (("x", "y", "width", "height"), ("x", "y", "w", "h"), ("left", "top", "width", "height"))
CORNER_COLUMNS = (("x1", "y1", "x2", "y2"), ("xmin", "ymin", "xmax", "ymax"), ("left", "top", "right", "bottom"))
COORDINATES = frozenset(chain(QUAD_COLUMNS, *BOX_COLUMNS, *CORNER_COLUMNS))
_SPELLINGS = {name.replace("_", ""): name for name in (*FIELDS, *COORDINATES)}
_SPELLINGS |= {"trackid": "instance_id"} | dict.fromkeys(("utf8string", "transcription", "transcript"), "text")


@lru_cache(256)
def field_name(name: Hashable) -> str:
    """The record field that a heading such as `Video ID` means; other headings come back in lower case."""
    plain = re.sub(r"[\s_-]", "", str(name)).lower()
    return _SPELLINGS.get(plain, plain)


def name_of(value: object) -> str:
    """A video's name from a cell: 7 and 7.0 are "7", and accents are composed as most file systems leave them."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return normalize("NFC", str(value).strip())


def number_of(value: Any) -> float:
    """An ID as a number. One that is a word gets it from its spelling alone, so that it is the same in every file."""
    try:
        return float(value)
    except ValueError:
        return FIRST_WORD_ID + int.from_bytes(sha256(value.strip().encode()).digest()[:6])
