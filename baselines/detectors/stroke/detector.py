"""The detector on one frame: strokes, density, lines and the SVM on each level of a pyramid."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Ints, Pixels, as_pixels
from textrbl_ds.baselines.detectors.heads.shapes import sigmoid
from textrbl_ds.baselines.detectors.shipped import WEIGHTS
from textrbl_ds.baselines.detectors.stroke import features, lines, maps
from textrbl_ds.baselines.detectors.stroke.svm import SVM
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.resizing import working_side
from textrbl_ds.video.frames import Frame

STEP = 1.6  # between levels
MIN_SIDE = 72  # of the coarsest level, where a line may be a third of the frame high
SMALL_SIDE = 300  # a frame under this starts the pyramid at twice its size
MARGIN = 0.2  # of a line's height: its box reaches beyond the rows of dense strokes
MAX_OVERLAP = 0.4  # of a box's area: two that share more are one line


@dataclass(frozen=True)
class LevelFindings:
    """What one level saw. Boxes are in the frame's pixels."""

    strokes: maps.Strokes
    dense: Pixels
    boxes: Floats
    features: Floats
    margins: Floats
    accepted: Flags


def _best_of_overlapping(boxes: Floats, margins: Floats) -> Flags:
    """Which candidates are text. Of several cuts of one line, only the one with the greatest margin is."""
    accepted = margins > 0
    rows = np.flatnonzero(accepted)
    rows = rows[np.argsort(-margins[rows])]
    areas = geometry.area(boxes[rows])
    overlap = geometry.intersection(boxes[rows, None], boxes[None, rows]) > MAX_OVERLAP * np.minimum.outer(areas, areas)
    for rank, row in enumerate(rows):
        accepted[row] = not (overlap[rank, :rank] & accepted[rows[:rank]]).any()
    return accepted


@dataclass(frozen=True)
class StrokeDetector:
    svm: SVM
    levels: int = 99
    window: tuple[int, int] = maps.WINDOW
    strong_searches: tuple[lines.Search, ...] = lines.STRONG  # by rising floor
    thread_safe = True

    @classmethod
    def load(cls, path: Path | None = None) -> "StrokeDetector":
        return cls(SVM.load(path or WEIGHTS / "stroke.npz"))

    def _pyramid(self, frame: Frame) -> Iterator[Pixels]:
        grey: Array = frame.grey
        zoom = 2.0 if max(frame.size) < SMALL_SIDE else min(1.0, working_side(frame.size) / max(frame.size))
        for number in range(self.levels):
            size = round(frame.size[0] * zoom), round(frame.size[1] * zoom)
            if min(size) < (MIN_SIDE if number else lines.MIN_HEIGHT):
                return
            shrinking = cv2.INTER_AREA if 2 * size[0] < grey.shape[1] else cv2.INTER_LINEAR
            grey = cv2.resize(grey, size, interpolation=cv2.INTER_CUBIC if zoom > 1 else shrinking)
            yield as_pixels(grey)
            zoom /= STEP

    def _candidates(self, strokes: maps.Strokes, dense: Pixels) -> Ints:
        """Lines among all strokes, then among the strong ones alone; one line may be cut in several ways."""
        found = [lines.candidate_lines(strokes, dense, lines.FAINT)]
        for search in self.strong_searches:
            dense = maps.dense_pixels(maps.stronger_than(strokes.response, search.floor), self.window)
            if not cv2.countNonZero(dense):
                break
            found.append(lines.candidate_lines(strokes, dense, search))
        # The searches often agree, and a line needs describing only once.
        distinct = dict.fromkeys(map(tuple, np.vstack(found).tolist()))
        return np.array(list(distinct), np.int64).reshape(-1, 4)

    def scan(self, frame: Frame, known: Floats | None = None) -> Iterator[LevelFindings]:
        """From the finest level. Text that was found on one, or is `known`, is masked on those that follow."""
        masked = np.empty((0, 4)) if known is None else known
        for grey in self._pyramid(frame):
            strokes, back = maps.stroke_map(grey), np.tile(np.array(frame.size) / grey.shape[::-1], 2)
            for x, y, width, height in (masked / back).tolist():
                strokes.response[max(round(y), 0) : round(y + height), max(round(x), 0) : round(x + width)] = 0
            dense = maps.dense_pixels(strokes.response, self.window)
            found = self._candidates(strokes, dense)
            described = (
                features.stroke_features(strokes, grey, frame.rgb, found)
                if len(found)
                else np.empty((0, features.FEATURES))
            )
            boxes = geometry.from_corners(found * back)
            boxes = geometry.clip(boxes + MARGIN * boxes[:, 2:].min(1, keepdims=True) * (-1, -1, 2, 2), frame.size)
            # What mostly covers a find is its outline or its banner.
            fresh = ~(geometry.intersection(boxes[:, None], masked[None]).sum(1) > MAX_OVERLAP * geometry.area(boxes))
            margins = self.svm.margins(described[fresh])
            accepted = _best_of_overlapping(boxes[fresh], margins)
            masked = np.vstack([masked, boxes[fresh][accepted]])
            yield LevelFindings(strokes, dense, boxes[fresh], described[fresh], margins, accepted)

    def __call__(self, frame: Frame, known: Floats | None = None) -> Detections:
        levels = list(self.scan(frame, known))
        boxes = np.vstack([np.empty((0, 4)), *(level.boxes[level.accepted] for level in levels)])
        margins = np.concatenate([np.empty(0), *(level.margins[level.accepted] for level in levels)])
        # Pieces of one line may be found on different levels.
        pieces = np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:], margins])
        found = np.array(lines.joined(pieces.tolist()), np.float64).reshape(-1, 5)
        return Detections(geometry.quads_of(geometry.from_corners(found[:, :4])), sigmoid(2 * found[:, 4]))
