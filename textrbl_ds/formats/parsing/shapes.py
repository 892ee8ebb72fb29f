"""What the annotation tools' formats have in common."""

from collections.abc import Mapping
from math import isnan, nan
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.boxes.fields import name_of

DONT_CARE = ("###", "##DONT#CARE##")
NUMBER = "{:.10g}"  # how a coordinate is written
_TEXT_NAMES = ("text", "transcription", "transcript")


def stem_of(file_name: object) -> str:
    """Of a path as any system writes it."""
    return name_of(PureWindowsPath(str(file_name)).stem)


def outline(points: Any) -> dict[str, Any]:
    """The record fields of a polygon: four corners are a quad, and any other number give their upright box."""
    xs, ys = (pairs := np.asarray(points, dtype=np.float64).reshape(-1, 2)).T.tolist()
    if isnan(sum(xs) + sum(ys)):
        return {"bbox": [nan] * 4}
    left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    if len(xs) == 4 and (xs, ys) != ([left, right, right, left], [top, top, bottom, bottom]):
        return {"quad": pairs.ravel().tolist()}
    return turned_box([left, top, right - left, bottom - top], 0)


def turned_box(box: list[float], degrees: float, about: tuple[float, float] | None = None) -> dict[str, Any]:
    if degrees % 360:
        return {"quad": geometry.rotated(np.array(box), degrees, about).round(4).tolist()}
    return {"bbox": [round(value, 6) for value in box]}


def transcript(text: object) -> dict[str, Any]:
    """The record fields of a transcript that may be a don't-care mark."""
    return {"ignore": True} if text in DONT_CARE else {"text": text} if text not in (None, "") else {}


def text_in(attributes: Mapping[str, Any]) -> Any:
    return next((value for name, value in attributes.items() if str(name).lower() in _TEXT_NAMES), None)
