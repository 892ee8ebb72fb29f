"""Training crops: a random view of an example perhaps with rendered text, recoloured and perhaps degraded."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Pixels, as_pixels
from textrbl_ds.baselines.training.examples import Example, Examples, has_text
from textrbl_ds.baselines.training.rendered_text import draw_text, font_files
from textrbl_ds.baselines.training.words import lines_of
from textrbl_ds.builder.degradations import config_named
from textrbl_ds.builder.degradations.augmentation import degrade_for_training
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.defaults import LEVELS, LINE, WORD
from textrbl_ds.spotting.resizing import fitted, working_side

MIN_HEIGHT = 7  # pixels; lower text is neither taught nor held against the network
MIN_STORED_HEIGHT = 3  # the same in a low-resolution config's own pixels
MAX_WORD_HEIGHT = 80
JOINED = 0.25  # the share of the line heads' examples that are labelled by word, if any are
ZOOMS = {LINE: (0.55, 1.5), WORD: (0.65, 1.5)}
STEEP = {LINE: 0.3, WORD: 0.08}  # the share of views that are turned far
_BACKDROPS = 48
_CACHED = 300


class Crop(NamedTuple):
    image: Pixels
    quads: Floats
    ignore: Flags


@lru_cache(_BACKDROPS)
def _backdrop(number: int) -> Pixels:
    # The three-part seed shares no stream with `textrbl sample`, whose seeds have two.
    return scenery.backdrop(np.random.default_rng([number, 1, 1]), (1200, 720))


def _view(random: Generator, whole: Crop, level: str, side: int, on_text: bool = False) -> Crop:
    """Zoomed, turned and cut. With `on_text` most views are near some text; the others fall anywhere."""
    zoom, steep = np.exp(random.uniform(*np.log(ZOOMS[level]))), random.random() < STEEP[level]
    turn = random.uniform(-1, 1) * random.choice([0.8, 1.6]) if steep else random.normal(0, 0.1)
    size = np.array(whole.image.shape[1::-1])
    centre = random.uniform(0, size)
    if on_text and not whole.ignore.all() and random.random() < 0.85:
        corners = whole.quads[random.choice(np.flatnonzero(~whole.ignore))].reshape(4, 2)
        centre = random.dirichlet(np.ones(4)) @ corners + random.uniform(-0.35, 0.35, 2) * side / zoom
    reach = np.minimum(0.42 * side / zoom, size / 2)
    stretch = np.diag([np.exp(random.normal(0, 0.1)), 1, 1])
    matrix = scenery.similarity(np.zeros(2), np.full(2, side / 2), zoom, turn) @ stretch
    matrix = matrix @ scenery.similarity(np.clip(centre, reach, size - reach), np.zeros(2))
    image: Array = cv2.warpAffine(
        whole.image, scenery.between_pixels(matrix)[:2], (side, side), borderValue=(115, 115, 115)
    )
    return Crop(image, geometry.transformed(whole.quads, matrix), whole.ignore)


def _with_text(random: Generator, crop: Crop, level: str, fonts: Sequence[Path]) -> Crop:
    image, quads, side = crop.image, crop.quads, crop.image.shape[0]
    for _ in range(random.integers(1, 5)):
        quads = np.vstack([quads, draw_text(random, image, geometry.bounds(quads), level, fonts)])
    ignore = np.append(crop.ignore, np.zeros(len(quads) - len(crop.quads), dtype=bool))
    if random.random() < 0.1:
        pole = camera.passing_pole(random, (side, side), 1, random.uniform(0.05, 0.15)).texture
        left, boxes = int(random.integers(side - pole.shape[1])), geometry.bounds(quads)
        image[:, left : left + pole.shape[1]] = pole
        hidden = geometry.intersection(boxes, np.array([left, 0, pole.shape[1], side]))
        ignore |= hidden > camera.MAX_HIDDEN * geometry.area(boxes)
    return Crop(image, quads, ignore)


def _heights(quads: Floats) -> Floats:
    """The shorter side of each."""
    heights: Floats = np.linalg.norm(np.diff(quads.reshape(-1, 4, 2)[:, :3], axis=1), axis=2).min(1)
    return heights


def _at_working_size(example: Example) -> Crop:
    """As the network would see it; but smaller if its words are so large that a crop would show only letters."""
    frame, boxes = example.frame(), example.boxes
    side = working_side(frame.size, example.level)
    if example.level == WORD and has_text([example]):
        typical = max(float(np.median(_heights(boxes.outlines[~boxes.ignore]))), 1)
        side = min(side, round(max(frame.size) * MAX_WORD_HEIGHT / typical))
    image, back = fitted(frame.rgb, side, 1)
    return Crop(image, boxes.outlines / np.tile(back, 4), boxes.ignore)


def _recoloured(random: Generator, image: Array) -> Pixels:
    saturation, gain = random.uniform(0.4, 1.3), random.uniform(0.6, 1.3) * random.uniform(0.9, 1.1, (3, 1))
    mixing = gain * (saturation * np.eye(3) + (1 - saturation) / 3)
    mixing = random.permutation(mixing) if random.random() < 0.4 else mixing
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, random.uniform(-25, 25))]))
    return as_pixels(255 - image if random.random() < 0.05 else image)


class Cropper:
    """Crops of the training examples, for the heads of either level.

    Args:
        examples: Those labelled by word serve the line heads too, with their words joined.
        side: Of a crop, in pixels.
        rendered: The share of crops with rendered text. A quarter of those show a rendered street, and no example.
        fonts: For that text; by default the sample's.
    """

    def __init__(self, examples: Examples, side: int, rendered: float, fonts: Sequence[Path] = ()) -> None:
        self._examples, self._side, self._rendered = examples, side, rendered
        self._fonts = fonts or font_files(None)
        self._whole = lru_cache(_CACHED)(lambda number: _at_working_size(examples.train[number]))
        # An example with more text is drawn more often, by the root of its count.
        self._numbers = {
            level: tuple(
                number
                for number, example in enumerate(examples.train)
                if example.level == level
                for _ in range(round(2 * np.sqrt(max((~example.boxes.ignore).sum(), 0.25))))
            )
            for level in LEVELS
        }

    def _example(self, random: Generator, level: str) -> Crop:
        joined = level == LINE and self._numbers[WORD] and random.random() < JOINED
        whole = self._whole(lettering.pick(random, self._numbers[WORD if joined else level]))
        return Crop(whole.image, *lines_of(whole.quads, whole.ignore)) if joined else whole

    def __call__(self, random: Generator, level: str = LINE) -> Crop:
        draw = random.random()
        if draw < self._rendered / 4:
            street = Crop(_backdrop(int(random.integers(_BACKDROPS))), np.empty((0, 8)), np.empty(0, dtype=bool))
            crop = _view(random, street, level, self._side)
            crop = crop._replace(image=crop.image // 3) if random.random() < 0.3 else crop
        else:
            crop = _view(random, self._example(random, level), level, self._side, on_text=draw >= self._rendered)
        if draw < self._rendered:
            crop = _with_text(random, crop, level, self._fonts)
        config = lettering.pick(random, self._examples.degrade)
        image = degrade_for_training(_recoloured(random, crop.image), config, random)
        lowest = max(MIN_HEIGHT, MIN_STORED_HEIGHT * config_named(config).scale)
        return Crop(image, crop.quads, crop.ignore | (_heights(crop.quads) < lowest))
