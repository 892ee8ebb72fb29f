"""`build`: a source folder into a dataset folder. It plans, runs each video's job, and commits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.page.documents import awaits_approval
from textrbl_ds.builder.labelling.review import Doubt, doubts_in, worst_first
from textrbl_ds.builder.pipeline import footage, plan, runners
from textrbl_ds.builder.pipeline.commit import Commit
from textrbl_ds.builder.pipeline.label_summary import SLIGHT_SMEAR, SmearSummary
from textrbl_ds.builder.pipeline.output_folder import OutputFolder, sheet_name
from textrbl_ds.builder.pipeline.recipe import Options, Recipe
from textrbl_ds.builder.pipeline.video_job import Job, JobResult
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.finding import labelled_clips, listed
from textrbl_ds.builder.sources.settings import split_named
from textrbl_ds.dataset.manifest import Manifest, VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.formats import read_boxes

_LONG_BUILD_BYTES = 1e9
_UNUSABLE = (InputError, PermissionError, FileNotFoundError)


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
    videos: list[BuiltVideo] = field(default_factory=list)  # all that the dataset has
    configs: tuple[str, ...] = ()
    review: list[Doubt] = field(default_factory=list)  # of the videos that were tracked now
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)
    unapproved: list[str] = field(default_factory=list)  # clips whose keyframes nobody approved in the page


class IncompleteBuildError(InputError):
    """Some videos could not be built. `result` describes those that were, and names the others."""

    def __init__(self, result: BuildResult) -> None:
        super().__init__("\n".join(result.failures.values()))
        self.result = result


class _Build:
    """The state of one build, from its clips to the entries of the new dataset."""

    def __init__(
        self, planner: plan.Planner, result: BuildResult, run_jobs: Callable[[list[Job]], list[runners.Outcome]]
    ) -> None:
        self.planner, self.folder, self.result, self._run_jobs = planner, planner.folder, result, run_jobs
        self.entries: dict[str, VideoEntry] = {}
        self.finished: dict[str, tuple[Job, JobResult]] = {}
        self._waiting: list[Job] = []

    def _take(self, planned: VideoEntry | Job) -> None:
        if isinstance(planned, VideoEntry):
            self.entries[planned.video_id] = planned
        elif outcome := planned.result():
            self._finish(planned, outcome)
        else:
            self._waiting.append(planned)

    def _finish(self, job: Job, outcome: JobResult) -> None:
        name = job.entry.video_id
        self.entries[name], self.finished[name] = outcome.entry, (job, outcome)
        self.result.notes += [f"{name}: {note}." for note in job.labels.notes]

    def add(self, clip: Clip) -> None:
        try:
            if planned := self.planner.plan(clip):
                self._take(planned)
            else:
                self.result.notes.append(f"{clip.label_file} holds no box, so {clip.video_id} is not built from it.")
        except _UNUSABLE as error:
            self.result.failures[clip.video_id] = str(error)

    def _give_up(self, name: str, error: Exception) -> IncompleteBuildError:
        self.result.failures.setdefault(name, str(error))
        self.result.failures[""] = f"Nothing was changed, because {name} would have left the dataset."
        return IncompleteBuildError(self.result)

    def keep_others(self, clips: Sequence[Clip]) -> None:
        """Plan for the dataset's videos that no clip gives. Each gets any new config under its stored labels."""
        paths, planned = {clip.video_id: clip.path for clip in clips}, {job.entry.video_id for job in self._waiting}
        for name, entry in self.folder.entries.items():
            pruned = self.planner.options.prune and name not in self.result.failures
            if name not in self.entries and name not in planned and not pruned:
                try:
                    self._take(
                        self.planner.keeping_labels(entry, partial(self.folder.footage_of, name, paths.get(name)))
                    )
                except _UNUSABLE as error:
                    raise self._give_up(name, error) from None

    def upgrade_others(self) -> None:
        """The files of a dataset have one format, so once anything changes the rest are written again too."""
        for name in self.entries.keys() - self.finished.keys():
            self._take(self.planner.keeping_labels(self.entries[name], lambda: None, upgrade=True))

    def run_waiting(self) -> None:
        jobs, self._waiting = sorted(self._waiting, key=plan.estimated_bytes, reverse=True), []
        for job, outcome in zip(jobs, self._run_jobs(jobs) if jobs else []):
            if isinstance(outcome, JobResult):
                self._finish(job, outcome)
            elif job.same_labels:
                raise self._give_up(job.entry.video_id, outcome)
            else:
                self.result.failures[job.entry.video_id] = str(outcome)

    def changes_anything(self, chosen: dict[str, str], manual: Boxes | None) -> bool:
        last = self.folder.manifest
        if not last or self.finished or manual is not None or not self.folder.has_card():
            return True
        moves = any(name in self.entries and self.entries[name].split != split for name, split in chosen.items())
        return moves or self.entries.keys() != self.folder.entries.keys() or last.configs != self.planner.recipe.configs

    def commit(self, chosen: dict[str, str], manual: Boxes | None) -> Manifest:
        built = {name: (job.staging, outcome) for name, (job, outcome) in self.finished.items()}
        commit = Commit(self.folder, self.planner.recipe, self.entries, built)
        tracked = [name for name, (job, _) in self.finished.items() if not job.labels.complete]
        self.result.review = worst_first(doubt for name in tracked for doubt in doubts_in(commit.labels(name).boxes))
        self.result.notes += self._hardly_smeared(commit)
        return commit.run(chosen, manual)

    def _hardly_smeared(self, commit: Commit) -> Iterator[str]:
        still: dict[str, list[VideoEntry]] = {}
        for name, (job, _) in self.finished.items():
            labels = commit.labels(name)
            for config in (config.name for config in job.encoded if config.smeared):
                summary = SmearSummary.of(labels.smear(config)[labels.boxes.scored])
                if summary and summary.median < SLIGHT_SMEAR:
                    still.setdefault(config, []).append(job.entry)
        for config, entries in still.items():
            from textrbl_ds.builder.degradations import suggested_smear

            yield (
                f"In {config}, the text of {listed([entry.video_id for entry in entries])} is hardly blurred:"
                f" most of it moves under {SLIGHT_SMEAR:g} px. To smear still footage, add a config: --configs"
                f" {suggested_smear(entries[0].size)}"
            )

    def describe(self, manifest: Manifest, clips: Sequence[Clip]) -> None:
        """Fill in the result."""
        result, before = self.result, self.folder.entries
        by_footage, result.configs = {entry.source_sha256: entry for entry in before.values()}, manifest.config_names
        for entry in manifest.videos:
            name, job = entry.video_id, self.finished.get(entry.video_id, (None, None))[0]
            work = "built" if job and job.encoded else "relabelled" if job and not job.same_labels else "unchanged"
            sheet = result.out / sheet_name(name) if entry.tracker else None
            counts, kind = (
                (len(entry.frames), entry.instances, entry.lost_boxes),
                "keyframes" if entry.tracker else "complete",
            )
            result.videos.append(BuiltVideo(name, entry.split, *counts, kind, entry.tracker, work, sheet))
            same = name in before and before[name].source_sha256 == entry.source_sha256
            earlier = before[name] if same or (entry.source_sha256 not in by_footage and name in before) else None
            if earlier and earlier.split != entry.split:
                result.notes.append(f"{name} moved from {earlier.split} to {entry.split}.")
            if name in result.failures:
                result.notes.append(f"{name} failed, and keeps the labels of the last build.")
        result.notes += [f"{name} left the dataset." for name in before if name not in self.entries]
        if others := sorted(self.entries.keys() - {clip.video_id for clip in clips}):
            result.notes.append(f"Kept from earlier builds, until --prune removes them: {listed(others)}.")
        built = [clip for clip in clips if clip.video_id in self.entries and clip.video_id not in result.failures]
        result.unapproved = [clip.video_id for clip in built if awaits_approval(clip)]
        if result.unapproved:
            result.notes.append(f"Built, but not approved in `textrbl label`: {listed(result.unapproved)}.")
        for pair in footage.leaks(manifest.videos, manifest.same_footage):
            result.notes.append(f"Leak: {footage.describe_leak(*pair)} Give them one split.")


