"""What the annotation tools' formats have in common."""

from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.validation import name_of

DONT_CARE = ("###", "##DONT#CARE##")
_TEXT_NAMES = ("text", "transcription", "transcript")


def stem_of(file_name: object) -> str:
    """Of a path as any system writes it."""
    return name_of(PureWindowsPath(str(file_name)).stem)


def outline(points: Any) -> dict[str, Any]:
    """The record fields of a polygon: four corners are a quad, and any other number give their upright box."""
    flat = np.asarray(points, dtype=np.float64).reshape(-1, 2).ravel()
    if len(flat) == 8 and (flat != geometry.quads_of(geometry.bounds(flat))).any():
        return {"quad": flat.tolist()}
    return {"bbox": geometry.bounds(flat).round(6).tolist()}


def turned_box(box: list[float], degrees: float, about: tuple[float, float] | None = None) -> dict[str, Any]:
    if degrees % 360:
        return {"quad": geometry.rotated(np.array(box), degrees, about).round(4).tolist()}
    return {"bbox": [round(value, 6) for value in box]}


def transcript(text: object) -> dict[str, Any]:
    """The record fields of a transcript that may be a don't-care mark."""
    return {"ignore": True} if text in DONT_CARE else {"text": text} if text not in (None, "") else {}


def text_in(attributes: Mapping[str, Any]) -> Any:
    return next((value for name, value in attributes.items() if str(name).lower() in _TEXT_NAMES), None)


def number(value: float) -> str:
    return f"{value:.10g}"
