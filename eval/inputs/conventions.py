"""How a prediction file counts frames and spells boxes, where that is not the project's way."""

import re
import shlex
from dataclasses import dataclass, replace

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Ints
from textrbl_ds.boxes import Boxes, is_blank
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.inputs.truth import Truth

BOX_FORMATS = ("xywh", "xyxy", "cxcywh", "yxyx", "yxhw")
CORNER_FORMATS = ("xyxy", "yxyx")
NORMALIZED = "normalized"
# The ways to resize a frame, as `--coordinates` begins them: 640x360, longer960, letterbox640, scale0.5.
TO_SIZE, LONGER_SIDE, LETTERBOX, SCALE = RESIZINGS = ("", "longer", "letterbox", "scale")
_NUMBER = r"([0-9]{1,7}(?:\.[0-9]{1,9})?)"
_RESIZED = re.compile(rf"({'|'.join(RESIZINGS)}){_NUMBER}(?:x{_NUMBER})?")


@dataclass(frozen=True)
class Conventions:
    """Those of one file. None means undeclared: the project's convention is assumed, and checked."""

    frame_base: int | None = None
    box_format: str | None = None
    coordinates: str | None = None  # a config whose pixels they are, "normalized", or a resized frame
    owner: str | None = None  # where several files are scored together, how a flag names this one

    def __post_init__(self) -> None:
        one_of("--frame-base", str(self.frame_base or 0), ("0", "1"))
        one_of("--box-format", self.box_format or "xywh", BOX_FORMATS)

    def flag(self, option: str, value: object) -> str:
        """What declares a convention for this file, as it is typed.

        >>> UNDECLARED.flag("--frame-base", 1), Conventions(owner="b.json").flag("--coordinates", "raw")
        ('--frame-base 1', '--coordinates b.json=raw')
        """
        return f"{option} {shlex.quote(str(value) if self.owner is None else f'{self.owner}={value}')}"


UNDECLARED = Conventions()


def from_zero(boxes: Boxes) -> Boxes:
    """Frames that were counted from 1. A record placed by its image_id has no frame yet, and keeps none."""
    boxes.refuse(boxes.frame == 0, "its frame is 0, but --frame-base 1 says that frames count from 1.")
    return replace(boxes, frame=np.maximum(boxes.frame - 1, -1))


def as_xywh(boxes: Boxes, box_format: str | None) -> Boxes:
    """With x before y, and each `bbox` as its top left corner and its size."""
    if box_format in ("yxyx", "yxhw"):
        quad = boxes.quad if is_blank(boxes.quad) else boxes.quad[:, [1, 0, 3, 2, 5, 4, 7, 6]]
        boxes = replace(boxes, bbox=boxes.bbox[:, [1, 0, 3, 2]], quad=quad)
    if box_format in (None, "xywh", "yxhw"):
        return boxes
    start, rest = boxes.bbox[:, :2], boxes.bbox[:, 2:]
    bbox = geometry.from_corners(boxes.bbox) if box_format in CORNER_FORMATS else np.hstack([start - rest / 2, rest])
    return replace(boxes, bbox=np.where(boxes.has_quad[:, None], geometry.bounds(boxes.quad), bbox))


def resizing(kind: str, numbers: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    """The factors and then the shifts, `[frame, (x, y)]`, that take frames of these sizes to resized ones.

    `numbers` are for x and y: the new size, or under `SCALE` the factors. A letterbox has the frame in its middle.
    """
    factors = np.ones(sizes.shape) * numbers if kind == SCALE else numbers / sizes
    if kind in (LONGER_SIDE, LETTERBOX):
        factors = factors.min(1, keepdims=True).repeat(2, axis=1)
    return factors, (numbers - factors * sizes) / 2 * (kind == LETTERBOX)


def _from_resized(boxes: Boxes, kind: str, numbers: Floats, truth: Truth, config: str) -> Boxes:
    if not numbers.all():
        raise InputError("--coordinates: a frame cannot have a size of 0.")
    if kind != SCALE and not truth.sizes.all():
        raise InputError(
            f"{truth.source}: it gives no frame size, so these coordinates cannot be scaled. Give pixels, or their"
            " ratio to the truth's for x and y, as in --coordinates scale0.5x0.75."
        )
    factors, shifts = (part[boxes.video] for part in resizing(kind, numbers, truth.sizes_in(config)))
    quad = boxes.quad if is_blank(boxes.quad) else (boxes.quad - np.tile(shifts, 4)) / np.tile(factors, 4)
    return replace(boxes, bbox=(boxes.bbox - np.pad(shifts, ((0, 0), (0, 2)))) / np.tile(factors, 2), quad=quad)


def in_pixels(boxes: Boxes, coordinates: str | None, truth: Truth, config: str) -> Boxes:
    """In the pixels of `config`. `boxes` are numbered by the truth's videos."""
    if coordinates is None:
        return boxes
    if resized := _RESIZED.fullmatch("1" if coordinates == NORMALIZED else coordinates):
        kind, x, y = resized.groups()
        return _from_resized(boxes, kind, np.array([float(x), float(y or x)]), truth, config)
    factor = truth.scale_of(coordinates) / truth.scale_of(config)
    boxes = boxes.scaled(factor, factor)
    # Low-resolution labels are clipped to their cropped frame.
    return replace(boxes, bbox=geometry.clip(boxes.bbox, truth.sizes_in(config)[boxes.video])) if factor < 1 else boxes


def converted(boxes: Boxes, conventions: Conventions, truth: Truth, config: str) -> Boxes:
    """Boxes that follow `conventions`, as the project spells them in `config`."""
    return in_pixels(as_xywh(boxes, conventions.box_format), conventions.coordinates, truth, config)
