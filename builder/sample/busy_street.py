"""The default sample's scenes: a street that the camera pans along, with signs that are hard to find and to follow."""

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Floats, Pixels, as_pixels
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.builder.sample.scenery import MARGIN, OVERSAMPLING, Scene
from textrbl_ds.geometry import Size

HEIGHTS = (0.016, 0.07)  # of a line's ink, in the view's shorter side: 9 to 38 px at 540
FAINT = 0.3  # the share of signs that have faded
ASKEW = 0.3  # of those that are seen from the side
REPEATED = 0.15  # of those that have a twin beside them
PACES = (0.001, 0.007)  # of the pan, in widths of the view a frame
MAX_TRAVEL = 0.5  # in widths of the view; a longer clip pans there and back


def _pan(random: Generator, view: Size, frames: int) -> Floats:
    """How far the street has slid in each frame, in its pixels, about the middle of the way."""
    travelled = random.uniform(*PACES) * np.arange(frames)
    slid = MAX_TRAVEL - abs(travelled % (2 * MAX_TRAVEL) - MAX_TRAVEL)
    pixels: Floats = random.choice([-1, 1]) * view[0] * (slid - slid.max() / 2)
    return pixels


def _pattern(random: Generator, height: int) -> Pixels:
    """A board with a row of bars, dots and triangles, which looks like text and is none."""
    count, light = int(random.integers(4, 10)), random.random() < 0.5
    board = np.empty((2 * height, (count + 1) * height, 3), np.uint8)
    board[:] = random.uniform(190, 250, 3) if light else random.uniform(15, 75, 3)
    colour = (255 - board[0, 0]).tolist()
    for place in range(1, count + 1):
        sides = int(random.choice([2, 3, 4, 12]))
        angles = np.pi / 2 + 2 * np.pi * np.arange(sides) / sides
        corners = height * (np.array([place, 1]) + 0.4 * np.column_stack([np.cos(angles), np.sin(angles)]))
        cv2.polylines(board, [corners.round().astype(np.int32)], True, colour, max(1, height // 7), cv2.LINE_AA)
    return board


def _faded(random: Generator, board: Pixels) -> Pixels:
    paper = np.median(board, axis=(0, 1))
    return as_pixels((paper + (board - paper) * random.uniform(0.15, 0.4)).astype(np.uint8))


def _pose(random: Generator, board: Pixels) -> Floats:
    """A homography that puts the board's middle at the origin, turned and perhaps seen from the side."""
    middle, side_on = np.array(board.shape[1::-1]) / 2, np.eye(3)
    if random.random() < ASKEW:
        slant = random.choice([-1, 1]) * random.uniform(0.3, 1)
        side_on[0, 0], side_on[1, 0], side_on[2, 0] = (
            1 - 0.4 * abs(slant),
            random.normal(0, 0.1),
            0.2 * slant / middle[0],
        )
    turn = scenery.similarity(np.zeros(2), np.zeros(2), 1, random.normal(0, 0.06))
    pose: Floats = turn @ side_on @ scenery.similarity(middle, np.zeros(2))
    return pose


class _Wall:
    """A picture, and the places on it that boards have taken."""

    def __init__(self, picture: Pixels, room: Floats) -> None:
        self.picture, self._room, self._taken = picture, room, np.empty((0, 4))

    def hang(self, random: Generator, board: Pixels, pose: Floats, beside_last: bool = False) -> Floats | None:
        """Hang it in a free place within the room, and return its homography; or None if none is found."""
        middle = np.array(self.picture.shape[1::-1]) / 2
        corners = geometry.quads_of(np.array([0.0, 0, *board.shape[1::-1]]))
        for _ in range(30):
            place = middle + random.uniform(-0.5, 0.5, 2) * self._room
            if not len(self._taken):
                place = middle + (place - middle) / 4  # so that every frame shows some text
            elif beside_last:
                corner, sides = self._taken[-1, :2], self._taken[-1, 2:]
                place = corner + sides * (0.5 + random.uniform(-1.6, 1.6, 2))
            matrix: Floats = scenery.similarity(np.zeros(2), place) @ pose
            box = geometry.bounds(geometry.transformed(corners, matrix))
            fits = (abs(box[:2] + box[2:] / 2 - middle) + box[2:] / 2 <= self._room / 2).all()
            if fits and not geometry.intersection(self._taken, box + (-4, -4, 8, 8)).any():
                scenery.hang(self.picture, board, matrix)
                self._taken = np.vstack([self._taken, box])
                return matrix
        return None


def busy_street(random: Generator, view: Size, frames: int, lines: int) -> tuple[Scene, Floats]:
    """A street with about so many lines in view at a time, and the homography from it to each frame."""
    pan, night = _pan(random, view, frames), random.random() < 0.3
    swept = np.array([view[0] + np.ptp(pan), view[1]]) * OVERSAMPLING
    size = swept + np.array(view) * OVERSAMPLING * (MARGIN - 1)
    wall = _Wall(scenery.backdrop(random, (round(size[0]), round(size[1]))), swept * (1.15, 0.9))
    texts: list[str | None] = []
    quads, wanted = [np.empty((0, 8))], round(lines * (1 + np.ptp(pan) / view[0]))

    def height() -> int:
        return max(6, round(min(view) * OVERSAMPLING * np.exp(random.uniform(*np.log(HEIGHTS)))))

    for _ in range(10 * wanted):
        if len(texts) >= wanted:
            break
        phrases = [lettering.sign_phrase(random) for _ in range(min(1 + (random.random() < 0.3), wanted - len(texts)))]
        board, on_board = scenery.sign(random, phrases, height())
        board, pose = _faded(random, board) if random.random() < FAINT else board, _pose(random, board)
        for twin in range(1 + (random.random() < REPEATED)):
            if (matrix := wall.hang(random, board, pose, beside_last=bool(twin))) is None:
                break
            texts += phrases
            quads.append(geometry.transformed(on_board, matrix))
    for _ in range(random.integers(1, 4)):
        pattern = _pattern(random, height())
        wall.hang(random, pattern, _pose(random, pattern))
    picture = (wall.picture * np.array([0.5, 0.5, 0.6], np.float32)).astype(np.uint8) if night else wall.picture
    unignored, lighting = np.zeros(len(texts), dtype=bool), "night" if night else "day"
    scene = Scene(picture, np.concatenate(quads), texts, unignored, 1 / OVERSAMPLING, "street", lighting)
    aims = [scenery.similarity(size / 2, np.array(view) / 2 + (slid, 0), scene.zoom) for slid in pan]
    return scene, camera.hand_held(random, view, frames) @ aims
