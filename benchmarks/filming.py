"""Labelled photographs as clips with exact truth: sharp, smeared by a swinging camera, and at a quarter of the size."""

from dataclasses import replace

import cv2
import numpy as np

from textrbl_ds import geometry, open_video, write_boxes
from textrbl_ds.builder import degrade_frames
from textrbl_ds.builder.sample import camera, scenery
from textrbl_ds.video.frames import read_image
from textrbl_ds.video.writing import write_video

VIEW, FPS, EXPOSURE, SCALE = (1280, 720), 30, 0.06, 4
MAX_SMEAR = 44  # pixels
KINDS = ("sharp", "smeared", "lr")


def _swing(random, frames):
    """Each frame's shift and smear. The camera comes to rest at each end of a swing, about once a second."""
    angle, period = random.uniform(0, np.pi), random.uniform(50, 80)
    phase = 2 * np.pi * np.arange(frames) / period + random.uniform(0, 2 * np.pi)
    direction = MAX_SMEAR * np.array([np.cos(angle), np.sin(angle)])
    reach = period / (2 * np.pi * EXPOSURE * FPS)
    return reach * np.sin(phase)[:, None] * direction, np.cos(phase)[:, None] * direction


def _smeared(rgb, smear):
    taps = np.linspace(-0.5, 0.5, 200)[:, None] * smear
    edges = np.arange(-MAX_SMEAR // 2 - 1, MAX_SMEAR // 2 + 1) + 0.5
    return cv2.filter2D(rgb, -1, np.histogram2d(taps[:, 1], taps[:, 0], [edges, edges])[0] / len(taps))


def _noisy(random, rgb):
    return cv2.add(rgb, random.integers(-3, 4, rgb.shape, np.int8), dtype=cv2.CV_8U)


def _write_truth(name, scene, path, file, scale=1):
    """A word that is partly out of the view is ignored."""
    truth = camera.truth(name, scene, VIEW, path)
    whole = geometry.area(truth.bbox) > 0.98 * geometry.area(geometry.bounds(truth.quad))
    write_boxes(replace(truth, ignore=truth.ignore | ~whole).scaled(1 / scale, 1 / scale), file)


def film(photograph, name, folder, frames, seed, kinds=KINDS):
    """Writes `KIND/NAME.mp4` and `truth/KIND/NAME.json` in `folder`. The low-resolution clip is made of the sharp."""
    random = np.random.default_rng([seed, 17])
    scene = scenery.photograph(read_image(photograph.path), photograph.labels, VIEW)
    path = camera.framed(scene, VIEW, camera.hand_held(random, VIEW, frames))
    write_video(sharp := folder / "sharp" / f"{name}.mp4", camera.film(random, scene, VIEW, path), FPS)
    _write_truth(name, scene, path, folder / "truth" / "sharp" / f"{name}.json")
    if "lr" in kinds:
        small = degrade_frames([frame.rgb for frame in open_video(sharp).frames()], f"lr{SCALE}x", FPS)
        write_video(folder / "lr" / f"{name}.mp4", small, FPS, crf=12)
        _write_truth(name, scene, path, folder / "truth" / "lr" / f"{name}.json", SCALE)
    if "smeared" in kinds:
        shifts, smears = _swing(random, frames)
        path = np.array([scenery.similarity(np.zeros(2), shift) for shift in shifts]) @ path
        pictures = map(_smeared, camera.film(random, scene, VIEW, path), smears)
        write_video(folder / "smeared" / f"{name}.mp4", (_noisy(random, rgb) for rgb in pictures), FPS)
        _write_truth(name, scene, path, folder / "truth" / "smeared" / f"{name}.json")
