"""Fitting the SVM to the detector's own candidates, with a round of hard negatives."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Flags, Floats, Pixels, as_pixels
from textrbl_ds._util.progress import Progress, stepper
from textrbl_ds.baselines.detectors.stroke.detector import StrokeDetector
from textrbl_ds.baselines.detectors.stroke.features import FEATURES
from textrbl_ds.baselines.detectors.stroke.svm import SVM
from textrbl_ds.baselines.training.captioned import draw_captions
from textrbl_ds.baselines.training.examples import Example, Examples, counts_on
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.degradations.augmentation import degrade_for_training
from textrbl_ds.builder.sample import camera, captions, lettering, scenery
from textrbl_ds.builder.sample.footage import CAPTION_SIZE, SIZE
from textrbl_ds.errors import InputError, within
from textrbl_ds.video.frames import Frame

FRAMES = 1600
VALIDATION_FRAMES = 100
MAX_POSITIVES, MAX_NEGATIVES = 5000, 5000  # in the first round; the second adds as many hard negatives at most
HIT, NEAR = 0.7, 0.5  # IoU above which a candidate is text, and below which it is not
STREETS = 0.15  # the share of rendered frames that show signs and not captions

Labelled = tuple[Frame, Boxes]


def _labelled(rgb: Pixels, random: Generator, boxes: Floats, ignore: Flags | None = None) -> Labelled:
    """Through JPEG, for the ringing and halved chroma that all video has."""
    rgb = simplejpeg.decode_jpeg(simplejpeg.encode_jpeg(rgb, int(random.integers(60, 96)), colorsubsampling="420"))
    ignore = np.zeros(len(boxes), dtype=bool) if ignore is None else ignore
    return Frame(rgb), Boxes.of([""], np.zeros(len(boxes), dtype=np.int64), bbox=boxes, ignore=ignore)


def _street(random: Generator) -> Labelled:
    scene = scenery.street(random, SIZE, [lettering.sign_phrase(random) for _ in range(8)], random.random() < 0.3)
    path = camera.framed(scene, SIZE, camera.hand_held(random, SIZE, 1))
    rgb, boxes = next(camera.film(random, scene, SIZE, path)), camera.truth("", scene, SIZE, path).bbox
    if (kind := random.random()) < 0.3:
        return _labelled(
            as_pixels(cv2.resize(rgb, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)),
            random,
            boxes / 4,
        )
    return _labelled(degrade_for_training(rgb, "blur", random) if kind < 0.55 else rgb, random, boxes)


def _captioned(random: Generator, under: Example | None) -> Labelled:
    """Over a rendered scene, or over a part of an example, whose own text is then neither taught nor held against."""
    own = np.empty((0, 4))
    if under is None:
        rgb = next(captions.own_footage(random, CAPTION_SIZE, 1))
    else:
        whole = under.frame()
        zoom = max(np.array(CAPTION_SIZE) / whole.size) * random.uniform(1.01, 1.8)
        picture = cv2.resize(whole.rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        x, y = random.integers(np.array(picture.shape[1::-1]) - CAPTION_SIZE + 1)
        rgb = np.array(picture[y : y + CAPTION_SIZE[1], x : x + CAPTION_SIZE[0]], dtype=np.uint8)
        own = under.boxes.bbox * zoom - (x, y, 0, 0)
    if (kind := random.random()) < 0.15:
        # Out of focus, as behind most subtitles.
        rgb = as_pixels(cv2.GaussianBlur(rgb, (0, 0), random.uniform(2, 6)))
    elif kind < 0.6:
        # A busy street is harsher than most photographs.
        harshness = random.uniform(0.5, 2.5)
        rgb = as_pixels(cv2.addWeighted(rgb, 1 + harshness, cv2.blur(rgb, (9, 9)), -harshness, 0))
    under_captions = rgb.copy()
    boxes = np.vstack([own, draw_captions(random, rgb)])
    if random.random() < 0.2:
        rgb = as_pixels(cv2.addWeighted(rgb, share := random.uniform(0.3, 0.9), under_captions, 1 - share, 0))
    if random.random() < 0.3:
        rgb = as_pixels(cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.4, 0.9)))
    return _labelled(rgb, random, boxes, np.arange(len(boxes)) < len(own))


def _frame(examples: list[Example], rendered: float, seed: int, number: int) -> Labelled:
    random = np.random.default_rng([seed, number, 6])
    example = examples[number % len(examples)] if examples else None
    if example and random.random() >= rendered:
        return example.frame(), example.boxes
    return (
        _street(random) if random.random() < STREETS else _captioned(random, example if random.random() < 0.9 else None)
    )


def _candidates(make: Callable[[int], Labelled], number: int) -> tuple[Floats, Floats]:
    """The features of the frame's candidates that are text, and of those that are not. Nothing is masked."""
    frame, labels = make(number)
    levels = list(StrokeDetector(SVM.constant(-1)).scan(frame))
    boxes = np.vstack([np.empty((0, 4)), *(level.boxes for level in levels)])[:, None]
    described = np.vstack([np.empty((0, FEATURES)), *(level.features for level in levels)])
    best = geometry.iou(boxes, labels.bbox[~labels.ignore][None]).max(1, initial=0)
    # A piece of a line looks as the whole does, so it says nothing either way.
    on_text = geometry.intersection(boxes, labels.bbox[None]).max(1, initial=0) / geometry.area(boxes[:, 0])
    return described[best > HIT], described[(best < NEAR) & (on_text < 0.5)]


def train_stroke(
    examples: Examples | None, out: Path, rendered: float, seed: int, progress: Progress, frames: int = FRAMES
) -> float | None:
    """`rendered` is the share of frames with rendered text; without `examples`, all. Returns F on unseen frames."""
    within("--rendered", rendered, 0, 1)
    train = examples.train if examples else []
    frames = frames if rendered or not train else min(frames, len(train))
    make, advance = partial(_frame, train, rendered, seed), stepper(progress, "Collecting candidates", frames)

    def collect(number: int) -> tuple[Floats, Floats]:
        advance(1)
        return _candidates(make, number)

    random = np.random.default_rng(seed)
    text, other = (random.permutation(np.vstack(part)) for part in zip(*parallel.each(collect, range(frames))))
    if min(len(text), len(other)) < 10:
        raise InputError(
            f"Only {len(text)} text lines and {len(other)} others were found to learn from. Add footage, or"
            " --rendered 0.5."
        )

    def fitted(negatives: Floats) -> SVM:
        features = np.vstack([text[:MAX_POSITIVES], negatives])
        return SVM.fit(features, np.arange(len(features)) < len(features) - len(negatives))

    first, rest = fitted(other[:MAX_NEGATIVES]), other[MAX_NEGATIVES:]
    margins = np.concatenate([first.margins(part) for part in np.array_split(rest, len(rest) // 2000 + 1)])
    machine = fitted(np.vstack([other[:MAX_NEGATIVES], rest[margins > -0.5][:MAX_NEGATIVES]]))
    machine.save(out)

    unseen = examples.validation if examples else []
    if rendered or not examples:
        made = [_frame(unseen, 1.0, seed, frames + number) for number in range(min(frames, VALIDATION_FRAMES))]
        unseen = [Example(partial(lambda frame: frame, frame), boxes) for frame, boxes in made]
    return counts_on(unseen, [StrokeDetector(machine)(example.frame()) for example in unseen]).f
