"""Captions to train the stroke detector on: of any size, weight and place, in the styles that subtitlers use."""

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds._util.arrays import Array, Floats, Pixels, as_pixels
from textrbl_ds.builder.sample import captions, lettering, scenery

DRAWN_HEIGHT = 40  # of the ink before it is shrunk, so that an outline or a shadow can be a fraction of a pixel
PAD = 12  # around that ink, for its outline, shadow or box
HEIGHTS = (7, 30)  # of the ink in the picture; larger captions look the same on a coarser level
LANGUAGES = ("en", "en", "en", "zh", "ja")
STYLES = {"outlined": 0.28, "shadowed": 0.24, "boxed": 0.16, "dark on light": 0.1, "plain": 0.22}

Layer = tuple[Array, Array]  # coverage and colour


def _grown(mask: Array, reach: int) -> Array:
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2))


def _ink(random: Generator, height: float, room: int) -> Array:
    """A line that fits `room` once it is shrunk to `height`. The few shipped fonts are bent to stand for many."""
    language = lettering.pick(random, LANGUAGES)
    words = [lettering.pick(random, lettering.phrases(f"caption-{language}")) for _ in range(random.integers(1, 6))]
    case = lettering.pick(random, (str.capitalize, str.title, str.upper))
    text = case(" ".join(words)) if language == "en" else "".join(words)
    stretch = random.uniform(0.65, 1.25) if language == "en" else 1.0
    slant, spacing = 0.2 * (random.random() < 0.2), random.uniform(0, 0.3) * (random.random() < 0.25)
    mask = lettering.ink(text, lettering.pick(random, lettering.FONTS), DRAWN_HEIGHT, stretch, slant, spacing)
    padded = np.pad(mask[:, : int(room * DRAWN_HEIGHT / height) - 2 * PAD], PAD)
    return _grown(padded, int(language == "en" and random.random() < 0.2))


def _layers(random: Generator, ink: Array) -> list[Layer]:
    """From the bottom up."""
    light, dark = np.array(lettering.pick(random, captions.LIGHT_COLOURS)), random.uniform(0, 40, 3)
    style, reach = random.choice(list(STYLES), p=list(STYLES.values())), int(random.integers(2, 8))
    if style == "outlined":
        return [(_grown(ink, reach), dark), (ink, light)]
    if style == "shadowed":
        shadow = cv2.blur(np.roll(ink, (reach, reach), (0, 1)), (int(random.integers(1, 6)),) * 2)
        return [(shadow, dark), (ink, light)]
    if style == "boxed":
        paper = dark + random.uniform(0, 110, 3) * (random.random() < 0.5)
        return [(np.full_like(ink, random.integers(110, 256)), paper), (ink, light)]
    if style == "dark on light":
        return [(np.full_like(ink, random.integers(200, 256)), light), (ink, dark)]
    return [(ink, light)]


def draw_captions(random: Generator, rgb: Pixels) -> Floats:
    """Draw captions all down a picture, some as close as the lines of one subtitle, and return their boxes."""
    boxes: list[tuple[float, float, float, float]] = []
    y = int(random.integers(40))
    while True:
        height = float(np.exp(random.uniform(*np.log(HEIGHTS))))
        ink, zoom = _ink(random, height, rgb.shape[1] - 2), height / DRAWN_HEIGHT
        size = round(ink.shape[1] * zoom), round(ink.shape[0] * zoom)
        if y + size[1] > rgb.shape[0]:
            return np.array(boxes).reshape(-1, 4)
        x = int(random.integers(rgb.shape[1] - size[0] + 1))
        for coverage, colour in _layers(random, ink):
            lettering.paint(rgb, as_pixels(cv2.resize(coverage, size, interpolation=cv2.INTER_AREA)), colour, x, y)
        inset = PAD * zoom - scenery.BOX_PADDING * height
        boxes.append((x + inset, y + inset, size[0] - 2 * inset, size[1] - 2 * inset))
        y += size[1] + int(random.integers(20, 70) if random.random() < 0.8 else -0.15 * height)
