"""Scene text in blurry, low-resolution video: the records, video reading, trackers and dataset loading."""

from typing import TYPE_CHECKING

from textrbl_ds.errors import InputError
from textrbl_ds.lazy import exports

__version__ = "0.2.0"
__all__ = ["Boxes", "InputError", "convert", "load", "open_video", "read_boxes", "write_boxes"]

if TYPE_CHECKING:
    from textrbl_ds.boxes import Boxes
    from textrbl_ds.formats import convert, read_boxes, write_boxes
    from textrbl_ds.loading import load
    from textrbl_ds.video import open_video
else:
    __getattr__ = exports(
        __name__,
        {
            "Boxes": "boxes",
            "convert": "formats",
            "load": "loading",
            "open_video": "video",
            "read_boxes": "formats",
            "write_boxes": "formats",
        },
    )
