"""`show`: one moment, or a whole clip, in every config side by side; or a label file drawn on footage."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from textrbl_ds import drawing
from textrbl_ds._util.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes, literal
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import MANIFEST, VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, RAW, SHOW_FILE
from textrbl_ds.errors import InputError, did_you_mean, one_of
from textrbl_ds.eval.inputs.conventions import UNDECLARED
from textrbl_ds.eval.inputs.predictions import by_config, lined_up, names_no_video
from textrbl_ds.eval.inputs.truth import dataset_truth
from textrbl_ds.eval.matching.hits import PROTOCOLS, match
from textrbl_ds.eval.matching.judged import Judged
from textrbl_ds.outputs import MARK, check_output, is_marked

PANEL = 640  # the longer side of a config's panel
FOOTAGE_SIDES = (640, 1920)  # footage is drawn at its own size, if its longer side is between these
COLUMNS = 3


@dataclass(frozen=True)
class _Subject:
    """What is to be drawn."""

    entry: VideoEntry
    pictures: Callable[[range], Iterator[Image.Image]]
    usual_frame: int


def _judged(dataset: Dataset, entry: VideoEntry, predictions: Any, protocol: str) -> tuple[int, dict[str, Judged]]:
    """The video's number, and its hits, misses and false alarms in each config that has predictions."""
    truth, judged = dataset_truth(dataset, entry.split, quads=PROTOCOLS[protocol] == "icdar"), {}
    for config, boxes in by_config(predictions, None).items():
        sides = truth.in_config(truth.boxes, config), lined_up(boxes, truth, config, UNDECLARED, [])
        labels, predicted = (side.of_videos([entry.video_id]) for side in sides)
        judged[config] = Judged.of(match(labels, predicted, protocol), protocol)
    return truth.videos.index(entry.video_id), judged


