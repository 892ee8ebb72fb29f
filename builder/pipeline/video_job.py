"""The work on one video: its Parquet files, labels and contact sheet, left in a staging folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds._util.files import read_state, write_atomically
from textrbl_ds.builder.labelling.clip_tracking import ClipTracking, RunsOnDisk
from textrbl_ds.builder.pipeline import footage
from textrbl_ds.builder.pipeline.recipe import Recipe
from textrbl_ds.builder.sources.clip_labels import ClipLabels
from textrbl_ds.dataset.configs import Config
from textrbl_ds.dataset.images import stored_images, stored_timestamps
from textrbl_ds.dataset.label_files import StoredLabels
from textrbl_ds.dataset.manifest import Labelling, VideoEntry
from textrbl_ds.defaults import RAW
from textrbl_ds.video.base import DamagedVideoError, Video
from textrbl_ds.video.frames import EncodedFrame, Frame

LABELS, SHEET, SIGNATURE, RESULT = "labels.parquet", "review.jpg", "signature.npy", "result.json"


class JobResult(msgspec.Struct, frozen=True):
    """Written last: its presence says that the staging folder is whole."""

    entry: VideoEntry  # with no split yet
    written: tuple[str, ...]  # the configs whose files are in the staging folder, under their paths in `entry`


@dataclass(frozen=True)
class Job:
    """All that is needed to make one video's files, on this machine or another."""

    entry: VideoEntry  # all that is known before it runs
    video: Video | None  # None if there is nothing to decode
    labels: ClipLabels
    recipe: Recipe
    staging: Path
    runs: RunsOnDisk
    earlier: VideoEntry | None  # the last build's entry for the files in `stored`
    stored: Mapping[str, Path]  # by config, the last build's files whose images still hold
    kept: tuple[str, ...] = ()  # the configs among those whose rows hold too, so that their files stay
    kept_smears: Mapping[str, Floats] = field(default_factory=dict)
    same_labels: bool = False  # as the last build's

    @property
    def encoded(self) -> list[Config]:
        """The configs whose images are to be made."""
        return [config for config in self.recipe.configs if config.name not in self.stored]

    def result(self) -> JobResult | None:
        """That of an interrupted build which got this far."""
        result: JobResult | None = read_state(self.staging / RESULT, JobResult, None)
        names = [LABELS, *(result.entry.files[config].path for config in result.written)] if result else []
        return result if all((self.staging / name).is_file() for name in names) else None


def _timestamps(job: Job) -> Sequence[float]:
    """Of every frame of the file. Without it, those around the stored rows are taken as evenly spaced."""
    if job.video:
        return job.video.timestamps
    entry, known = job.entry, stored_timestamps(job.stored[RAW])
    before = [known[0] - steps / entry.fps for steps in range(entry.start, 0, -1)]
    return [*before, *known, *(known[-1] + steps / entry.fps for steps in range(1, entry.source_frames - entry.end))]


