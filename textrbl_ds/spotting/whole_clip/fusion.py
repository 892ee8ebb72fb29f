"""Multi-frame super-resolution of a small line for the reader, and of a small frame for the detector.

Each frame samples the scene at other sub-pixel places. All those samples go onto one fine grid, and the result is the
picture that best explains them once it is blurred as a camera blurs, and is otherwise smooth.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Floats, Pixels, as_pixels
from textrbl_ds.spotting.crops import crop_size, sampled, sides, to_image
from textrbl_ds.spotting.reading import CROP_HEIGHT
from textrbl_ds.video.frames import Frame

MAX_HEIGHT = 20  # pixels; taller lines gain nothing
MAX_FRAME_SIDE = 480  # pixels
ZOOM, FRAME_ZOOM = 4, 3  # cells of the grid to a pixel
MARGIN = 2 * ZOOM  # cells, so that what lies outside the quad is not blurred into it
BLUR = 0.5  # pixels: the deviation of a camera's point spread
SMOOTHNESS = 0.01
MIN_CORNERS = 12
MAX_SURPRISE = 5  # grey levels, on average; from twice as many another frame is not believed at all
STEPS = 12  # of conjugate gradients
FEWEST_VIEWS, MOST_VIEWS = 8, 96


def _restored(sums: Array, counts: Array, zoom: int) -> Array:
    """The grid's picture from the sum and count of the samples in each cell: regularised least squares."""
    share = 1 / max(counts.mean(), 1e-6)
    sums, counts = sums * share, counts * share

    def blurred(picture: Array) -> Array:
        return cv2.GaussianBlur(picture, (2 * round(2.5 * BLUR * zoom) + 1,) * 2, BLUR * zoom)

    def normal(guess: Array) -> Array:
        curvature = cv2.Laplacian(guess, -1, borderType=cv2.BORDER_REPLICATE)
        return cv2.scaleAdd(curvature, -SMOOTHNESS, blurred(counts * blurred(guess)))

    picture: Array = blurred(sums) / (blurred(counts) + 1e-6)
    residual = direction = blurred(sums) - normal(picture)
    left = cv2.norm(residual, cv2.NORM_L2SQR) + 1e-12
    for _ in range(STEPS):
        change = normal(direction)
        length = left / (cv2.sumElems(direction * change)[0] + 1e-12)
        picture, residual = cv2.scaleAdd(direction, length, picture), cv2.scaleAdd(change, -length, residual)
        left, before = cv2.norm(residual, cv2.NORM_L2SQR) + 1e-12, left
        direction = cv2.scaleAdd(direction, left / before, residual)
    return picture


def _with_detail(colour: Pixels, detail: Array) -> Pixels:
    return as_pixels(cv2.add(colour, cv2.merge([detail] * 3), dtype=cv2.CV_8U))


