"""Phrases, and their ink. The fonts are subsets of Noto CJK that hold ASCII and the characters of `phrases.txt`."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import TypeVar

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from textrbl_ds._util.arrays import Array, Pixels, as_pixels

FONTS = ("sans", "sans-bold", "sans-bold", "serif", "serif-bold")
SIGN_LANGUAGES = {"en": 0.58, "zh": 0.16, "ja": 0.08, "ru": 0.08, "ko": 0.06, "el": 0.04}
_HERE = Path(__file__).parent
FONT_FOLDER = _HERE / "fonts"
_FREETYPE = Lock()  # a face is not safe to share between threads
_Item = TypeVar("_Item")


@cache
def phrases(language: str) -> tuple[str, ...]:
    lines = (_HERE / "phrases.txt").read_text("utf-8").splitlines()
    return tuple(dict(line.split(" ", 1) for line in lines)[language].split("|"))


def pick(random: Generator, items: tuple[_Item, ...]) -> _Item:
    return items[int(random.integers(len(items)))]


def sign_phrase(random: Generator) -> str:
    return pick(random, phrases(str(random.choice(list(SIGN_LANGUAGES), p=list(SIGN_LANGUAGES.values())))))


@cache
def _face(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(FONT_FOLDER / f"{name}.otf", size, layout_engine=ImageFont.Layout.BASIC)


def ink(text: str, font: str, height: int, stretch: float = 1.0, slant: float = 0.0, spacing: float = 0.0) -> Pixels:
    """Coverage from 0 to 255, cut to the ink and `height` pixels high. `spacing` is added between letters, in ems."""
    size = 64 if height < 56 else 128
    with _FREETYPE:
        face = _face(font, size)
        canvas = Image.new("L", (int(face.getlength(text) + size * (2 + spacing * len(text))), 2 * size))
        x = float(size)
        for run in text if spacing else [text]:
            ImageDraw.Draw(canvas).text((x, size // 8), run, 255, face)
            x += face.getlength(run) + spacing * size
    mask: Array = np.asarray(canvas)
    if slant:
        mask = cv2.warpAffine(mask, np.array([[1, -slant, slant * size], [0, 1, 0]]), canvas.size)
    x, y, w, h = cv2.boundingRect(mask)
    width = max(1, round(w * stretch * height / h))
    return as_pixels(cv2.resize(mask[y : y + h, x : x + w], (width, height), interpolation=cv2.INTER_AREA))


def paint(canvas: Pixels, coverage: Pixels, colour: Array, x: int = 0, y: int = 0) -> None:
    """Blend a colour or picture onto `canvas` at (x, y), which must leave room for it."""
    under = canvas[y : y + coverage.shape[0], x : x + coverage.shape[1]]
    alpha = coverage[..., None] / np.float32(255)
    under[:] = under + (np.asarray(colour, dtype=np.float32) - under) * alpha + 0.5
