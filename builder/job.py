"""The work on one video: its three Parquet files, labels and contact sheet, left in a staging folder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from textrbl_ds.boxes import Boxes
from textrbl_ds.builder import caches, review
from textrbl_ds.builder.clip_labels import ClipLabels, read_clip_labels
from textrbl_ds.builder.sources import Clip
from textrbl_ds.errors import InputError
from textrbl_ds.files import read_state, write_atomically
from textrbl_ds.formats import write_boxes
from textrbl_ds.frames import EncodedFrame, Frame
from textrbl_ds.manifest import Parameters, StoredFile, VideoEntry, difficulty_of
from textrbl_ds.stored import stored_images
from textrbl_ds.tracking.clip import ClipTracker
from textrbl_ds.video import Video, open_video

LABELS, SHEET, RECEIPT = "labels.parquet", "review.jpg", "receipt.json"


class Recipe(msgspec.Struct, frozen=True):
    """The options of a build that decide a video's rows."""

    parameters: Parameters
    tracker: str
    retrack: bool
    detect_failure: bool


class Receipt(msgspec.Struct, frozen=True):
    """Written last: its presence says that the staging folder is whole."""

    entry: VideoEntry  # with no split yet, and paths in the staging folder
    encoded: bool
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Job:
    clip: Clip
    recipe: Recipe
    key: str  # a hash of the recipe, the footage, the label file and the clip's settings
    footage: str  # the footage's hash
    staging: Path
    runs: Path  # where its tracks are kept between builds
    earlier_labels: Boxes | None = None
    # The last build's entry and files, if they show the same footage under the same parameters.
    earlier_images: tuple[VideoEntry, list[Path]] | None = None

    def receipt(self) -> Receipt | None:
        """That of an interrupted build which got this far."""
        receipt: Receipt | None = read_state(self.staging / RECEIPT, Receipt, None)
        names = [LABELS, *(file.path for file in receipt.entry.files.values())] if receipt else []
        return receipt if all((self.staging / name).is_file() for name in names) else None


@dataclass(frozen=True)
class Prepared:
    """A job whose video opens and whose labels fit it."""

    job: Job
    video: Video
    labels: ClipLabels

    @property
    def reusable(self) -> tuple[VideoEntry, list[Path]] | None:
        earlier, frames = self.job.earlier_images, self.labels.frames
        return earlier if earlier and earlier[0].start <= frames[0] and frames[-1] <= earlier[0].end else None


def prepare(job: Job) -> Prepared | None:
    """None if the label file is empty."""
    video = open_video(job.clip.path)
    if min(video.size) < job.recipe.parameters.scale:
        raise InputError(f"{video.path}: its frames are smaller than --scale, so no low-resolution pixel is left.")
    labels = read_clip_labels(job.clip, video, job.recipe.retrack, job.earlier_labels)
    return None if labels is None else Prepared(job, video, labels)


def _entry(job: Job, video: Video, labels: ClipLabels) -> VideoEntry:
    settings = job.clip.settings
    return VideoEntry(
        video_id=job.clip.video_id,
        split="",
        start=labels.frames[0],
        end=labels.frames[-1],
        width=video.size[0],
        height=video.size[1],
        fps=round(video.fps, 3),
        difficulty=difficulty_of(labels.instances),
        scene=settings.scene,
        lighting=settings.lighting,
        origin=settings.origin,
        instances=labels.instances,
        model_labelled=bool((labels.boxes.keyframe & (labels.boxes.score >= 0)).any()),
        tracker=None if labels.complete else job.recipe.tracker,
        source=video.path.name,
        source_frames=video.length,
        source_sha256=job.footage,
        recipe=job.key,
    )


@contextmanager
def _images(
    prepared: Prepared, tracker: ClipTracker | None, pool: Executor, ahead: int
) -> Iterator[Iterable[Sequence[bytes]]]:
    """The last build's images where they still hold; otherwise one decoding feeds the tracker and the encoder."""
    video, frames, parameters = prepared.video, prepared.labels.frames, prepared.job.recipe.parameters
    if reusable := prepared.reusable:
        if tracker:
            tracker.run()
        stored = [stored_images(path, reusable[0].start, frames) for path in reusable[1]]
        yield ([image.data for image in row] for row in zip(*stored))
        return
    starts = [max(frames.start - parameters.blur_reach, 0)]
    if tracker:
        tracker.track_backwards()
        starts += [stretch.start for stretch in tracker.stretches]
    with video.frames_ahead(min(starts), frames.stop + parameters.blur_reach) as decoded:
        # Imported while the first frames decode.
        from textrbl_ds.builder.encoding import encode

        source = tracker.feed(decoded) if tracker else decoded
        yield encode(source, frames, video.length, parameters, pool, ahead)


def run(prepared: Prepared, pool: Executor, ahead: int, advance: Callable[[int], None]) -> Receipt:
    job, video, labels = prepared.job, prepared.video, prepared.labels
    recipe, entry, tracker = job.recipe, _entry(job, video, labels), None
    if not labels.complete:
        known = caches.read_runs(job.runs, job.footage)
        tracker = ClipTracker(
            video,
            labels.boxes,
            recipe.tracker,
            stop=labels.frames.stop,
            detect_failure=recipe.detect_failure,
            known=known,
        )
    boxes_of = tracker.boxes if tracker else labels.boxes.between
    job.staging.mkdir(parents=True, exist_ok=True)
    paths = [job.staging / f"{config}.parquet" for config in recipe.parameters.configs]
    with _images(prepared, tracker, pool, ahead) as images:
        from textrbl_ds.builder.rows import write_rows

        hashes = write_rows(paths, entry, recipe.parameters, images, video.timestamps, boxes_of, advance)

    boxes = boxes_of(labels.frames)
    write_boxes(boxes, job.staging / LABELS)
    if tracker:
        caches.write_runs(job.runs, job.footage, tracker.runs)

        def fetch(index: int) -> Frame:
            return EncodedFrame(next(stored_images(paths[0], entry.start, range(index, index + 1))).data)

        write_atomically(
            job.staging / SHEET, review.contact_sheet(boxes, labels.frames, review.doubts_in(boxes), fetch)
        )
    files = {path.stem: StoredFile(path.name, path.stat().st_size, digest) for path, digest in zip(paths, hashes)}
    entry = msgspec.structs.replace(
        entry, boxes=int((~boxes.outside).sum()), lost_boxes=int(boxes.lost.sum()), files=files
    )
    receipt = Receipt(entry, encoded=not prepared.reusable, notes=labels.notes)
    write_atomically(job.staging / RECEIPT, msgspec.json.encode(receipt))
    return receipt
