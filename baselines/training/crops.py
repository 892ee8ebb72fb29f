"""Training crops: a random view of an example or of rendered signs, recoloured and perhaps degraded."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Pixels, as_pixels
from textrbl_ds.baselines.training.examples import Example, Examples
from textrbl_ds.builder.degradations.augmentation import degrade_for_training
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.spotting.resizing import fitted

MIN_HEIGHT = 7  # pixels; lower text is neither taught nor held against the network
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


def _view(random: Generator, whole: Crop, side: int) -> Crop:
    zoom = np.exp(random.uniform(np.log(0.55), np.log(1.4)))
    turn = random.normal(0, 0.12) if random.random() < 0.75 else random.uniform(-1, 1) * random.choice([0.8, 1.6])
    size = np.array(whole.image.shape[1::-1])
    centre = random.uniform(0, size)
    if not whole.ignore.all() and random.random() < 0.7:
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


def _phrase(random: Generator) -> str:
    """Half are letters of one phrase's language in random order, so that the phrases cannot be learnt by heart."""
    if random.random() < 0.5:
        return lettering.sign_phrase(random)
    letters = list(
        "".join(lettering.phrases(lettering.pick(random, ("en", "en", "caption-en", "caption-zh", "zh", "ja"))))
    )
    words = [
        "".join(random.choice(letters, random.integers(2, 8))).replace(" ", "e") for _ in range(random.integers(1, 4))
    ]
    return " ".join(words).upper() if random.random() < 0.3 else " ".join(words)


def _with_signs(random: Generator, crop: Crop, count: int) -> Crop:
    image, quads, side = crop.image, crop.quads, crop.image.shape[0]
    for _ in range(count):
        texts = [_phrase(random) for _ in range(random.choice([1, 1, 2, 3]))]
        board, on_board = scenery.sign(random, texts, round(np.exp(random.uniform(np.log(8), np.log(50)))))
        sides = np.array(board.shape[1::-1], dtype=np.float64)
        turn = random.normal(0, 0.08 if random.random() < 0.8 else 0.6)
        matrix = scenery.similarity(sides / 2, random.uniform(0.1, 0.9, 2) * side, 1, turn)
        outline = geometry.bounds(geometry.transformed(geometry.quads_of(np.array([0, 0, *sides])), matrix))
        if not geometry.intersection(geometry.bounds(quads), outline).any():
            scenery.hang(image, (board * random.uniform(0.55, 1)).astype(np.uint8), matrix)
            quads = np.vstack([quads, geometry.transformed(on_board, matrix)])
    ignore = np.append(crop.ignore, np.zeros(len(quads) - len(crop.quads), dtype=bool))
    if random.random() < 0.15:
        pole = camera.passing_pole(random, (side, side), 1, random.uniform(0.05, 0.15)).texture
        left, boxes = int(random.integers(side - pole.shape[1])), geometry.bounds(quads)
        image[:, left : left + pole.shape[1]] = pole
        hidden = geometry.intersection(boxes, np.array([left, 0, pole.shape[1], side]))
        ignore |= hidden > camera.MAX_HIDDEN * geometry.area(boxes)
    return Crop(image, quads, ignore)


def _recoloured(random: Generator, image: Array) -> Pixels:
    saturation, gain = random.uniform(0.4, 1.3), random.uniform(0.6, 1.3) * random.uniform(0.9, 1.1, (3, 1))
    mixing = gain * (saturation * np.eye(3) + (1 - saturation) / 3)
    mixing = random.permutation(mixing) if random.random() < 0.4 else mixing
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, random.uniform(-25, 25))]))
    return as_pixels(255 - image if random.random() < 0.1 else image)


class Cropper:
    """`rendered` is the share of crops with rendered signs: two thirds on rendered streets, the rest on examples."""

    def __init__(self, examples: Examples, side: int, rendered: float) -> None:
        self._examples, self._side, self._rendered = examples, side, rendered
        self._whole = lru_cache(_CACHED)(lambda number: self._at_working_size(examples.train[number]))

    @staticmethod
    def _at_working_size(example: Example) -> Crop:
        image, back = fitted(example.frame().rgb, None, 1)
        return Crop(image, example.boxes.outlines / np.tile(back, 4), example.boxes.ignore)

    def __call__(self, random: Generator) -> Crop:
        draw = random.random()
        if draw < self._rendered * 2 / 3:
            street = Crop(_backdrop(int(random.integers(_BACKDROPS))), np.empty((0, 8)), np.empty(0, dtype=bool))
            crop = _view(random, street, self._side)
            crop = crop._replace(image=crop.image // 3) if random.random() < 0.3 else crop
        else:
            crop = _view(random, self._whole(int(random.integers(len(self._examples.train)))), self._side)
        if draw < self._rendered:
            crop = _with_signs(random, crop, int(random.integers(1, 6)))
        image = degrade_for_training(
            _recoloured(random, crop.image), lettering.pick(random, self._examples.degrade), random
        )
        corners = crop.quads.reshape(-1, 4, 2)
        heights = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2).min(1)
        return Crop(image, crop.quads, crop.ignore | (heights < MIN_HEIGHT))
