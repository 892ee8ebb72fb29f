"""`predict`: a baseline's predictions for a dataset's split, or for videos and photographs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import groups
from textrbl_ds._util.files import VIDEO_SUFFIXES, PathLike
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.baselines.detectors.registry import finds_words, load_detector
from textrbl_ds.baselines.restoration import PluginRestorer
from textrbl_ds.baselines.running import Method, Predictions, Source, run_all
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_SPLIT, LEVELS, LINE, PPOCR, RAW, WORD
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.formats import format_of, read_submission, records, write_boxes
from textrbl_ds.outputs import check_output
from textrbl_ds.spotting import detect_and_track
from textrbl_ds.spotting.models import ModelChoice, load_reader, one_at_a_time
from textrbl_ds.tracking import TRACKERS
from textrbl_ds.video.reading import open_video, video_id_of
from textrbl_ds.video.sequence import image_files

TRUTH = "truth"  # the control: a detector that reads the labels


@dataclass(frozen=True)
class CaptionSpan:
    """When and where one caption stands."""

    video_id: str
    config: str
    instance_id: int
    start: int
    end: int  # the last frame
    bbox: list[float]


def spans_of(captions: Boxes, config: str) -> list[CaptionSpan]:
    """One for each ID of each video."""
    return [
        CaptionSpan(
            video_id,
            config,
            key,
            int(boxes.frame[rows].min()),
            int(boxes.frame[rows].max()),
            boxes.bbox[rows[0]].tolist(),
        )
        for video_id, boxes in captions.by_video()
        for key, rows in groups(boxes.instance_id)
    ]


def dataset_sources(dataset: Dataset, split: str, configs: Iterable[str]) -> list[Source]:
    return [
        Source(entry.video_id, len(entry.frames), partial(dataset.frames, entry, dataset.config(config).name), config)
        for config in configs
        for entry in dataset.videos(split)
    ]


def footage_in(path: Path) -> list[Path]:
    """A file; or a folder's photographs if it has no video; or else its videos and folders of frames."""
    if not path.is_dir():
        return [path]
    photos = image_files(path)
    if photos and not any(file.suffix.lower() in VIDEO_SUFFIXES for file in path.iterdir()):
        found = photos
    else:
        found = [clip.path for clip in find_clips(path)[0]]
    names: dict[str, Path] = {}
    for file in found:
        if (twin := names.setdefault(video_id_of(file), file)) != file:
            raise InputError(f"{twin} and {file} would both be the video {video_id_of(file)!r}. Rename one.")
    return found


def _file_source(path: Path, threads: int) -> Source:
    if path.suffix.lower() in VIDEO_SUFFIXES or path.is_dir():
        video = open_video(path, threads)
        return Source(video_id_of(path), video.length, video.frames)
    return Source(video_id_of(path), 1, lambda: open_video(path).frames())


def holds_predictions(path: Path) -> bool:
    parts = read_submission(path)
    scored = all(((boxes.score >= 0) | boxes.model_made).all() for boxes in parts.values())
    return format_of(path) == "records" and (None not in parts or scored)


