"""`predict --restore`: a user's deblurring or super-resolution before the detector, and how near it comes to Raw."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from math import log10

import numpy as np
from PIL import Image

from textrbl_ds._util.arrays import Floats, Ints, Pixels, as_pixels
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size
from textrbl_ds.spotting.models import ModelChoice
from textrbl_ds.spotting.plugin import users_function
from textrbl_ds.video.frames import Frame

# SSIM as Wang et al. (2004) define it: a Gaussian window on luma, and their two constants for 8 bits.
_RADIUS, _SIGMA, _C1, _C2 = 5, 1.5, (0.01 * 255) ** 2, (0.03 * 255) ** 2
_LUMA = np.array([0.299, 0.587, 0.114])


class PluginRestorer:
    """The function takes an RGB array, and returns the same view at any size: an array of bytes, or a PIL image."""

    def __init__(self, function: ModelChoice) -> None:
        self._name, self._function = users_function("restore", function)

    def __call__(self, frame: Frame) -> Frame:
        returned = self._function(frame.rgb.copy())
        rgb = np.asarray(returned.convert("RGB")) if isinstance(returned, Image.Image) else returned
        if (
            not isinstance(rgb, np.ndarray)
            or rgb.dtype != np.uint8
            or rgb.shape[2:] not in ((), (3,))
            or rgb.ndim < 2
            or not rgb.size
        ):
            what = f"an array of {rgb.dtype}, {rgb.shape}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
            raise InputError(
                f"{self._name} returned {what} for frame {frame.index}. A restoration returns RGB from 0 to 255, as an"
                " array of uint8 with the shape (height, width, 3)."
            )
        # A copy, since the function may fill the same array again.
        return Frame(np.dstack([rgb] * 3) if rgb.ndim == 2 else rgb.copy(), frame.index, frame.timestamp)


def ssim_map(a: Pixels, b: Pixels) -> Floats:
    """The structural similarity of two RGB pictures around each pixel."""
    import cv2

    def mean(values: Floats) -> Floats:
        return np.asarray(cv2.GaussianBlur(values, (2 * _RADIUS + 1,) * 2, _SIGMA, borderType=cv2.BORDER_REFLECT))

    x, y = a @ _LUMA, b @ _LUMA
    mean_x, mean_y = mean(x), mean(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance, variances = mean(x * y) - product, mean(x * x + y * y) - squares
    similarity: Floats = (2 * product + _C1) * (2 * covariance + _C2) / ((squares + _C1) * (variances + _C2))
    return similarity


def text_sums(rgb: Pixels, raw: Pixels, boxes: Floats) -> Floats:
    """Over the pixels of these boxes of Raw: their count, and the sums of their squared errors and of their SSIM.

    `rgb` is first brought to Raw's size, by bicubic interpolation or by averaging.
    """
    import cv2

    size = raw.shape[1], raw.shape[0]
    if rgb.shape != raw.shape:
        rgb = as_pixels(cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC if rgb.size < raw.size else cv2.INTER_AREA))
    corners: Ints = np.clip(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).round(), 0, size * 2).astype(
        np.int64
    )
    sums, counted = np.zeros(3), np.zeros(raw.shape[:2], dtype=bool)
    for left, top, right, bottom in corners.tolist():
        # The window reaches beyond the box, and a pixel in two boxes counts once.
        around = np.s_[max(top - _RADIUS, 0) : bottom + _RADIUS, max(left - _RADIUS, 0) : right + _RADIUS]
        before = counted[around].copy()
        counted[top:bottom, left:right] = True
        if (new := counted[around] & ~before).any():
            errors = (rgb[around][new].astype(np.float64) - raw[around][new]) ** 2
            sums += new.sum(), errors.sum() / 3, ssim_map(rgb[around], raw[around])[new].sum()
    return sums


@dataclass(frozen=True)
class Fidelity:
    """How near a config's text is to Raw's, after the restoration and before it. A PSNR is None if they are equal."""

    psnr: float | None  # dB, of the squared error pooled over all text pixels
    ssim: float
    psnr_before: float | None
    ssim_before: float
    pixels: int

    @classmethod
    def of(cls, sums: Floats) -> "Fidelity":
        """From `text_sums` after and before, as two rows."""
        (pixels, error, ssim), (_, error_before, ssim_before) = sums.tolist()
        psnr, psnr_before = (10 * log10(255**2 * pixels / each) if each else None for each in (error, error_before))
        return cls(psnr, ssim / pixels, psnr_before, ssim_before / pixels, int(pixels))

    def cells(self) -> list[str]:
        """For a table: PSNR before and after, and then SSIM."""
        decibels = ["equal" if psnr is None else f"{psnr:.2f}" for psnr in (self.psnr_before, self.psnr)]
        return [*decibels, f"{self.ssim_before:.4f}", f"{self.ssim:.4f}"]


@dataclass(frozen=True)
class Reference:
    """What one video's restored frames are measured against."""

    frames: Iterable[Frame]  # of Raw
    labels: Boxes  # scored, in Raw pixels
    scale: int  # of the config


class RestoredVideo:
    """One video's frames after a restoration, and the way back from their pixels."""

    def __init__(self, video_id: str, restore: Callable[[Frame], Frame], reference: Reference | None) -> None:
        self._video_id, self._restore, self._reference = video_id, restore, reference
        self._size: Size | None = None
        self.factors = 1.0, 1.0  # the restored size over the given one
        self.sums = np.zeros((2, 3))  # for `Fidelity.of`

    def _restored(self, frame: Frame) -> Frame:
        restored = self._restore(frame)
        if self._size not in (None, restored.size):
            raise InputError(
                f"--restore: frame {frame.index} of {self._video_id!r} came back as {restored.size}, and those before"
                f" it as {self._size}. Return one size for a whole video."
            )
        self._size, self.factors = restored.size, (restored.size[0] / frame.size[0], restored.size[1] / frame.size[1])
        return restored

    def frames(self, given: Iterable[Frame]) -> Iterator[Frame]:
        """Each of `given` restored. With a reference, each is measured as it passes."""
        if (reference := self._reference) is None:
            yield from map(self._restored, given)
            return
        labels = dict(reference.labels.by_frame())
        for frame, raw in zip(given, reference.frames):
            restored = self._restored(frame)
            if frame.index in labels:
                # A low-resolution frame leaves out the pixels that fill no whole one of its own.
                shown = raw.rgb[: frame.size[1] * reference.scale, : frame.size[0] * reference.scale]
                self.sums += [text_sums(each.rgb, shown, labels[frame.index].bbox) for each in (restored, frame)]
            yield restored

    def mapped_back(self, boxes: Boxes) -> Boxes:
        """Boxes of the restored frames, in the pixels of the given ones."""
        boxes = boxes.scaled(1 / self.factors[0], 1 / self.factors[1])
        return replace(boxes, bbox=boxes.bbox.round(3), quad=boxes.quad.round(3))
