"""A user's own function as a detector."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.video.frames import Frame

_SHAPES = {4: "bbox", 5: "bbox", 8: "quad", 9: "quad"}


class Plugin:
    """The function takes an RGB array. It returns rows of a bbox or a quad, each with an optional score.

    Or it returns records, which may have `text` and `instance_id` too.
    """

    def __init__(self, function: str | Callable[..., Any]) -> None:
        self._name = function if isinstance(function, str) else getattr(function, "__name__", "the detector")
        if isinstance(function, str):
            sys.path.append(str(Path.cwd()))
            try:
                function = resolve_name(function)
            except (ImportError, AttributeError, ValueError) as error:
                raise InputError(
                    f"--detector {self._name}: {error}. Give module:function, importable from here."
                ) from None
        if not callable(function):
            raise InputError(f"--detector {self._name}: that is not a function.")
        self._function = function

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
