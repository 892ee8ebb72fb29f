"""`spot`: all the text of footage or of a dataset, with IDs and one transcript a track."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike, write_atomically
from textrbl_ds._util.ledger import Ledger
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.baselines.detectors.registry import load_detector
from textrbl_ds.baselines.prediction import footage_in, holds_predictions
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset, hub
from textrbl_ds.dataset.manifest import MANIFEST
from textrbl_ds.dataset.stored_video import StoredVideo
from textrbl_ds.defaults import DEFAULT_SPLIT, LEVELS, LINE, PPOCR, RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.formats import records, write_boxes
from textrbl_ds.outputs import check_output, is_a_source_label
from textrbl_ds.spotting.models import ModelChoice, load_reader, one_at_a_time
from textrbl_ds.spotting.timed_text import Showing, showings_of, subrip
from textrbl_ds.spotting.whole_clip.spotter import Spotter
from textrbl_ds.video.base import Video, share_decoders
from textrbl_ds.video.reading import open_video, video_id_of

SUBRIP = ".srt"


@dataclass(frozen=True)
class SpotResult:
    boxes: dict[str, Boxes]  # by config, as `evaluate` takes them; those of footage are under `raw`
    showings: list[Showing]
    failures: dict[str, str]  # by video


@dataclass(frozen=True)
class _Job:
    video_id: str
    config: str
    video: Video
    frames: range


def _is_dataset(source: Path) -> bool:
    if source.exists():
        return (source / MANIFEST).is_file()
    return hub.is_repository(source.as_posix()) and not source.suffix and not source.parent.exists()


def _dataset_jobs(dataset: Dataset, split: str, config: str | None) -> list[_Job]:
    return [
        _Job(entry.video_id, name, StoredVideo(dataset, entry, name), entry.frames)
        for name in ([dataset.config(config).name] if config else dataset.manifest.config_names)
        for entry in dataset.videos(split)
    ]


def _footage_jobs(source: Path, failures: dict[str, str]) -> list[_Job]:
    jobs = []
    for path in footage_in(source):
        try:
            video = open_video(path)
            jobs.append(_Job(video_id_of(path), RAW, video, range(video.length)))
        except InputError as error:
            failures[video_id_of(path)] = str(error)
    return jobs


def _check_output(path: Path, videos: int) -> None:
    is_subrip = path.suffix.lower() == SUBRIP
    if is_subrip and videos > 1:
        raise InputError(f"{path}: subtitles hold one video's text. Give one video, or end the name with .json.")
    if not is_subrip:
        records.check_suffix(path)
    if not Ledger(path.parent, "spot").owns(path.name):
        kind = "subtitles as `spot` wrote them" if is_subrip else "a prediction file"
        check_output(path, kind, lambda file: not is_subrip and holds_predictions(file))


def _write(result: SpotResult, path: Path, by_config: bool) -> None:
    is_subrip = path.suffix.lower() == SUBRIP
    ledger = Ledger(path.parent, "spot")
    ledger.adopt([path.name])
    # Nothing in such a file tells it from a person's, so its hash is noted for the next run.
    noted = is_subrip or (path.parent.is_dir() and is_a_source_label(path.resolve()))
    with ledger.writing([path.name], keep_others=True) if noted else nullcontext():
        if is_subrip:
            write_atomically(path, subrip(result.showings).encode())
        elif by_config:
            records.write_configs(result.boxes, path)
        else:
            write_boxes(result.boxes[RAW], path)


def _run(jobs: list[_Job], spotter: Spotter, failures: dict[str, str], advance: Callable[[float], None]) -> SpotResult:
    def spotted(job: _Job) -> Boxes | None:
        try:
            return spotter.records(job.video_id, job.video, job.frames, advance)
        except InputError as error:
            failures[job.video_id] = str(error)
            return None

    share_decoders([(job.video, job.frames) for job in jobs], parallel.cores(), min(parallel.cores(), len(jobs)))
    done = [(job, boxes) for job, boxes in zip(jobs, parallel.each(spotted, jobs)) if boxes is not None]
    if not done:
        raise InputError("\n".join(dict.fromkeys(failures.values())))
    configs = dict.fromkeys(job.config for job in jobs)
    return SpotResult(
        {config: Boxes.concat([boxes for job, boxes in done if job.config == config]) for config in configs},
        [showing for job, boxes in done for showing in showings_of(boxes, job.video, job.config)],
        failures,
    )


def spot(
    source: PathLike,
    out: PathLike | None = None,
    *,
    level: str = LINE,
    detector: ModelChoice = PPOCR,
    reader: ModelChoice = PPOCR,
    split: str | None = None,
    config: str | None = None,
    side: int | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> SpotResult:
    """Find, track and read all the text of videos.

    Args:
        source: A video, a photograph or a folder of them; or a dataset's folder or Hub id.
        out: A records file to write; or, for one video, subtitles that end in `.srt`.
        level: `line`, or `word` to split each line at its spaces.
        detector: As for `load_detector`, like `side` and `device`. Transcripts that it gives are used.
        reader: `ppocr`, `module:function` or such a function.
        split: Of a dataset; by default `test`.
        config: Of a dataset; by default all.
        progress: Told of the frames that are done.

    Returns:
        The records, and when each instance is in view. A video that fails is in `failures`; if all do, it raises.
    """
    one_of("level", level, LEVELS)
    failures: dict[str, str] = {}
    if is_dataset := _is_dataset(Path(source)):
        jobs = _dataset_jobs(Dataset(source), split or DEFAULT_SPLIT, config)
    elif split or config:
        raise InputError(f"--split and --config are for a dataset, and {source} is not one.")
    elif not (jobs := _footage_jobs(Path(source), failures)):
        raise InputError("\n".join(failures.values()))
    if out is not None:
        _check_output(Path(out), len(jobs) + len(failures))
    detect, read = (
        one_at_a_time(load_detector(detector, None, device, side)),
        one_at_a_time(load_reader(reader, device)),
    )
    advance = stepper(progress, "Spotting frames", sum(len(job.frames) for job in jobs))
    result = _run(jobs, Spotter(detect, read, level), failures, advance)
    if out is not None:
        _write(result, Path(out), by_config=is_dataset)
    return result
