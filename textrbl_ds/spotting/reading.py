"""What a reader is, and reading a line whichever way it runs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from textrbl_ds._util.arrays import Floats, Pixels
from textrbl_ds.spotting.crops import rectified, sides, widened
from textrbl_ds.spotting.detection import Detections, Detector
from textrbl_ds.video.frames import Frame

CROP_HEIGHT = 48
TALL = 1.5  # the height over the width from which a line may run down or up
UPRIGHT = 0.8  # the confidence from which a level line is not tried upside down
TURN_PENALTY = 0.1  # in confidence: most text runs the usual way


@dataclass(frozen=True)
class Reading:
    """What a reader made of one crop."""

    text: str
    confidence: float  # 0 to 1
    # From a reader that knows them: each character's middle as a share of the crop's width, and the least sure one's
    # probability.
    places: Sequence[float] | None = None
    weakest: float | None = None


# From upright RGB crops, `CROP_HEIGHT` pixels high, to a reading of each. One that has a `margin` sees so many heights
# more at each end of a line.
Reader = Callable[[Sequence[Pixels]], list[Reading]]


def turned(quad: Floats, quarters: int) -> Floats:
    """The same quad, starting so many corners further clockwise."""
    return np.roll(quad, -2 * quarters, axis=-1)


def read_as_given(rgb: Pixels, quads: Sequence[Floats], reader: Reader) -> list[Reading]:
    """Each quad's text, taking its first corner as the text's top left."""
    margins = [getattr(reader, "margin", 0) * height / max(width, 1) for width, height in map(sides, quads)]
    crops = [rectified(rgb, widened(quad, margin, 0), CROP_HEIGHT) for quad, margin in zip(quads, margins)]
    return [
        replace(reading, places=reading.places and [place * (1 + 2 * margin) - margin for place in reading.places])
        for reading, margin in zip(reader(crops) if crops else [], margins)
    ]


def read_any_way(rgb: Pixels, quads: Floats, reader: Reader) -> list[tuple[Floats, Reading]]:
    """Each quad's text, and the quad restarted at that text's top left. The likeliest direction is tried first."""
    tall = [height >= TALL * width for width, height in map(sides, quads)]
    likeliest = [turned(quad, int(is_tall)) for quad, is_tall in zip(quads, tall)]
    best = list(zip(likeliest, read_as_given(rgb, likeliest, reader)))
    others = [
        (row, turned(quads[row], quarters))
        for row, (_, reading) in enumerate(best)
        for quarters in ((3, 0) if tall[row] else (2,) if reading.confidence < UPRIGHT else ())
    ]
    merits = [_merit(reading) + TURN_PENALTY for _, reading in best]
    for (row, quad), reading in zip(others, read_as_given(rgb, [quad for _, quad in others], reader)):
        if reading.confidence >= UPRIGHT and _merit(reading) > merits[row]:
            best[row], merits[row] = (quad, reading), _merit(reading)
    return best


def _merit(reading: Reading) -> float:
    """A sure single character proves less than a sure word: nearly any shape is like one."""
    return reading.confidence * (1 - 0.4 / max(len(reading.text), 1))


def word_spans(reading: Reading) -> list[tuple[str, float, float]]:
    """Each word of a line, with where it begins and ends as shares of the line's length.

    >>> word_spans(Reading("TO LET", 1.0, [0.1, 0.2, 0.4, 0.7, 0.8, 0.9]))
    [('TO', 0.0, 0.28), ('LET', 0.62, 1.0)]
    """
    count = len(reading.text)
    places = np.array(reading.places) if reading.places else (np.arange(count) + 0.5) / max(count, 1)
    words = list(re.finditer(r"\S+", reading.text))
    steps = [step for word in words for step in np.diff(places[word.start() : word.end()]).tolist()]
    reach = 0.8 * (float(np.median(steps)) if steps else 1 / max(count, 1))
    spans = []
    for number, word in enumerate(words):
        start = 0.0 if number == 0 else max(float(places[word.start()]) - reach, 0.0)
        end = 1.0 if number == len(words) - 1 else min(float(places[word.end() - 1]) + reach, 1.0)
        spans.append((word[0], round(start, 4), round(end, 4)))
    return spans


def part_of(quads: Floats, start: float, end: float) -> Floats:
    """The stretch of each line between two shares of its length."""
    top_left, top_right, bottom_right, bottom_left = np.split(quads, 4, axis=-1)
    top, bottom = top_right - top_left, bottom_right - bottom_left
    corners = top_left + start * top, top_left + end * top, bottom_left + end * bottom, bottom_left + start * bottom
    return np.concatenate(corners, axis=-1)


@dataclass(frozen=True)
class DetectAndRead:
    """A detector whose boxes get a reader's transcripts. A score becomes the product of both models'."""

    detector: Detector
    reader: Reader
    words: bool = False  # split each line at its spaces

    def __call__(self, frame: Frame) -> Detections:
        found = self.detector(frame)
        lines = read_any_way(frame.rgb, found.quads, self.reader)
        scores = np.nan_to_num(found.scores, nan=1) * [reading.confidence for _, reading in lines]
        if not self.words:
            return replace(found, scores=scores, texts=[reading.text or None for _, reading in lines])
        words = [
            (part_of(quad, start, end), score, word or None)
            for (quad, reading), score in zip(lines, scores.tolist())
            for word, start, end in word_spans(reading) or [("", 0.0, 1.0)]
        ]
        return replace(Detections.of([word[:2] for word in words]), texts=[word[2] for word in words])