def predict(
    detector: ModelChoice,
    tracker: str | None = None,
    *,
    reader: ModelChoice | None = None,
    level: str = LINE,
    restore: ModelChoice | None = None,
    dataset: PathLike = DEFAULT_FOLDER,
    input: PathLike | None = None,
    out: PathLike | None = None,
    split: str = DEFAULT_SPLIT,
    config: str | None = None,
    redetect: int | None = None,
    detect_failure: bool = True,
    captions: bool = False,
    stages: PathLike | None = None,
    weights: PathLike | None = None,
    device: str | None = None,
    side: int | None = None,
    progress: Progress = silent,
) -> Predictions:
    """Run a detector, alone or with a tracker, on a dataset's split or on footage.

    Args:
        detector: As for `load_detector`, or `truth` for the dataset's own labels.
        tracker: Without one the detector sees every frame. With one it sees the first, and then every `redetect`th.
        reader: `ppocr`, `module:function` or such a function, to give each box a transcript.
        level: `line` or `word`. The neural detectors find either; any other's lines are split where the reader finds
            a space.
        restore: `module:function` or such a function, from an RGB array to a deblurred or enlarged one. All the rest
            runs on what it returns, and the boxes are mapped back.
        dataset: A folder, or a Hub id.
        input: A video, a photograph or a folder of them, in place of a dataset.
        out: A records file to write.
        split: Of the dataset.
        config: One, or several with commas. By default all that the dataset has.
        redetect: Detect again every so many frames, keeping IDs.
        detect_failure: Stop a track when its evidence fails.
        captions: With `stroke`, find timed captions.
        stages: With `stroke`, a picture of its stages to write.
        weights: As for `load_detector`, like `device` and `side`.
        progress: Told of the frames that are done.

    Returns:
        Predictions by config, which `evaluate` takes as they are. For `input` they are under `raw`. With
        `restore`, its attribute `restoration` has each config's PSNR and SSIM against Raw on the labelled text.
    """
    if tracker is not None:
        one_of("tracker", tracker, (*TRACKERS, detect_and_track.STILL))
    if redetect is not None:
        within("--redetect", redetect, 1, 10**9)
        if tracker is None:
            raise InputError("--redetect needs --tracker; without one, every frame is detected anyway.")
    if (captions or stages) and detector != "stroke":
        raise InputError("--captions and --stages belong to --detector stroke.")
    if one_of("level", level, LEVELS) == WORD and detector == TRUTH:
        raise InputError("--detector truth gives the labels' boxes as they are. Leave out --level.")
    split_lines = level == WORD and not finds_words(detector, weights)
    if split_lines and reader is None:
        if detector != PPOCR:
            raise InputError(
                "This detector finds only lines. Add --reader ppocr, and --level word splits them at their spaces."
            )
        reader = PPOCR
    if captions and reader:
        raise InputError("--captions gives no transcripts. Leave out --reader, or use `textrbl spot`.")
    if captions and tracker:
        raise InputError("--captions follows captions by itself. Leave out --tracker.")
    if out is not None:
        records.check_suffix(Path(out))
        check_output(out, "a prediction file", holds_predictions)
    if input is not None:
        if detector == TRUTH:
            raise InputError(
                "--detector truth reads a dataset's labels. For videos with keyframes, use `textrbl track`."
            )
        built, files = None, footage_in(Path(input))
        sources = [_file_source(file, max(1, parallel.cores() // len(files))) for file in files]
    else:
        built = Dataset(dataset)
        sources = dataset_sources(
            built, split, dict.fromkeys((config or "").replace(",", " ").split()) or built.configs
        )
    labels = Boxes.empty()
    if built is not None and (detector == TRUTH or (restore is not None and split not in built.manifest.hidden_splits)):
        labels = built.labels(split)
    method = Method(
        None
        if detector == TRUTH
        else one_at_a_time(load_detector(detector, weights, device, side, LINE if split_lines else level)),
        tracker,
        None if reader is None else one_at_a_time(load_reader(reader, device)),
        split_lines,
        None if restore is None else one_at_a_time(PluginRestorer(restore)),
        captions,
        detect_failure,
        redetect,
    )
    if stages is not None:
        from textrbl_ds.baselines.detectors.stroke.stages import draw_stages

        draw_stages(next(iter(sources[0].frames())), weights, Path(stages))
    predictions = run_all(sources, method, built, labels[labels.scored], progress)
    if input is not None:
        # These may become a source folder's labels: complete ones, so that no track that ended is followed further.
        boxes, everywhere = predictions[RAW], np.ones(len(predictions[RAW]), dtype=bool)
        texts = np.array([text or None for text in boxes.text], dtype=object)
        predictions[RAW] = replace(boxes, text=texts, model_made=everywhere, keyframe=~everywhere)
    if out is not None and input is not None:
        write_boxes(predictions[RAW], out)
    elif out is not None:
        records.write_configs(predictions, Path(out))
    return predictions
