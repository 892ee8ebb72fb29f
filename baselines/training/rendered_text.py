"""Text to draw into training crops: random words in any font, small, vertical, faint or stylised."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from numpy.random import Generator
from PIL import ImageFont

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Floats, Pixels, as_pixels
from textrbl_ds.builder.sample import lettering, scenery
from textrbl_ds.defaults import LEVELS, LINE, WORD
from textrbl_ds.errors import InputError

EM = 40  # pixels, at which glyphs are drawn
CELL, BASELINE = 56, 42  # a glyph's height, and its baseline's row
PAD = 16  # around a block of text, for its outline, shadow or board
HEIGHTS = (9, 56)  # of an em in the crop
PATTERNS = 0.15  # the share of blocks that hold no text
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
_FREETYPE = Lock()  # a face is not safe to share between threads


def _common_hanzi() -> str:
    """Every fifth of the 3,755 in the first level of GB 2312."""
    return "".join(bytes([0xB0 + number // 94, 0xA1 + number % 94]).decode("gb2312") for number in range(0, 3755, 5))


# Each script's share of the blocks, and its letters. Latin letters are repeated about as often as English has them.
SCRIPTS = {
    "latin": (0.5, "eeeeetttaaaaoooiiinnnssshhrrrddllccuummp" + string.ascii_lowercase),
    "digits": (0.04, string.digits * 2 + "-.%"),
    "hanzi": (0.28, _common_hanzi() + "".join(lettering.phrases("zh"))),
    "japanese": (
        0.1,
        "".join(map(chr, [*range(0x3042, 0x3094), *range(0x30A2, 0x30F4)]))
        + _common_hanzi()[::6]
        + "".join(lettering.phrases("ja")),
    ),
    "hangul": (0.02, "".join(map(chr, range(0xAC00, 0xD7A4, 28))) + "".join(lettering.phrases("ko"))),
    "cyrillic": (0.04, "".join(map(chr, range(0x430, 0x450)))),
    "greek": (0.02, "".join(map(chr, range(0x391, 0x3A2))) + "".join(lettering.phrases("el"))),
}
_SQUARE_SCRIPTS = ("hanzi", "japanese", "hangul")  # written without spaces, and often downwards


def font_files(folder: Path | None) -> tuple[Path, ...]:
    """The sample's fonts, and those anywhere under `folder`."""
    own = [] if folder is None else sorted(p for p in folder.rglob("*") if p.suffix.lower() in _FONT_SUFFIXES)
    if folder is not None and not own:
        raise InputError(f"--fonts {folder}: there is no {', '.join(_FONT_SUFFIXES)} file in it.")
    for path in own:
        _face(path)
    return (*sorted(lettering.FONT_FOLDER.glob("*.otf")), *own)


@cache
def _face(path: Path) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(path, EM, layout_engine=ImageFont.Layout.BASIC)
    except OSError as error:
        raise InputError(f"{path}: this font cannot be read ({error}).") from None


@lru_cache(50_000)
def _glyph(font: Path, letter: str) -> Pixels:
    """Coverage, `CELL` high and as wide as the letter advances."""
    with _FREETYPE:
        mask, (left, top) = _face(font).getmask2(letter, "L", anchor="ls")
        width = max(round(_face(font).getlength(letter)), mask.size[0], 1)
    cell = np.zeros((3 * CELL, width), np.uint8)
    ink = np.array(mask, np.uint8).reshape(mask.size[::-1])[:CELL]
    x, y = min(max(left, 0), width - ink.shape[1]), min(max(CELL + BASELINE + top, 0), 2 * CELL)
    cell[y : y + len(ink), x : x + ink.shape[1]] = ink
    return cell[CELL : 2 * CELL].copy()


def _has(font: Path, letter: str) -> bool:
    glyph = _glyph(font, letter)
    return bool(glyph.any()) and not np.array_equal(glyph, _glyph(font, "\uffff"))


@cache
def _fonts_of(fonts: tuple[Path, ...], script: str) -> tuple[Path, ...]:
    """Told by the script's last letters, of which the sample's fonts have some."""
    letters = SCRIPTS[script][1]
    return tuple(font for font in fonts if any(_has(font, letter) for letter in letters[-12:]))


