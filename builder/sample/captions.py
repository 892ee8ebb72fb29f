"""Timed captions with exact truth, burnt into rendered scenes or given videos."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds._util.arrays import Array, Floats, Pixels, as_pixels
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sample import camera, lettering, scenery
from textrbl_ds.geometry import Size
from textrbl_ds.video.base import Video

LANGUAGES = ("en", "zh", "ja")
FPS = 25
_SECONDS, _PAUSE = (2.0, 4.0), (0.0, 1.2)
LIGHT_COLOURS = ((255, 255, 255), (255, 255, 255), (240, 240, 235), (255, 230, 60), (150, 235, 255), (170, 255, 170))


@dataclass(frozen=True)
class Caption:
    text: str
    frames: range
    box: Floats
    # Coverage, colour and top left corner, from the bottom layer up.
    layers: list[tuple[Pixels, Array, int, int]]

    def draw(self, frame: Pixels) -> None:
        for layer in self.layers:
            lettering.paint(frame, *layer)


def _line(random: Generator, language: str, font: str, height: int, room: int) -> tuple[str, Pixels]:
    words = [lettering.pick(random, lettering.phrases(f"caption-{language}")) for _ in range(random.integers(2, 8))]
    case, spacing = (
        str.upper if random.random() < 0.3 else str.capitalize,
        random.uniform(0, 0.25) * (random.random() < 0.25),
    )
    stretch = random.uniform(0.62, 1) if language == "en" and random.random() < 0.4 else 1.0
    while True:
        text = case(" ".join(words)) if language == "en" else "".join(words)
        if (mask := lettering.ink(text, font, height, stretch, spacing=spacing)).shape[1] <= room or len(words) == 1:
            return text, mask[:, :room]
        words.pop()


def _column(random: Generator, language: str, font: str, width: int, room: int) -> tuple[str, Pixels]:
    letters = [char for char in "".join(lettering.phrases(f"caption-{language}")) if char >= "\u4e01"]
    text = "".join(random.choice(letters, max(1, min(int(random.integers(4, 8)), room // (width + 2)))))
    glyphs = [np.pad(cv2.resize(lettering.ink(char, font, width), (width, width)), ((0, 2), (0, 0))) for char in text]
    return text, np.vstack(glyphs)[:-2].astype(np.uint8)


def _styled(random: Generator, mask: Pixels, x: int, y: int, pad: int) -> list[tuple[Pixels, Array, int, int]]:
    """Light with a dark outline or shadow, or on a banner of either tone."""
    light, dark, kind = np.array(lettering.pick(random, LIGHT_COLOURS)), random.uniform(0, 45, 3), random.random()
    padded: Array = np.pad(mask, pad)
    if kind < 0.6:
        reach = 1 + int(pad > 6)
        edge: Array = cv2.dilate(padded, np.ones((2 * reach + 1,) * 2, np.uint8))
        edge = edge if kind < 0.45 else np.maximum(edge // 2, np.roll(padded, (reach, reach), (0, 1)))
        return [(edge, dark, x - pad, y - pad), (mask, light, x, y)]
    paper, colour = (dark + random.uniform(0, 90, 3) * (1, 0.5, 1.3), light) if kind < 0.87 else (light, dark)
    return [(np.full_like(padded, random.integers(190, 256)), paper, x - pad, y - pad), (mask, colour, x, y)]


def _slot(random: Generator, language: str, size: Size, frames: int, middle: float | None) -> Iterator[Caption]:
    """One caption after another around the height `middle`, or in a column at the right edge."""
    start, longest = 0 if middle and middle > 0.85 else round(random.uniform(0, 4) * FPS), round(_SECONDS[1] * FPS)
    while frames - start >= _SECONDS[0] * FPS or start == 0:
        font = lettering.pick(random, ("sans", "sans-bold", "sans-bold", "serif-bold"))
        height = max(6, round(min(size) * np.exp(random.uniform(np.log(0.042), np.log(0.085)))))
        pad = max(2, height // 4)
        if middle is None:
            text, mask = _column(random, language, font, height, int(0.45 * size[1]))
            x, y = size[0] - height - 3 * pad, int(0.24 * size[1])
        else:
            text, mask = _line(random, language, font, height, int(0.88 * size[0]))
            x, y = int(random.uniform(2 * pad, size[0] - mask.shape[1] - 2 * pad)), round(middle * size[1] - height / 2)
        stop, grow = (
            min(frames, start + int(random.integers(round(_SECONDS[0] * FPS), longest))),
            scenery.BOX_PADDING * height,
        )
        box = np.array([x - grow, y - grow, mask.shape[1] + 2 * grow, mask.shape[0] + 2 * grow]).round(2)
        yield Caption(text, range(start, stop), box, _styled(random, mask, x, y, pad))
        start = stop + round(random.uniform(*_PAUSE) * FPS)


def schedule(random: Generator, language: str, size: Size, frames: int) -> list[Caption]:
    """A subtitle line; perhaps a second above it, a headline at the top, and in Chinese and Japanese a column."""
    places = [(0.91, 1.0), (0.78, 0.5), (0.1, 0.5), (None, 0.25 * (language != "en"))]
    slots = [
        list(_slot(random, language, size, frames, middle)) for middle, chance in places if random.random() < chance
    ]
    return sorted(chain(*slots), key=lambda caption: (caption.frames.start, caption.box[1]))


def truth(video_id: str, captions: list[Caption]) -> Boxes:
    owner = np.repeat(np.arange(len(captions)), [len(caption.frames) for caption in captions])
    return Boxes.of(
        [video_id],
        np.concatenate([caption.frames for caption in captions]),
        instance_id=owner + 1,
        bbox=np.array([caption.box for caption in captions])[owner],
        text=np.array([caption.text for caption in captions], dtype=object)[owner],
        keyframe=np.diff(owner, prepend=-1) > 0,
    ).sorted()


def own_footage(random: Generator, size: Size, frames: int) -> Iterator[Pixels]:
    scene = scenery.street(random, size, [], night=random.random() < 0.2)
    return camera.film(random, scene, size, camera.framed(scene, size, camera.hand_held(random, size, frames)))


def given_footage(random: Generator, video: Video, size: Size, frames: int) -> Iterator[Pixels]:
    """From a random start, round and round, cropped to fill `size`."""
    zoom, start = min(video.size[0] / size[0], video.size[1] / size[1]), int(random.integers(video.length))
    width, height = (max(1, int(side * zoom)) for side in size)
    x, y = random.integers([video.size[0] - width + 1, video.size[1] - height + 1])
    for frame in islice(chain.from_iterable(video.frames(0 if lap else start) for lap in count()), frames):
        yield as_pixels(cv2.resize(frame.rgb[y : y + height, x : x + width], size, interpolation=cv2.INTER_AREA))


def burnt_in(frames: Iterable[Pixels], captions: list[Caption]) -> Iterator[Pixels]:
    for index, frame in enumerate(frames):
        for caption in captions:
            if index in caption.frames:
                caption.draw(frame)
        yield frame
