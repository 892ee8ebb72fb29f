"""How a prediction file counts frames and spells boxes, where that is not the project's way."""

from dataclasses import dataclass, replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.inputs.truth import Truth

BOX_FORMATS = ("xywh", "xyxy", "cxcywh")


@dataclass(frozen=True)
class Conventions:
    """None means undeclared: the project's convention is assumed, and checked."""

    frame_base: int | None = None
    box_format: str | None = None
    coordinates: str | None = None  # a config whose pixels they are, or "normalized"

    def __post_init__(self) -> None:
        one_of("--frame-base", str(self.frame_base or 0), ("0", "1"))
        one_of("--box-format", self.box_format or "xywh", BOX_FORMATS)


UNDECLARED = Conventions()


def from_zero(boxes: Boxes) -> Boxes:
    """Frames that were counted from 1. A record placed by its image_id has no frame yet, and keeps none."""
    boxes.refuse(boxes.frame == 0, "its frame is 0, but --frame-base 1 says that frames count from 1.")
    return replace(boxes, frame=np.maximum(boxes.frame - 1, -1))


def as_xywh(boxes: Boxes, box_format: str) -> Boxes:
    if box_format == "xywh":
        return boxes
    start, rest = boxes.bbox[:, :2], boxes.bbox[:, 2:]
    bbox = geometry.from_corners(boxes.bbox) if box_format == "xyxy" else np.hstack([start - rest / 2, rest])
    return replace(boxes, bbox=np.where(boxes.has_quad[:, None], geometry.bounds(boxes.quad), bbox))


def in_pixels(boxes: Boxes, coordinates: str, truth: Truth, config: str) -> Boxes:
    """In the pixels of `config`. `boxes` are numbered by the truth's videos."""
    scale = truth.scale_of(config)
    if coordinates == "normalized":
        if not truth.sizes.all():
            raise InputError(
                f"{truth.source}: it gives no frame size, so 0-1 coordinates cannot be scaled. Give pixels."
            )
        return boxes.scaled(*truth.sizes_in(config)[boxes.video].T.astype(np.float64))
    factor = truth.scale_of(coordinates) / scale
    boxes = boxes.scaled(factor, factor)
    # Low-resolution labels are clipped to their cropped frame.
    return replace(boxes, bbox=geometry.clip(boxes.bbox, truth.sizes_in(config)[boxes.video])) if factor < 1 else boxes
