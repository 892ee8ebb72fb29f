"""`show`: one moment, or a whole clip, in every config side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from textrbl_ds import drawing
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, SHOW_FILE
from textrbl_ds.errors import InputError
from textrbl_ds.eval.inputs.conventions import UNDECLARED
from textrbl_ds.eval.inputs.predictions import by_config, lined_up
from textrbl_ds.eval.inputs.truth import dataset_truth
from textrbl_ds.outputs import MARK, check_output, is_marked

PANEL = 640  # the longer side
COLUMNS = 3


def _pictures(dataset: Dataset, entry: VideoEntry, frames: range, predicted: dict[str, Boxes]) -> Iterator[Image.Image]:
    hidden = entry.split in dataset.manifest.hidden_splits
    labels = Boxes.empty() if hidden else dataset.labels(entry.split).of_videos([entry.video_id])
    configs, width = dataset.manifest.config_names, max(240, PANEL * entry.width // max(entry.size))
    for moment in zip(*(dataset.frames(entry, config, frames) for config in configs)):
        panels, now = [], range(moment[0].index, moment[0].index + 1)
        for config, frame in zip(configs, moment):
            boxes = dataset.in_config(labels.between(now), config)
            guesses = predicted.get(config, Boxes.empty()).between(now)
            layers = [(boxes, drawing.label_colours(boxes)), (guesses, [drawing.BLUE] * len(guesses))]
            caption = "{}, {} x {}, frame {}".format(config, *frame.size, frame.index)
            panels.append(drawing.panel(frame.rgb, width, layers, caption))
        yield drawing.sheet(panels, COLUMNS)


def show(
    out: PathLike = SHOW_FILE,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    video: str | None = None,
    frame: int | None = None,
    predictions: Any = None,
    progress: Progress = silent,
) -> VideoEntry:
    """Draw one video in every config, side by side, with its labels.

    Args:
        out: A .png or .jpg for one frame, or an .mp4 for the clip.
        dataset: A folder, or a Hub id.
        video: By default the test video with the most instances.
        frame: By default the middle one; for a clip, the first to draw.
        predictions: Anything that `evaluate` takes, to draw in blue.
        progress: Told of a clip's frames.

    Returns:
        The manifest's entry for the video that was drawn.
    """
    source, path = Dataset(dataset), Path(out)
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".mp4"):
        raise InputError(f"{path}: end the name with .png or .jpg for one frame, or .mp4 for the clip.")
    check_output(path, "a picture or clip that textrbl drew", is_marked)
    entry = source.video(video) if video else max(source.videos(source.manifest.splits[-1]), key=lambda e: e.instances)
    if frame is not None and frame not in entry.frames:
        raise InputError(f"{entry.video_id} has no frame {frame} in the dataset, only {entry.start} to {entry.end}.")
    predicted = {}
    if predictions is not None:
        truth = dataset_truth(source, entry.split)
        for config, boxes in by_config(predictions, None).items():
            predicted[config] = lined_up(boxes, truth, config, UNDECLARED, []).of_videos([entry.video_id])
    if path.suffix.lower() != ".mp4":
        index = entry.frames[len(entry.frames) // 2] if frame is None else frame
        drawing.save(next(_pictures(source, entry, range(index, index + 1), predicted)), path)
        return entry
    from textrbl_ds.video.writing import write_video

    frames = range(entry.start if frame is None else frame, entry.end + 1)
    advance = stepper(progress, "Drawing frames", len(frames))

    def pixels() -> Iterator[Any]:
        for picture in _pictures(source, entry, frames, predicted):
            yield np.asarray(picture)
            advance(1)

    write_video(path, pixels(), entry.fps, comment=MARK)
    return entry
