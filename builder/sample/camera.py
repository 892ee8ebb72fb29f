"""A hand-held camera over a flat scene: its path, the frames it takes, and their exact truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from textrbl_ds import geometry
from textrbl_ds._util.arrays import Array, Flags, Floats, Pixels, as_pixels
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sample import scenery
from textrbl_ds.builder.sample.scenery import Scene
from textrbl_ds.geometry import Size

MAX_HIDDEN = 0.5  # a line with more of it hidden is marked `ignore`
MIN_IN_VIEW = 0.15  # with less of it in view, a line has no keyframe, and needs new ones if it returns


@dataclass(frozen=True)
class Pole:
    """Something upright that passes in front of the scene."""

    texture: Pixels
    left: Floats  # its left edge in each frame

    def columns(self, frame: int, width: int) -> tuple[slice, slice]:
        """The frame's columns that it covers, and its own that show there."""
        left = round(self.left[frame])
        start, stop = np.clip([left, left + self.texture.shape[1]], 0, width).tolist()
        return slice(start, stop), slice(start - left, stop - left) if stop > start else slice(0)


def passing_pole(random: Generator, view: Size, frames: int, width: float) -> Pole:
    """It is `width` of the view wide, and enters after the first sixth of the clip."""
    size = max(2, round(width * view[0])), view[1]
    rounded = 0.6 + 0.4 * np.sin(np.linspace(0, np.pi, size[0])) + 0.08 * scenery.clouds(random, size, 12)
    texture = np.clip(rounded[..., None] * (random.uniform(40, 130) + random.uniform(-20, 20, 3)), 0, 255)
    left = np.interp(np.arange(frames), [max(frames / 6, 4), max(frames, 40)], [-size[0], view[0]])
    return Pole(texture.astype(np.uint8), left if random.random() < 0.5 else view[0] - size[0] - left)


def _wander(random: Generator, frames: int, shortest: float, longest: float) -> Floats:
    """A smooth course within about -1 to 1, from three waves with periods in frames between these."""
    periods, phases = random.uniform(shortest, longest, (3, 1)), random.uniform(0, 2 * np.pi, (3, 1))
    course: Floats = np.sin(2 * np.pi * np.arange(frames) / periods + phases).sum(0) / 2
    return course


def hand_held(random: Generator, view: Size, frames: int) -> Floats:
    """One homography of the view a frame: pan, shake, zoom, roll and a little keystone."""
    middle, unit = np.array(view) / 2, max(view)
    pan = np.stack([reach * unit * _wander(random, frames, 60, 130) for reach in (0.035, 0.018)], axis=1)
    pan += np.stack([0.0012 * unit * _wander(random, frames, 6, 16) for _ in "xy"], axis=1)
    zoom, roll = np.exp(0.13 * _wander(random, frames, 110, 260)), 0.05 * _wander(random, frames, 90, 220)
    keystones = np.tile(np.eye(3), (frames, 1, 1))
    keystones[:, 2, :2] = np.stack([0.04 / unit * _wander(random, frames, 100, 240) for _ in "xy"], axis=1)
    moves = np.array([scenery.similarity(np.zeros(2), middle + p, z, r) for p, z, r in zip(pan, zoom, roll)])
    path: Floats = moves @ keystones @ scenery.similarity(middle, np.zeros(2))
    return path


def framed(scene: Scene, view: Size, moves: Floats) -> Floats:
    """Homographies from the scene to each frame, aimed and zoomed out as far as keeps every line in view."""
    centre, zoom = np.array(scene.picture.shape[1::-1]) / 2, scene.zoom
    points = scene.quads.reshape(-1, 2)
    for _ in range(200):
        path: Floats = moves @ scenery.similarity(centre, np.array(view) / 2, zoom)
        seen = np.array([geometry.transformed(points, matrix) for matrix in path])
        if ((seen > 1) & (seen < np.array(view) - 1)).all():
            break
        centre, zoom = centre + 0.2 * ((points.min(0) + points.max(0)) / 2 - centre), zoom * 0.98
    return path


def film(random: Generator, scene: Scene, view: Size, path: Floats, poles: Sequence[Pole] = ()) -> Iterator[Pixels]:
    reduced: list[Array] = [scene.picture]
    deviation = 4.0 if scene.lighting == "night" else 2.0
    grain = (deviation * random.standard_normal((view[1] + 64, view[0] + 64, 1), np.float32)).round().astype(np.int8)
    grain = grain.repeat(3, axis=2)
    exposure = 1 + 0.06 * _wander(random, len(path), 40, 120)
    for index, matrix in enumerate(path):
        level = max(0, int(-np.log2(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2]))) / 2 + 0.3))
        while len(reduced) <= level:
            reduced.append(cv2.resize(reduced[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        warp = scenery.between_pixels(matrix @ np.diag([2.0**level, 2.0**level, 1]))
        frame: Array = cv2.warpPerspective(reduced[level], warp, view, borderMode=cv2.BORDER_REPLICATE)
        for pole in poles:
            covered, shown = pole.columns(index, view[0])
            frame[:, covered] = pole.texture[:, shown]
        x, y = random.integers(64, size=2)
        frame = cv2.convertScaleAbs(frame, alpha=exposure[index])
        yield as_pixels(cv2.add(frame, grain[y : y + view[1], x : x + view[0]], dtype=cv2.CV_8U))


def _keyframes(in_view: Flags, unhidden: Flags) -> Flags:
    """A line needs keyframes from when it enters until it is seen whole. All arrays are `[frame, line]`."""
    keyframes, followed = np.empty(in_view.shape, bool), np.zeros(in_view.shape[1], bool)
    for frame in range(len(keyframes)):
        keyframes[frame] = in_view[frame] & ~followed
        followed = in_view[frame] & (followed | unhidden[frame])
    return keyframes


def truth(video_id: str, scene: Scene, view: Size, path: Floats, poles: Sequence[Pole] = (), start: int = 0) -> Boxes:
    """Every line in view on every frame from `start`, numbered in reading order there."""
    order = geometry.reading_order(geometry.bounds(geometry.transformed(scene.quads, path[start])))
    frames, count = np.arange(start, len(path)), len(order)
    quads = np.concatenate([geometry.transformed(scene.quads[order], path[frame]) for frame in frames])
    whole = geometry.bounds(quads)
    boxes = geometry.clip(whole, view)
    shown = geometry.area(boxes)
    for pole in poles:
        cover = np.array([[left, 0, pole.texture.shape[1], view[1]] for left in pole.left[frames].round()])
        shown = shown - geometry.intersection(boxes, cover.repeat(count, axis=0))
    in_view = (geometry.area(boxes) > MIN_IN_VIEW * geometry.area(whole)) & (boxes[:, 2:].min(1) >= 1)
    keyframes = _keyframes(
        *(each.reshape(len(frames), count) for each in (in_view, np.isclose(shown, geometry.area(whole))))
    )
    return Boxes.of(
        [video_id],
        frames.repeat(count),
        instance_id=np.tile(np.arange(1, count + 1), len(frames)),
        bbox=boxes.round(2),
        quad=quads.round(2),
        text=np.tile(np.array(scene.texts, dtype=object)[order], len(frames)),
        ignore=np.tile(scene.ignore[order], len(frames)) | (shown < (1 - MAX_HIDDEN) * geometry.area(whole)),
        keyframe=keyframes.ravel(),
    )[geometry.area(boxes) > 0]
