"""`Boxes`, the one table of keyframes, manual subsets, truth and predictions."""

from textrbl_ds.boxes.fields import NO_ID
from textrbl_ds.boxes.table import Boxes, is_blank, literal

__all__ = ["NO_ID", "Boxes", "is_blank", "literal"]