@cache
def _letters(font: Path, script: str) -> tuple[str, ...]:
    return tuple(letter for letter in SCRIPTS[script][1] if _has(font, letter))


@dataclass(frozen=True)
class Block:
    """One to three lines of text."""

    ink: Pixels
    boxes: dict[str, Floats]  # by level


def _box(ink: Pixels, x: int, y: int) -> list[float]:
    left, top, width, height = cv2.boundingRect(ink)
    grow = scenery.BOX_PADDING * min(max(width, height), EM)
    return [x + left - grow, y + top - grow, width + 2 * grow, height + 2 * grow]


def _block(random: Generator, level: str, fonts: tuple[Path, ...]) -> Block:
    script = str(random.choice(list(SCRIPTS), p=[share for share, _ in SCRIPTS.values()]))
    if level == WORD and random.random() < 0.6:
        script = "latin"  # where the spaces are learnt
    font, square = lettering.pick(random, _fonts_of(fonts, script)), script in _SQUARE_SCRIPTS
    letters, case = _letters(font, script), lettering.pick(random, (str.upper, str.upper, str.capitalize, str.lower))
    spacing = int(EM * random.uniform(0, 0.7 if square else 0.25)) * (random.random() < 0.3)
    downwards, space = random.random() < (0.25 if square else 0.01), int(EM * random.uniform(0.2, 0.45)) + 2 * spacing

    def word() -> Pixels:
        text = case("".join(lettering.pick(random, letters) for _ in range(random.integers(2, 9))))
        glyphs = [_glyph(font, letter) for letter in text if _has(font, letter)] or [_glyph(font, letters[0])]
        if downwards:
            glyphs = [np.rot90(cv2.resize(glyph[4:-6], (EM, EM)), 1) for glyph in glyphs]
        gap = np.zeros((len(glyphs[0]), spacing), np.uint8)
        return np.hstack([part for glyph in glyphs for part in (glyph, gap)][:-1])

    lines = [
        [word() for _ in range(1 if square else random.integers(1, 5))] for _ in range(random.choice([1, 1, 2, 3]))
    ]
    widths, step = [sum(w.shape[1] + space for w in line) - space for line in lines], int(EM * random.uniform(1.1, 1.7))
    ink, align = np.zeros(((len(lines) - 1) * step + CELL + 2 * PAD, max(widths) + 2 * PAD), np.uint8), random.random()
    boxes: dict[str, list[list[float]]] = {LINE: [], WORD: []}
    for number, (line, width) in enumerate(zip(lines, widths)):
        x, y = PAD + (max(widths) - width) // 2 * (align < 0.6), PAD + number * step
        for each in line:
            ink[y : y + len(each), x : x + each.shape[1]] |= each
            boxes[WORD].append(_box(each, x, y))
            x += each.shape[1] + space
        corners = geometry.quads_of(np.array(boxes[WORD][-len(line) :]))
        boxes[LINE].append(geometry.bounds(corners.ravel()).tolist())
    if not downwards:
        return Block(ink, {level: np.array(each) for level, each in boxes.items()})
    turned = {level: np.array([[len(ink) - y - h, x, h, w] for x, y, w, h in each]) for level, each in boxes.items()}
    return Block(np.ascontiguousarray(np.rot90(ink, -1)), turned)


def _pattern(random: Generator) -> Block:
    """Rows of one shape, as of holes, windows or a fence: no text, though it looks like it."""
    step = random.integers([14, 30], [60, 70])
    cell, half = np.zeros(step[::-1], np.uint8), step * random.uniform(0.12, 0.42, 2)
    angles = random.choice([np.pi / 4, random.uniform(0, np.pi)]) + np.linspace(
        0, 2 * np.pi, random.choice([4, 5, 5, 17])
    )
    corners = (step / 2 + half * np.column_stack([np.cos(angles), np.sin(angles)])).round().astype(np.int32)
    cv2.drawContours(cell, [corners], 0, (255,), int(random.choice([-1, -1, 3])), cv2.LINE_AA)
    ink = np.pad(np.tile(cell, (random.integers(1, 6), random.integers(4, 16))), PAD)
    return Block(ink, {level: np.empty((0, 4)) for level in LEVELS})


