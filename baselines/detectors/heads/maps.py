"""The way from a frame to a network's maps and on to boxes, whatever runs the network."""

from collections.abc import Callable, Mapping

from textrbl_ds._util.arrays import Array, Pixels
from textrbl_ds.baselines.detectors.heads import level_of, module_of
from textrbl_ds.baselines.detectors.heads.joining import whole_lines
from textrbl_ds.defaults import LINE
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.resizing import fitted, working_side
from textrbl_ds.video.frames import Frame

STRIDE = 2  # image pixels to one map pixel
MULTIPLE = 32  # of which an image's sides must be


def decode(head: str, maps: Array) -> Detections:
    """In map pixels, from a head's `[channel, row, column]` logits."""
    found = module_of(head).decode(maps)
    return whole_lines(found) if level_of(head) == LINE else found


def detect(
    frame: Frame, level: str, side: int | None, maps_of: Callable[[Pixels], Mapping[str, Array]]
) -> dict[str, Detections]:
    """Each head's detections, in the frame's pixels.

    Args:
        frame: Of any size.
        level: Whether the heads find lines or words.
        side: The longer side at which the network sees it, if not the usual one for that level.
        maps_of: From `[row, column, RGB]` bytes to each head's `[channel, row, column]` logits.
    """
    image, back = fitted(frame.rgb, side or working_side(frame.size, level), MULTIPLE)
    return {head: decode(head, maps).scaled(back * STRIDE) for head, maps in maps_of(image).items()}