def _of_dataset(dataset: Dataset, video: str, predictions: Any, protocol: str, transcripts: bool) -> _Subject:
    entry = (
        dataset.video(video) if video else max(dataset.videos(dataset.manifest.splits[-1]), key=lambda e: e.instances)
    )
    labels, number, judged, unjudged = Boxes.empty(), 0, dict[str, Judged](), dict[str, Boxes]()
    if entry.split not in dataset.manifest.hidden_splits:
        labels = dataset.labels(entry.split).of_videos([entry.video_id])
        if predictions is not None:
            number, judged = _judged(dataset, entry, predictions, protocol)
    elif predictions is not None:
        unjudged = {name: boxes.of_videos([entry.video_id]) for name, boxes in by_config(predictions, None).items()}
    configs, width = dataset.manifest.config_names, max(240, PANEL * entry.width // max(entry.size))

    def layers(config: str, frame: int) -> list[tuple[Boxes, list[drawing.Colour]]]:
        if config in judged:
            here = judged[config].on(number, frame)
            return list(zip((here.truth, here.predicted), drawing.verdict_colours(here.truth, here.missed, here.false)))
        boxes = dataset.in_config(labels.between(range(frame, frame + 1)), config)
        if config in unjudged:
            boxes = unjudged[config].between(range(frame, frame + 1))
            return [(boxes, [drawing.BLUE] * len(boxes))]
        return [(boxes, drawing.label_colours(boxes))]

    def pictures(frames: range) -> Iterator[Image.Image]:
        for moment in zip(*(dataset.frames(entry, config, frames) for config in configs)):
            panels = []
            for config, frame in zip(configs, moment):
                caption = "{}, {} x {}, frame {}".format(config, *frame.size, frame.index)
                caption += ", labels only" * bool(judged and config not in judged)
                panels.append(drawing.panel(frame.rgb, width, layers(config, frame.index), caption, transcripts))
            sheet = drawing.sheet(panels, COLUMNS)
            yield drawing.with_caption(sheet, drawing.VERDICT_KEY) if judged else sheet

    return _Subject(entry, pictures, entry.frames[len(entry.frames) // 2])


def _own_records(given: Any, name: str) -> Boxes:
    """Those of a label file that are for the footage of this name."""
    boxes = by_config(given, RAW)[RAW]
    boxes.refuse(boxes.frame < 0, "without a dataset, a record needs video_id and frame, not image_id.")
    if name not in boxes.videos and len(boxes) and not names_no_video(boxes):
        hint = did_you_mean(name, boxes.videos)
        raise InputError(f"{boxes.source}: it has no record for {name!r}, only for such as {boxes.videos[0]!r}.{hint}")
    return boxes.of_videos([name]) if name in boxes.videos else boxes


def _of_footage(path: Path, predictions: Any, transcripts: bool) -> _Subject:
    from textrbl_ds.video.reading import open_video, video_id_of

    if predictions is None:
        raise InputError(f"{path}: say what to draw on this footage, with --predictions FILE.")
    video, name = open_video(path), video_id_of(path)
    boxes = _own_records(predictions, name)
    beyond = (boxes.frame >= video.length) & ~boxes.outside
    boxes.refuse(beyond, f"{literal(str(path))} has no frame {{frame}}, only 0 to {video.length - 1}.")
    by_frame, longer = dict(boxes[~boxes.outside].by_frame()), max(video.size)
    width = max(2, video.size[0] * min(max(longer, FOOTAGE_SIDES[0]), FOOTAGE_SIDES[1]) // longer)

    def pictures(frames: range) -> Iterator[Image.Image]:
        for frame in video.frames(frames.start, frames.stop):
            own = by_frame.get(frame.index, Boxes.empty())
            layer = own, drawing.label_colours(own)
            yield drawing.sheet(
                [drawing.panel(frame.rgb, width, [layer], f"{name}, frame {frame.index}", transcripts)], 1
            )

    entry = VideoEntry(
        video_id=name,
        split="",
        start=0,
        end=video.length - 1,
        width=video.size[0],
        height=video.size[1],
        fps=video.fps,
        difficulty=None,
    )
    # A label file may have boxes on only a few frames.
    return _Subject(entry, pictures, min(by_frame, key=lambda frame: abs(frame - video.length // 2), default=0))


def _is_footage(video: PathLike, dataset: PathLike) -> bool:
    """A name that is one of the dataset's videos means that, even if there is such a file."""
    could_be = Path(video).exists() or Path(video).suffix.lower() in (*VIDEO_SUFFIXES, *IMAGE_SUFFIXES)
    return could_be and not (Path(dataset, MANIFEST).is_file() and str(video) in Dataset(dataset).entries)


def show(
    out: PathLike = SHOW_FILE,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    video: PathLike | None = None,
    frame: int | None = None,
    predictions: Any = None,
    protocol: str = DEFAULT_PROTOCOL,
    transcripts: bool = True,
    progress: Progress = silent,
) -> VideoEntry:
    """Draw a dataset's video in every config, side by side, with its labels; or draw records on plain footage.

    Args:
        out: A .png or .jpg for one frame, or an .mp4 for the clip.
        dataset: A folder, or a Hub id.
        video: A video_id, by default that of the test video with the most instances. Or the path of footage, which
            needs no dataset.
        frame: By default the middle one; for a clip, the first to draw.
        predictions: Anything that `evaluate` takes. On a dataset, hits, misses and false alarms are told apart.
        protocol: What counts as a hit, as for `evaluate`.
        transcripts: Write each box's text beside it.
        progress: Told of a clip's frames.

    Returns:
        The entry of the video that was drawn.
    """
    path = Path(out)
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".mp4"):
        raise InputError(f"{path}: end the name with .png or .jpg for one frame, or .mp4 for the clip.")
    one_of("protocol", protocol, PROTOCOLS)
    check_output(path, "a picture or clip that textrbl drew", is_marked, [video])
    if video is not None and _is_footage(video, dataset):
        subject = _of_footage(Path(video), predictions, transcripts)
    else:
        subject = _of_dataset(Dataset(dataset), str(video or ""), predictions, protocol, transcripts)
    entry = subject.entry
    if frame is not None and frame not in entry.frames:
        raise InputError(f"{entry.video_id} has no frame {frame}, only {entry.start} to {entry.end}.")
    if path.suffix.lower() != ".mp4":
        index = subject.usual_frame if frame is None else frame
        drawing.save(next(subject.pictures(range(index, index + 1))), path)
        return entry
    from textrbl_ds.video.writing import write_video

    frames = range(entry.start if frame is None else frame, entry.end + 1)
    advance = stepper(progress, "Drawing frames", len(frames))

    def pixels() -> Iterator[Any]:
        for picture in subject.pictures(frames):
            yield np.asarray(picture)
            advance(1)

    write_video(path, pixels(), entry.fps, comment=MARK)
    return entry