class _VideoRun:
    """One decoding feeds the tracker and every config's encoder, and the rows are written as their labels come."""

    def __init__(self, job: Job) -> None:
        from textrbl_ds.builder.degradations import chains
        from textrbl_ds.builder.degradations.base import Setting

        self.job, self.frames, entry = job, job.entry.frames, job.entry
        self.tracking = ClipTracking(job.video, job.labels, entry.labelling or Labelling(), job.runs)
        self.written = [config for config in job.recipe.configs if config.name not in job.kept]
        seed, ycbcr = int(entry.source_sha256[:15] or "0", 16), job.recipe.parameters.image_format == "jpeg"
        self.setting = Setting(seed, entry.size, _timestamps(job), entry.fps, ycbcr)
        self.reach = chains.reach_of(self.written, self.setting)
        self.cuts = list(job.earlier.cuts if job.earlier else ())
        self.signature: list[Array] = []
        self.smears: dict[str, list[Floats]] = {config.name: [] for config in self.written if config.smeared}

    def _with_signatures(self, decoded: Iterable[Frame]) -> Iterator[Frame]:
        """`decoded`, while each of the clip's frames adds to `signature`.

        Damage after the clip's last frame only ends what its blur can read.
        """
        try:
            for frame in decoded:
                yield frame
                # Afterwards, when its pixels are in the processor's cache.
                if frame.index in self.frames:
                    self.signature.append(footage.signature_of(frame))
        except DamagedVideoError as error:
            if error.frame < self.frames.stop:
                raise

    def _new_images(self, video: Video, stack: ExitStack, pool: Executor, ahead: int) -> Iterator[dict[str, bytes]]:
        needed, configs = self.tracking.begin(), self.job.encoded
        first = max(self.frames.start - self.reach, 0)
        decoded = stack.enter_context(video.frames_ahead(min(first, needed.start), self.frames.stop + self.reach))
        # Imported while the first frames decode.
        from textrbl_ds.builder.degradations.chains import pictures_of
        from textrbl_ds.builder.pipeline.encoding import encode

        frames = (frame for frame in self.tracking.feed(self._with_signatures(decoded)) if frame.index >= first)
        pictures, quality = pictures_of(frames, self.setting.ycbcr, self.cuts), self.job.recipe.parameters.quality
        made = encode(pictures, self.frames, configs, self.setting, quality, pool, ahead)
        return ({config.name: image for config, image in zip(configs, images)} for images in made)

    def images(self, stack: ExitStack, pool: Executor, ahead: int) -> Iterator[list[bytes]]:
        """For each frame, an image for each config that is written."""
        job = self.job
        if job.video and job.encoded:
            # A box's smear needs the labels of the frames after it.
            new = parallel.delayed(self._new_images(job.video, stack, pool, ahead), self.reach)
        else:
            self.tracking.run()
            new = ({} for _ in self.frames)
        start = job.earlier.start if job.earlier else 0
        old = {name: stored_images(path, start, self.frames) for name, path in job.stored.items()}
        return ([made[c.name] if c.name in made else next(old[c.name]).data for c in self.written] for made in new)

    def labels(self, frames: range) -> StoredLabels:
        """The next frames' records with their smears."""
        from textrbl_ds.builder.degradations.smear import smear_of

        around = self.tracking.boxes(range(frames.start - self.reach, frames.stop + self.reach))
        own, cuts = (around.frame >= frames.start) & (around.frame < frames.stop), self.own_cuts()
        smears = {c.name: smear_of(around, c, self.setting, cuts)[own] for c in self.written if c.smeared}
        for name, smear in smears.items():
            self.smears[name].append(smear)
        return StoredLabels(around[own], smears)

    def own_cuts(self) -> tuple[int, ...]:
        """Those found so far, as `VideoEntry.cuts` has them."""
        return tuple(sorted({cut for cut in self.cuts if self.frames.start <= cut <= self.frames.stop}))


def run(job: Job, pool: Executor, ahead: int, advance: Callable[[int], None]) -> JobResult:
    """`pool` encodes up to `ahead` frames at once, and `advance` is told of the frames that are written."""
    state = _VideoRun(job)
    job.staging.mkdir(parents=True, exist_ok=True)
    paths = {config: job.staging / f"{config.name}.parquet" for config in state.written}
    with ExitStack() as stack:
        images = state.images(stack, pool, ahead)
        from textrbl_ds.builder.pipeline.rows import write_rows

        files = write_rows(paths, job.entry, images, state.setting.timestamps, state.labels, advance)

    boxes = state.tracking.finish()
    smears = {**job.kept_smears, **{name: np.concatenate(parts) for name, parts in state.smears.items()}}
    StoredLabels(boxes, smears).write(job.staging / LABELS)
    if state.signature:
        footage.write_signature(job.staging / SIGNATURE, state.signature)
    if state.tracking.tracks:

        def fetch(index: int) -> Frame:
            raw = stored_images(job.staging / files[RAW].path, job.entry.start, range(index, index + 1))
            return EncodedFrame(next(raw).data)

        write_atomically(job.staging / SHEET, state.tracking.contact_sheet(boxes, fetch))
    entry = msgspec.structs.replace(
        job.entry,
        boxes=int((~boxes.outside).sum()),
        lost_boxes=int(boxes.lost.sum()),
        cuts=state.own_cuts(),
        files={config.name: files.get(config.name) or job.entry.files[config.name] for config in job.recipe.configs},
    )
    result = JobResult(entry, tuple(files))
    write_atomically(job.staging / RESULT, msgspec.json.encode(result))
    return result
