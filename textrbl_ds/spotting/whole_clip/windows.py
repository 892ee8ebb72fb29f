"""A video as short runs of frames within a shot, each with the one that is best to detect on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from textrbl_ds._util.arrays import Array
from textrbl_ds.tracking.scene import SceneMotion
from textrbl_ds.video.frames import Frame

FEWEST, MOST = 8, 32  # frames, at any frame rate
SHARPNESS_SIDE = 640
CENTRE_BIAS = 0.1  # among frames that are about as sharp, the middle one keeps detections evenly spaced


@dataclass(frozen=True)
class Schedule:
    """When the detector looks."""

    seconds: float = 1.0  # of a window
    first_frame: bool = False  # also on the very first frame, which the first-frame protocol scores


@dataclass(frozen=True)
class Window:
    frames: list[Frame]
    scenes: list[SceneMotion]  # from the frame before to each of `frames`
    sharpest: Frame


def with_scenes(frames: Iterable[Frame]) -> Iterator[tuple[Frame, SceneMotion]]:
    """Each frame, with the motion from the one that was given before it."""
    previous = None
    for frame in frames:
        yield frame, SceneMotion(previous or frame, frame)
        previous = frame


def sharpness(grey: Array) -> float:
    """Fine detail across and down. It is their geometric mean, since a smear spares the detail along one of them."""
    while max(grey.shape) > SHARPNESS_SIDE and min(grey.shape) > 1:
        grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_AREA)
    across, down = (cv2.norm(cv2.Sobel(grey, cv2.CV_16S, x, 2 - x)) for x in (2, 0))
    return float(np.sqrt(across * down / grey.size))


def _window(held: list[tuple[Frame, SceneMotion]]) -> Window:
    frames = [frame for frame, _ in held]
    centred = 1 - CENTRE_BIAS * np.linspace(-1, 1, len(frames)) ** 2
    best = np.argmax([sharpness(frame.grey) + 1e-6 for frame in frames] * centred)
    return Window(frames, [scene for _, scene in held], frames[best])


def windows_of(frames: Iterable[Frame], count: int, fps: float, schedule: Schedule) -> Iterator[Window]:
    """`count` frames in windows of about equal length. One ends early at a cut, so that every shot is looked at."""
    length = count / np.ceil(count / np.clip(round(schedule.seconds * fps), FEWEST, MOST))
    held: list[tuple[Frame, SceneMotion]] = []
    for number, (frame, scene) in enumerate(with_scenes(frames)):
        if held and (len(held) >= length or (number == 1 and schedule.first_frame) or scene.is_cut):
            yield _window(held)
            held = []
        held.append((frame, scene))
    if held:
        yield _window(held)