def _manual_subset(path: PathLike, videos: set[str]) -> Boxes:
    manual = read_boxes(path)
    unknown = manual.video_numbers(dict.fromkeys(videos, 0)) < 0
    manual.refuse(
        unknown, "there is no labelled video {video} among the clips. Correct video_id, or remove the record."
    )
    return manual.sorted()


def build(
    clips: PathLike,
    out: PathLike = DEFAULT_FOLDER,
    *,
    configs: str | Sequence[str] | None = None,
    tracker: str | None = None,
    image_format: str | None = None,
    quality: int | None = None,
    blur_n: int | None = None,
    scale: int | None = None,
    split: str | None = None,
    manual: PathLike | None = None,
    retrack: bool | None = None,
    detect_failure: bool | None = None,
    prune: bool = False,
    force: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = lambda note: None,
) -> BuildResult:
    """Add labelled footage to the dataset in `out`, or bring it up to date. Only what changed is done again.

    An option that is None stays as the dataset has it; a new dataset takes the default.

    Args:
        clips: A source folder, or one clip of it.
        out: The dataset folder.
        configs: Names such as `raw,blur,lr4x`, the default. They are added to the dataset's.
        tracker: What follows keyframes: `planar` by default.
        image_format: `jpeg`, the default, or `png`.
        quality: Of JPEGs: 93 by default.
        blur_n: Makes `blur` the paper's Eq. 1 with this N, at any frame rate.
        scale: Names the low-resolution config, `lr{scale}x`.
        split: For every clip of `clips`.
        manual: A manual subset to store for `miou`.
        retrack: Keep only the keyframes of complete label files, and track them.
        detect_failure: Mark an instance as lost when the tracker's evidence fails; on by default.
        prune: Remove the videos that `clips` lacks, and the configs that `configs` lacks.
        force: Track and encode every clip again.
        workers: Threads; by default every core.
        scheduler: The address of a Dask cluster to run on.
        progress: Told of each stage's steps.
        notify: Told what is worth knowing before a long wait.

    Returns:
        Each video's split and counts, what to review, and notes.

    Raises:
        IncompleteBuildError: If a video fails, once the others are in the dataset.
    """
    names = configs.replace(",", " ").split() if isinstance(configs, str) else configs and list(configs)
    options = Options(
        list(names) if names else None,
        blur_n,
        scale,
        image_format,
        quality,
        tracker,
        retrack,
        detect_failure,
        prune,
        force,
    )
    if not Path(out).exists():
        Recipe.of(options, None)  # a bad option leaves no folder behind
    found, notes = labelled_clips(Path(clips))
    # A cluster's workers have other working folders.
    found = [replace(clip, path=clip.path.absolute()) for clip in found] if scheduler else found
    everywhere = split and split_named(split, "--split")
    chosen = {clip.video_id: choice for clip in found if (choice := everywhere or clip.settings.split)}
    result = BuildResult(Path(out), notes=notes)

    with OutputFolder.locked(Path(out).absolute()) as folder:
        if folder.manifest and folder.manifest.hidden_splits:
            raise InputError(
                f"{out}: this copy of a dataset has hidden labels. Build the folder that it was published from."
            )
        subset = (
            None if manual is None else _manual_subset(manual, {*folder.entries, *(clip.video_id for clip in found)})
        )

        def run_jobs(jobs: list[Job]) -> list[runners.Outcome]:
            if (size := plan.check_disk(jobs, folder)) > _LONG_BUILD_BYTES:
                notify(f"Writing about {size / 1e9:.1f} GB to {out}.")
            advance = stepper(progress, "Building frames", sum(len(job.entry.frames) for job in jobs))
            if scheduler:
                return runners.run_on_cluster(jobs, scheduler, advance)
            return runners.run_locally(jobs, workers or parallel.cores(), advance)

        planner = plan.Planner(folder, Recipe.of(options, folder.manifest), options)
        planner.learn_options(found)
        state, checked = _Build(planner, result, run_jobs), stepper(progress, "Checking clips", len(found))
        for clip in found:
            state.add(clip)
            checked(1)
        # The second round is for the videos whose jobs failed in the first.
        for _ in range(2):
            state.keep_others(found)
            state.run_waiting()
        if not state.entries:
            empty = InputError(f"{clips}: no label file holds a box. Draw them with `textrbl label`.")
            raise IncompleteBuildError(result) if result.failures else empty
        if folder.manifest and planner.is_old_format and not state.changes_anything(chosen, subset):
            folder.tidy(manifest := folder.manifest)
        else:
            if planner.is_old_format:
                state.upgrade_others()
                state.run_waiting()
            manifest = state.commit(chosen, subset)
        folder.remember_sources({c.video_id: c.path for c in found if c.video_id not in result.failures})
        state.describe(manifest, found)
    if result.failures:
        raise IncompleteBuildError(result)
    return result
