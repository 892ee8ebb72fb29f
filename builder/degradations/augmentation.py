"""The configs as functions of arrays, for augmenting training data."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from textrbl_ds._util.arrays import Pixels, as_pixels
from textrbl_ds.builder.degradations import chains, config_named, degradation_of
from textrbl_ds.builder.degradations.base import Setting
from textrbl_ds.builder.degradations.exposure import Exposure
from textrbl_ds.errors import InputError, within
from textrbl_ds.video.frames import Frame

_TRAINING_SMEAR = (2, 26)  # pixels


def degrade_frames(frames: Sequence[Pixels], config: str, fps: float = 30, seed: int = 0) -> Iterator[Pixels]:
    """A clip as `build` would store it in a config, before JPEG.

    Args:
        frames: RGB bytes, `[row, column, 3]`, all of one size.
        config: A config's name, such as `blur` or `shake8px+lr2x`.
        fps: The frame rate, which says how many frames an exposure covers.
        seed: For shake and noise. The same seed gives the same pixels.

    Returns:
        One RGB array for each frame, made as it is asked for. Boxes need only be divided by the config's scale.
    """
    chosen, shapes = config_named(config), {(np.shape(frame), np.asarray(frame).dtype.name) for frame in frames}
    within("fps", fps, 0.001, 100_000)
    within("seed", seed, 0, 2**63)
    shape, kind = shapes.pop() if len(shapes) == 1 else ((), "")
    if shape[2:] != (3,) or kind != "uint8" or min(shape[:2]) < chosen.scale:
        raise InputError(
            f"Give RGB arrays of bytes, [row, column, 3], of one size and at least {chosen.scale} px a side."
        )
    timestamps = [index / fps for index in range(len(frames))]
    source = (Frame(np.ascontiguousarray(rgb), index, timestamps[index]) for index, rgb in enumerate(frames))
    setting = Setting(seed, (shape[1], shape[0]), timestamps, fps, ycbcr=False)
    (pictures,) = chains.through(chains.pictures_of(source, False, []), [chosen.degradations], setting)
    return (np.dstack(picture.channels()) for picture in pictures)


def degrade(image: Pixels, config: str, seed: int = 0) -> Pixels:
    """One photograph in a config. The arguments are those of `degrade_frames`.

    >>> degrade(np.zeros((48, 64, 3), np.uint8), "shake8px+noise5+lr2x").shape
    (24, 32, 3)
    """
    return next(degrade_frames([image], config, seed=seed))


def degrade_for_training(crop: Pixels, config: str, random: np.random.Generator) -> Pixels:
    """A crop of a photograph as a frame of `config` might look, brought back to its own size.

    How far text moves during an exposure depends on the footage, so that is drawn at random.
    """
    chosen, (height, width) = config_named(config), crop.shape[:2]
    terms = [
        f"shake{random.uniform(*_TRAINING_SMEAR):.1f}px" if isinstance(degradation_of(step), Exposure) else term
        for term, step in zip(chosen.name.split("+"), chosen.degradations)
    ]
    if not terms:
        return crop
    whole = np.pad(crop, ((0, -height % chosen.scale), (0, -width % chosen.scale), (0, 0)), "edge")
    degraded = degrade(whole, "+".join(terms), int(random.integers(2**63)))
    return as_pixels(cv2.resize(degraded, (whole.shape[1], whole.shape[0]))[:height, :width])
