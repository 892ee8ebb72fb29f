"""`build`: a source folder to a dataset folder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from textrbl_ds import parallel
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder import job, planning, runners
from textrbl_ds.builder.assembly import Assembly, sheet_name
from textrbl_ds.builder.folder import OutputFolder
from textrbl_ds.builder.job import Job, Prepared, Receipt, Recipe
from textrbl_ds.builder.review import Doubt, doubts_in, worst_first
from textrbl_ds.builder.sources import Clip, find_clips, split_named
from textrbl_ds.builder.splits import assign_splits
from textrbl_ds.dataset import DEFAULT_FOLDER
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.files import PathLike
from textrbl_ds.formats import read_boxes
from textrbl_ds.manifest import Parameters, VideoEntry
from textrbl_ds.progress import Progress, silent, stepper
from textrbl_ds.tracking import DEFAULT_TRACKER, TRACKERS

MAX_BLUR_N, MAX_SCALE = 60, 16
_LONG_BUILD_BYTES = 1e9


@dataclass(frozen=True)
class BuiltVideo:
    video_id: str
    split: str
    frames: int
    instances: int
    lost_boxes: int
    labels: str  # "keyframes" or "complete"
    tracker: str | None
    work: str  # "built", "relabelled" or "unchanged"
    sheet: Path | None


@dataclass
class BuildResult:
    out: Path
    videos: list[BuiltVideo] = field(default_factory=list)
    review: list[Doubt] = field(default_factory=list)  # of the videos that were tracked now
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


class IncompleteBuildError(InputError):
    """Some videos could not be built. The others were, and `result` describes them."""

    def __init__(self, result: BuildResult) -> None:
        super().__init__("\n".join(result.failures.values()))
        self.result = result


class _Build:
    """The state of one build, from its clips to their entries."""

    def __init__(self, folder: OutputFolder, recipe: Recipe, result: BuildResult) -> None:
        self.last, self.recipe, self.result = planning.LastBuild(folder), recipe, result
        self.entries: dict[str, VideoEntry] = {}
        self.staging: dict[str, Path] = {}
        self.work: dict[str, str] = {}

    def prepare(self, clip: Clip) -> Prepared | None:
        """The clip's job, if it has one left to do."""
        try:
            planned = planning.plan(clip, self.recipe, self.last)
            if isinstance(planned, VideoEntry):
                self.entries[clip.video_id] = planned
            elif receipt := planned.receipt():
                self.finish(planned, receipt)
            elif prepared := job.prepare(planned):
                return prepared
            else:
                self.result.notes.append(f"{clip.label_file} holds no box, so {clip.video_id} is left out.")
        except (InputError, PermissionError, FileNotFoundError) as error:
            self.fail(clip.video_id, error)
        return None

    def fail(self, video_id: str, error: Exception) -> None:
        self.result.failures[video_id] = str(error)
        if entry := self.last.whole(video_id, self.recipe.parameters):
            self.entries[video_id] = entry
            self.result.notes.append(f"{video_id} failed, and stays as the last build left it.")

    def finish(self, done: Job, outcome: Receipt | InputError) -> None:
        name = done.clip.video_id
        if isinstance(outcome, InputError):
            self.fail(name, outcome)
            return
        self.entries[name], self.staging[name] = outcome.entry, done.staging
        self.work[name] = "built" if outcome.encoded else "relabelled"
        self.result.notes += [f"{name}: {note}." for note in outcome.notes]

    def splits(self, chosen: dict[str, str]) -> dict[str, str]:
        before = {name: entry.split for name, entry in self.last.entries.items()}
        # A renamed video keeps its split, or a model trained on it could meet it again in the test.
        by_footage = {entry.source_sha256: entry.split for entry in self.last.entries.values()}
        footage = {name: entry.source_sha256 for name, entry in self.entries.items()}
        renamed = {name: by_footage[digest] for name, digest in footage.items() if digest in by_footage}
        difficulty = {name: entry.difficulty for name, entry in self.entries.items()}
        splits = assign_splits(difficulty, renamed | before | chosen, footage)
        for name, split in before.items():
            if splits.get(name) != split:
                self.result.notes.append(
                    f"{name} moved from {split} to {splits[name]}." if name in splits else f"{name} left the dataset."
                )
        return splits

    def commit(self, chosen: dict[str, str], manual: Boxes | None) -> None:
        assembly = Assembly(self.last, self.staging)
        tracked = [name for name in self.staging if self.entries[name].tracker]
        self.result.review = worst_first(doubt for name in tracked for doubt in doubts_in(assembly.labels(name)))
        for entry in assembly.commit(self.entries, self.splits(chosen), self.recipe.parameters, manual).videos:
            name, kind = entry.video_id, "keyframes" if entry.tracker else "complete"
            sheet = self.result.out / sheet_name(name) if entry.tracker else None
            counts = len(entry.frames), entry.instances, entry.lost_boxes
            work = self.work.get(name, "unchanged")
            self.result.videos.append(BuiltVideo(name, entry.split, *counts, kind, entry.tracker, work, sheet))


