"""Flat scenes to film: rendered streets with signs, and labelled photographs."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Pixels, as_pixels
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sample import lettering
from textrbl_ds.geometry import Size

OVERSAMPLING = 1.25  # scene pixels to one frame pixel
MARGIN = 1.35  # the scene's sides over the view's
BOX_PADDING = 0.12  # of the ink's height, all round, as a person draws a box


@dataclass(frozen=True)
class Scene:
    picture: Pixels
    quads: Floats
    texts: list[str | None]
    ignore: Flags
    zoom: float  # frame pixels to one scene pixel, where the camera would like to be
    kind: str
    lighting: str | None = None


def _colour(random: Generator, low: float, high: float, saturation: float = 0.6) -> Floats:
    brightness = random.uniform(low, high)
    colour: Floats = np.clip(brightness + saturation * random.uniform(-110, 110, 3) * random.random(), 0, 255)
    return colour


def clouds(random: Generator, size: Size, cell: int) -> Array:
    """Smooth noise of about unit deviation."""
    coarse = random.standard_normal((size[1] // cell + 2, size[0] // cell + 2), dtype=np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def _facades(random: Generator, picture: Pixels, unit: float) -> None:
    """Walls with windows, bricks or shutters: the regular patterns that detectors mistake for text."""
    height, width = picture.shape[:2]
    left = 0
    while left < width:
        right, top = left + int(random.uniform(0.15, 0.4) * width), int(random.uniform(0, 0.25) * height)
        wall = picture[top:, left:right]
        wall[:] = _colour(random, 70, 200, 0.4)
        step_x, step_y = (random.uniform([14, 8], [90, 110]) * unit).astype(int) + 2
        fill, colour = random.uniform(0.4, 0.92), _colour(random, 30, 220, 0.3)
        stagger = step_x // 2 * int(random.random() < 0.4)
        for row, y in enumerate(range(step_y // 2, int(wall.shape[0] * random.uniform(0.5, 1)), step_y)):
            for x in range(row % 2 * stagger, wall.shape[1], step_x):
                wall[y : y + int(step_y * fill), x : x + int(step_x * fill)] = np.clip(
                    colour + random.normal(0, 12), 0, 255
                )
        left = right
    picture[int(random.uniform(0.8, 0.92) * height) :] = _colour(random, 60, 130, 0.15)


def _clutter(random: Generator, picture: Pixels, unit: float) -> None:
    height, width = picture.shape[:2]
    for _ in range(70):
        centre, colour = random.uniform(0, [width, height]), _colour(random, 20, 230, 0.9).tolist()
        reach, kind = random.uniform(8, 70) * unit, random.random()
        if kind < 0.15:
            for leaf in random.normal(centre, reach, (60, 2)).astype(int).tolist():
                cv2.circle(
                    picture,
                    leaf,
                    int(reach / 8) + 1,
                    (_colour(random, 50, 90) * (0.7, 1.3, 0.6)).tolist(),
                    -1,
                    cv2.LINE_AA,
                )
        elif kind < 0.45:
            end = (centre + random.normal(0, 4 * reach, 2)).astype(int).tolist()
            cv2.line(
                picture, centre.astype(int).tolist(), end, colour, int(random.uniform(1, 5) * unit) + 1, cv2.LINE_AA
            )
        elif kind < 0.65:
            cv2.circle(
                picture, centre.astype(int).tolist(), int(reach / 2), colour, int(random.choice([-1, 3])), cv2.LINE_AA
            )
        else:
            cv2.fillPoly(picture, [random.normal(centre, reach / 1.5, (4, 2)).astype(np.int32)], colour, cv2.LINE_AA)


def backdrop(random: Generator, size: Size) -> Pixels:
    unit = min(size) / 900
    picture = np.empty((size[1], size[0], 3), dtype=np.uint8)
    picture[:] = _colour(random, 150, 220, 0.1) * (0.8, 0.92, 1.0)
    _facades(random, picture, unit)
    _clutter(random, picture, unit)
    shade = 1 + 0.12 * clouds(random, size, int(220 * unit) + 2) + 0.035 * clouds(random, size, int(7 * unit) + 2)
    lit: Array = cv2.multiply(picture, cv2.merge([shade] * 3), dtype=cv2.CV_8U)
    return lit


def sign(random: Generator, texts: list[str], height: int) -> tuple[Pixels, Floats]:
    """A board with one line a text, and the lines' quads on it."""
    font = lettering.pick(random, lettering.FONTS)
    stretch, slant = random.uniform(0.8, 1.15), 0.2 * (random.random() < 0.15)
    inks = [lettering.ink(text, font, height, stretch, slant) for text in texts]
    pad, gap = int(height * random.uniform(0.45, 0.9)), int(height * random.uniform(0.55, 0.8))
    width = max(mask.shape[1] for mask in inks) + 2 * pad
    light, dark = _colour(random, 195, 250), _colour(random, 15, 75)
    paper, colour = (light, dark) if random.random() < 0.5 else (dark, light)
    board = np.empty((len(inks) * (height + gap) - gap + 2 * pad, width, 3), dtype=np.uint8)
    board[:] = paper
    if random.random() < 0.5:
        cv2.rectangle(board, (1, 1), (width - 2, board.shape[0] - 2), colour.tolist(), max(1, height // 12))
    boxes = []
    for line, mask in enumerate(inks):
        x, y, grow = (width - mask.shape[1]) // 2, pad + line * (height + gap), BOX_PADDING * height
        lettering.paint(board, mask, colour, x, y)
        boxes.append([x - grow, y - grow, mask.shape[1] + 2 * grow, height + 2 * grow])
    return board, geometry.quads_of(np.array(boxes))


def hang(picture: Pixels, board: Pixels, matrix: Floats) -> None:
    """Draw `board` on `picture` under a homography of continuous coordinates."""
    outline = geometry.transformed(geometry.quads_of(np.array([0.0, 0, *board.shape[1::-1]])), matrix)
    x, y, w, h = (
        geometry.clip(geometry.bounds(outline) + (-2, -2, 4, 4), (picture.shape[1], picture.shape[0]))
        .astype(int)
        .tolist()
    )
    if w and h:
        local = between_pixels(np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ matrix)
        coverage: Array = cv2.warpPerspective(np.full(board.shape[:2], 255, np.uint8), local, (w, h))
        lettering.paint(
            picture, coverage, cv2.warpPerspective(board, local, (w, h), borderMode=cv2.BORDER_REPLICATE), x, y
        )


def between_pixels(matrix: Floats) -> Floats:
    """A homography of continuous coordinates as OpenCV wants it, between pixel indices."""
    half = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    shifted: Floats = np.linalg.inv(half) @ matrix @ half
    return shifted


def similarity(source: Floats, target: Floats, zoom: float = 1.0, radians: float = 0.0) -> Floats:
    """The homography that turns and zooms about `source` and puts it at `target`."""
    cos, sin = zoom * np.cos(radians), zoom * np.sin(radians)
    turn = np.array([[cos, -sin], [sin, cos]])
    return np.vstack([np.column_stack([turn, target - turn @ source]), [0, 0, 1]])


def street(random: Generator, view: Size, texts: list[str], night: bool, spread: float = 0.8) -> Scene:
    """Signs with these texts, within the middle `spread` of the view."""
    size = round(view[0] * OVERSAMPLING * MARGIN), round(view[1] * OVERSAMPLING * MARGIN)
    picture = backdrop(random, size)
    if night:
        picture = (picture * np.array([0.3, 0.3, 0.4], np.float32)).astype(np.uint8)
    room, middle = np.array(view) * OVERSAMPLING * spread, np.array(size) / 2
    taken, quads, placed, shrink = np.empty((0, 4)), [], 0, 1.0
    while placed < len(texts):
        lines = texts[placed : placed + 1 + int(random.random() < 0.3)]
        tallest = 0.095 if len(texts) < 4 else 0.07 if len(texts) < 9 else 0.05
        height = max(
            6, round(shrink * min(view) * OVERSAMPLING * np.exp(random.uniform(np.log(0.03), np.log(tallest))))
        )
        board, on_board = sign(random, lines, height)
        sides = np.array(board.shape[1::-1], dtype=np.float64)
        for _ in range(30):
            matrix = similarity(sides / 2, middle + random.uniform(-0.5, 0.5, 2) * room, 1, random.normal(0, 0.05))
            box = geometry.bounds(geometry.transformed(geometry.quads_of(np.array([0, 0, *sides])), matrix))
            fits = (abs(box[:2] + box[2:] / 2 - middle) + box[2:] / 2 <= room / 2).all()
            if (fits and not geometry.intersection(taken, box + (-4, -4, 8, 8)).any()) or shrink < 0.05:
                hang(picture, (board * (random.uniform(0.6, 0.95) if night else 1)).astype(np.uint8), matrix)
                taken, placed = np.vstack([taken, box]), placed + len(lines)
                quads.append(geometry.transformed(on_board, matrix))
                break
        else:
            shrink *= 0.9
    outlines = np.concatenate([np.empty((0, 8)), *quads])
    lighting = "night" if night else "day"
    return Scene(picture, outlines, [*texts], np.zeros(len(texts), dtype=bool), 1 / OVERSAMPLING, "street", lighting)


def photograph(rgb: Pixels, labels: Boxes, view: Size) -> Scene:
    """The photograph on a smeared surround, which holds no readable copy of its text."""
    height, width = rgb.shape[:2]
    pad = max(width, height) // 4
    picture: Array = cv2.copyMakeBorder(rgb, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    picture = cv2.blur(picture, (pad // 2 + 1, pad // 2 + 1))
    picture[pad : pad + height, pad : pad + width] = rgb
    zoom = 1.1 * max(view[0] / width, view[1] / height)
    return Scene(as_pixels(picture), labels.outlines + pad, labels.text.tolist(), labels.ignore, zoom, "photograph")
