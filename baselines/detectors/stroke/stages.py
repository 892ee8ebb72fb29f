"""The four stages of the paper's Figure 2, as a picture."""

from pathlib import Path

import numpy as np

from textrbl_ds import drawing
from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.files import PathLike
from textrbl_ds.baselines.detectors.stroke.detector import StrokeDetector
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.outputs import check_output, is_marked
from textrbl_ds.video.frames import Frame

WIDTH = 560


def draw_stages(frame: Frame, weights: PathLike | None, path: Path) -> None:
    """The two maps are those of the finest level; the boxes are of all levels."""
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path}: end the name with .png or .jpg.")
    check_output(path, "a picture that textrbl drew", is_marked)
    if not (levels := list(StrokeDetector.load(None if weights is None else Path(weights)).scan(frame))):
        raise InputError("--stages: the frame is too small to hold text.")

    def layer(boxes: Floats, colour: drawing.Colour) -> list[tuple[Boxes, list[drawing.Colour]]]:
        return [(Boxes.of([""], np.zeros(len(boxes), dtype=np.int64), bbox=boxes), [colour] * len(boxes))]

    boxes = np.vstack([level.boxes for level in levels])
    accepted = np.concatenate([level.accepted for level in levels])
    panels = [
        drawing.panel(np.dstack([levels[0].strokes.response] * 3), WIDTH, caption="(a) stroke map"),
        drawing.panel(np.dstack([levels[0].dense * 255] * 3), WIDTH, caption="(b) high stroke density"),
        drawing.panel(frame.rgb, WIDTH, layer(boxes, drawing.AMBER), "(c) candidate lines"),
        drawing.panel(frame.rgb, WIDTH, layer(boxes[accepted], drawing.GREEN), "(d) after the SVM"),
    ]
    drawing.save(drawing.sheet(panels, 2), path)
