"""A user's own function as a detector or a reader."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from textrbl_ds._util.arrays import Pixels
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.reading import Reading
from textrbl_ds.video.frames import Frame

_SHAPES = {4: "bbox", 5: "bbox", 8: "quad", 9: "quad"}


def users_function(option: str, given: str | Callable[..., Any]) -> tuple[str, Callable[..., Any]]:
    """What messages call it, and the function itself."""
    if not isinstance(given, str):
        name, function = getattr(given, "__name__", f"the {option}"), given
    else:
        sys.path.append(str(Path.cwd()))
        try:
            name, function = given, resolve_name(given)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"--{option} {given}: {error}. Give module:function, importable from here.") from None
    if not callable(function):
        raise InputError(f"--{option} {name}: that is not a function.")
    return name, function


class PluginDetector:
    """The function takes an RGB array. It returns rows of a bbox or a quad, each with an optional score.

    Or it returns records, which may have `text` and `instance_id` too.
    """

    def __init__(self, function: str | Callable[..., Any]) -> None:
        self._name, self._function = users_function("detector", function)

    def __call__(self, frame: Frame) -> Detections:
        found, source = self._function(frame.rgb.copy()), f"what {self._name} returned for frame {frame.index}"
        try:
            rows = [] if found is None else list(found)
            records = [{**(row if isinstance(row, Mapping) else _record(row)), "frame": 0} for row in rows]
        except (TypeError, ValueError, KeyError):
            raise InputError(
                f"{source} is not a list of [x, y, width, height] or of 8 corner numbers, with or without a score."
            ) from None
        boxes = Boxes.from_records(records, source, "frame")
        return Detections(boxes.outlines, np.array(boxes.score), boxes.text.tolist(), np.array(boxes.instance_id))


def _record(row: Any) -> dict[str, Any]:
    numbers = np.asarray(row, dtype=np.float64).ravel().tolist()
    shape = {_SHAPES[len(numbers)]: numbers[: len(numbers) // 4 * 4]}
    return {**shape, "score": numbers[-1]} if len(numbers) % 2 else shape


class PluginReader:
    """The function takes one upright RGB crop. It returns the text or None, or the text and a confidence."""

    def __init__(self, function: str | Callable[..., Any]) -> None:
        self._name, self._function = users_function("reader", function)

    def __call__(self, crops: Sequence[Pixels]) -> list[Reading]:
        return [self._reading(self._function(crop)) for crop in crops]

    def _reading(self, returned: object) -> Reading:
        match returned:
            case None:
                return Reading("", 0.0)
            case str(text):
                return Reading(text.strip(), float(bool(text.strip())))
            case [str(text), float() | int() | np.floating() as confidence] if 0 <= confidence <= 1:
                return Reading(text.strip(), float(confidence))
        raise InputError(
            f"{self._name} returned {returned!r:.60}. A reader returns text, or text and a confidence from 0 to 1."
        )