def _homography(key: Pixels, corners: Array, other: Pixels) -> Array | None:
    """From the pixels of `other` to those of `key`."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(key, other, corners, corners.copy(), winSize=(15, 15))
    if (kept := found.ravel() == 1).sum() < MIN_CORNERS:
        return None
    matrix: Array | None = cv2.findHomography(moved[kept], corners[kept], cv2.RANSAC, 0.3)[0]
    return matrix


def fused_frame(key: Frame, frames: Sequence[Frame]) -> Pixels:
    """`key` at `FRAME_ZOOM` times its size, with the detail of `frames` wherever they show the same plane."""
    grey, (width, height) = np.ascontiguousarray(key.grey), key.size
    colour, enlarged = (
        cv2.resize(image, None, fx=FRAME_ZOOM, fy=FRAME_ZOOM, interpolation=cv2.INTER_CUBIC)
        for image in (key.rgb, grey)
    )
    corners = cv2.goodFeaturesToTrack(grey, 300, 0.01, 5)
    others = [np.ascontiguousarray(frame.grey) for frame in frames] if corners is not None else []
    aligned = [(other, matrix) for other in others if (matrix := _homography(grey, corners, other)) is not None]
    if len(aligned) < FEWEST_VIEWS:
        return as_pixels(colour)
    sums, counts = np.zeros((2, enlarged.size), np.float32)
    pixels = np.mgrid[:height, :width][::-1].transpose(1, 2, 0).astype(np.float32)
    for other, matrix in aligned:
        cells = np.rint((cv2.perspectiveTransform(pixels, matrix) + 0.5) * FRAME_ZOOM - 0.5).astype(np.intp)
        on_grid = (cells[..., 0] >= 0) & (cells[..., 0] < enlarged.shape[1])
        on_grid &= (cells[..., 1] >= 0) & (cells[..., 1] < enlarged.shape[0])
        at = (cells[..., 1] * enlarged.shape[1] + cells[..., 0]) * on_grid
        expected = enlarged.ravel()[at].astype(np.float32)
        gain = cv2.mean(expected, on_grid.view(np.uint8))[0] / (cv2.mean(other, on_grid.view(np.uint8))[0] + 1e-6)
        surprise = (other * np.float32(gain) - expected) * on_grid
        # What moves by itself, or stands off the plane, adds nothing to what the key frame shows.
        trust = np.clip(2 - cv2.blur(abs(surprise), (5, 5)) / MAX_SURPRISE, 0, 1)
        sums[at[on_grid]] += (expected + trust * surprise)[on_grid]
        counts[at[on_grid]] += 1
    picture = _restored(sums.reshape(enlarged.shape), counts.reshape(enlarged.shape), FRAME_ZOOM)
    return _with_detail(as_pixels(colour), picture - enlarged)


class Fusion:
    """The samples of one line so far. Its memory does not grow with them."""

    def __init__(self, frame: Frame, quad: Floats) -> None:
        self._size = crop_size(quad, max(ZOOM, round(ZOOM * sides(quad)[1])))
        self._sums, self._counts = np.zeros((2, self._size[1] + 2 * MARGIN, self._size[0] + 2 * MARGIN), np.float32)
        self._colour, self._grey = (sampled(image, quad, self._size) for image in (frame.rgb, frame.grey))
        self.views = self.views_read = 0
        self.add(frame, quad)

    def add(self, frame: Frame, quad: Floats) -> None:
        box = geometry.clip(geometry.bounds(quad) + MARGIN / ZOOM * np.array([-1, -1, 2, 2]), frame.size)
        left, top, width, height = box.round().astype(int).tolist()
        if not (width and height):
            return
        x, y = np.arange(left, left + width), np.arange(top, top + height)[:, None]
        across, down, depth = (a * x + c + b * y for a, b, c in np.linalg.inv(to_image(quad, self._size)).tolist())
        columns, rows = (np.rint(each / depth + MARGIN).astype(np.intp) for each in (across, down))
        on_grid = (columns >= 0) & (columns < self._sums.shape[1]) & (rows >= 0) & (rows < self._sums.shape[0])
        at, values = (rows[on_grid], columns[on_grid]), frame.grey[top : top + height, left : left + width][on_grid]
        # Exposure changes from frame to frame.
        mean, deviation = cv2.meanStdDev(sampled(frame.grey, quad, self._size))
        self._sums[at] += (values - mean.item()) / (deviation.item() + 1)
        self._counts[at] += 1
        self.views += 1

    def crop(self) -> Pixels:
        """The line for a reader: the fused brightness, in the colours of its first view."""
        self.views_read = self.views
        picture = _restored(self._sums, self._counts, ZOOM)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        detail = picture * float(self._grey.std() + 1) + float(self._grey.mean()) - self._grey
        size = max(1, round(self._size[0] * CROP_HEIGHT / self._size[1])), CROP_HEIGHT
        return as_pixels(cv2.resize(_with_detail(self._colour, detail), size, interpolation=cv2.INTER_CUBIC))