def _manual_subset(path: PathLike, clips: list[Clip]) -> Boxes:
    manual = read_boxes(path)
    unknown = manual.video_numbers({clip.video_id: 0 for clip in clips}) < 0
    manual.refuse(
        unknown, "there is no labelled video {video} among the clips. Correct video_id, or remove the record."
    )
    return manual.sorted()


def build(
    clips: PathLike,
    out: PathLike = DEFAULT_FOLDER,
    *,
    tracker: str = DEFAULT_TRACKER,
    image_format: str = "jpeg",
    quality: int = Parameters().quality,
    blur_n: int = 5,
    scale: int = 4,
    split: str | None = None,
    manual: PathLike | None = None,
    retrack: bool = False,
    detect_failure: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = lambda note: None,
) -> BuildResult:
    """Build or update the dataset in `out`. A video that fails raises `IncompleteBuildError` once the rest are in."""
    within("--blur-n", blur_n, 0, MAX_BLUR_N)
    within("--scale", scale, 2, MAX_SCALE)
    within("--quality", quality, 1, 100)
    parameters = Parameters(blur_n, scale, one_of("image format", image_format, ("jpeg", "png")), quality)
    recipe = Recipe(parameters, one_of("tracker", tracker, TRACKERS), retrack, detect_failure)
    found, notes = find_clips(Path(clips))
    labelled = [clip for clip in found if clip.label_files]
    if not labelled:
        raise InputError(
            f"{clips}: no video has a label file beside it, such as {found[0].video_id}.json. Draw the boxes"
            " with `textrbl label`."
        )
    notes += [f"{clip.path} has no label file, so it is left out." for clip in found if not clip.label_files]
    everywhere = split and split_named(split, "--split")
    chosen = {clip.video_id: choice for clip in labelled if (choice := everywhere or clip.settings.split)}
    subset = None if manual is None else _manual_subset(manual, labelled)
    result, workers = BuildResult(Path(out), notes=notes), workers or parallel.cores()

    with OutputFolder.locked(Path(out).absolute()) as folder:
        state = _Build(folder, recipe, result)
        checked = stepper(progress, "Checking clips", len(labelled))
        jobs = []
        for clip in labelled:
            clip = Clip(clip.video_id, clip.path.absolute(), clip.label_files, clip.settings) if scheduler else clip
            if prepared := state.prepare(clip):
                jobs.append(prepared)
            checked(1)
        if (size := planning.check_disk(jobs, folder)) > _LONG_BUILD_BYTES:
            notify(f"Writing about {size / 1e9:.1f} GB to {out}.")
        jobs.sort(key=planning.estimated_bytes, reverse=True)
        advance = stepper(progress, "Building frames", sum(len(prepared.labels.frames) for prepared in jobs))
        outcomes = (
            runners.run_on_cluster(jobs, scheduler, advance)
            if scheduler
            else runners.run_locally(jobs, workers, advance)
        )
        for prepared, outcome in zip(jobs, outcomes):
            state.finish(prepared.job, outcome)
        if state.entries:
            state.commit(chosen, subset)
        elif not result.failures:
            raise InputError(f"{clips}: no label file holds a box. Draw them with `textrbl label`.")
    if result.failures:
        raise IncompleteBuildError(result)
    return result