def _contrasting(random: Generator, under: Array) -> Floats:
    """A colour whose brightness is from faintly to fully unlike that of `under`."""
    brightness, distance = float(np.mean(under)), random.uniform(45, 220)
    darker = random.random() < 0.5 if 90 < brightness < 165 else brightness > 128
    tint = random.uniform(-90, 90, 3) * random.random()
    colour: Floats = np.clip(brightness + (-distance if darker else distance) + tint - tint.mean(), 0, 255)
    return colour


def _layers(random: Generator, ink: Pixels, background: Array) -> list[tuple[Array, Floats]]:
    """Coverage and colour, from the bottom up."""
    layers: list[tuple[Array, Floats]] = []
    if random.random() < 0.5:
        background = np.clip(random.uniform(10, 245) + random.uniform(-100, 100, 3) * random.random(), 0, 255)
        layers.append((np.full_like(ink, 255), background))
    colour, style, reach = _contrasting(random, background), random.random(), int(random.integers(1, 5))
    grown = cv2.dilate(ink, np.ones((2 * reach + 1,) * 2, np.uint8))
    if style < 0.12:  # outlined
        return [*layers, (grown, colour), (ink, _contrasting(random, colour))]
    if style < 0.2:  # raised from the wall
        layers.append((np.roll(ink, random.integers(-3, 4, 2), (0, 1)), background * 0.4))
    elif style < 0.28:  # glowing
        layers.append((cv2.blur(grown, (9, 9)) // 2, colour))
    elif style < 0.4:  # heavy
        ink = as_pixels(cv2.dilate(ink, np.ones((2, 2), np.uint8)))
    return [*layers, (ink, colour)]


def _placement(random: Generator, block: Block, side: int) -> Floats:
    """A homography from the block into the crop: stretched, slanted, in perspective and turned."""
    middle = np.array(block.ink.shape[::-1]) / 2
    shape = np.diag([np.exp(random.normal(0, 0.18)), 1, 1])
    shape[0, 1], shape[1, 0] = random.normal(0, 0.06), random.normal(0, 0.25) * (random.random() < 0.25)
    shape[2, 0] = random.uniform(-0.2, 0.2) / middle[0] * (random.random() < 0.4)
    zoom = np.exp(random.uniform(*np.log(HEIGHTS))) / EM
    turn = random.normal(0, 0.06 if random.random() < 0.8 else 0.6)
    into_crop = scenery.similarity(np.zeros(2), random.uniform(0.1, 0.9, 2) * side, zoom, turn)
    matrix: Floats = into_crop @ shape @ scenery.similarity(middle, np.zeros(2))
    return matrix


def draw_text(random: Generator, image: Pixels, taken: Floats, level: str, fonts: Sequence[Path]) -> Floats:
    """Draw a block of text on a square image, unless it would cover one of the `taken` boxes.

    Returns:
        The quads of its lines or words, which are none if it was not drawn, or is a mere pattern.
    """
    block = _pattern(random) if random.random() < PATTERNS else _block(random, level, tuple(fonts))
    for _ in range(3):
        matrix = _placement(random, block, len(image))
        whole = geometry.bounds(
            geometry.transformed(geometry.quads_of(np.array([0.0, 0, *block.ink.shape[::-1]])), matrix)
        )
        if not geometry.intersection(taken, whole).any():
            break
    else:
        return np.empty((0, 8))
    x, y, width, height = geometry.clip(whole + (-1, -1, 2, 2), image.shape[1::-1]).astype(int).tolist()
    under, softness = image[y : y + height, x : x + width], random.uniform(0.35, 0.8)
    local = scenery.between_pixels(np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ matrix)
    zoom = np.sqrt(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2])))
    for coverage, colour in _layers(random, block.ink, np.array(cv2.mean(under)[:3])):
        # The blur is the lens's, and keeps small text from aliasing.
        seen = cv2.warpPerspective(cv2.GaussianBlur(coverage, (0, 0), softness / zoom), local, (width, height))
        lettering.paint(under, as_pixels(seen), colour)
    return geometry.transformed(geometry.quads_of(block.boxes[level]), matrix)
