"""`BuildState`: one build on its way, from its clips to the entries of the new dataset."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.degradations import suggested_smear
from textrbl_ds.builder.labelling.page.documents import awaits_approval
from textrbl_ds.builder.labelling.review import doubts_in, worst_first
from textrbl_ds.builder.pipeline import footage, plan, runners
from textrbl_ds.builder.pipeline.commit import Commit
from textrbl_ds.builder.pipeline.label_summary import SLIGHT_SMEAR, SmearSummary
from textrbl_ds.builder.pipeline.output_folder import sheet_name
from textrbl_ds.builder.pipeline.result import BuildResult, BuiltVideo, IncompleteBuildError
from textrbl_ds.builder.pipeline.video_job import Job, JobResult
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.finding import listed
from textrbl_ds.dataset.manifest import Manifest, VideoEntry
from textrbl_ds.errors import InputError

_UNUSABLE = (InputError, PermissionError, FileNotFoundError)


class BuildState:
    """`entries` are the videos that are settled so far; `result` gathers notes and failures."""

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
        """Plan for one clip. If it cannot be used, that is noted as a failure."""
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
        """Run the jobs that are planned, the largest first so that none is left to run alone."""
        jobs, self._waiting = sorted(self._waiting, key=plan.estimated_bytes, reverse=True), []
        for job, outcome in zip(jobs, self._run_jobs(jobs) if jobs else []):
            if isinstance(outcome, JobResult):
                self._finish(job, outcome)
            elif job.same_labels:
                raise self._give_up(job.entry.video_id, outcome)
            else:
                self.result.failures[job.entry.video_id] = str(outcome)

    def changes_anything(self, chosen: dict[str, str], manual: Boxes | None) -> bool:
        """Whether a commit would give another dataset than the last."""
        last = self.folder.manifest
        if not last or self.finished or manual is not None or not self.folder.has_card():
            return True
        moves = any(name in self.entries and self.entries[name].split != split for name, split in chosen.items())
        return moves or self.entries.keys() != self.folder.entries.keys() or last.configs != self.planner.recipe.configs

    def commit(self, chosen: dict[str, str], manual: Boxes | None) -> Manifest:
        """Put the new dataset in place. `chosen` has the splits that the user gave."""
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
            yield (
                f"In {config}, the text of {listed([entry.video_id for entry in entries])} is hardly blurred:"
                f" most of it moves under {SLIGHT_SMEAR:g} px. To smear still footage, add a config: --configs"
                f" {suggested_smear(entries[0].size)}"
            )

    def _built_video(self, entry: VideoEntry) -> BuiltVideo:
        job = self.finished[entry.video_id][0] if entry.video_id in self.finished else None
        return BuiltVideo(
            video_id=entry.video_id,
            split=entry.split,
            frames=len(entry.frames),
            instances=entry.instances,
            lost_boxes=entry.lost_boxes,
            labels="keyframes" if entry.tracker else "complete",
            tracker=entry.tracker,
            work="built" if job and job.encoded else "relabelled" if job and not job.same_labels else "unchanged",
            sheet=self.result.out / sheet_name(entry.video_id) if entry.tracker else None,
        )

    def describe(self, manifest: Manifest, clips: Sequence[Clip]) -> None:
        """Fill in the result from the committed `manifest`: its videos, and notes on what moved, stayed or leaks."""
        result, before = self.result, self.folder.entries
        result.configs, result.videos = manifest.config_names, list(map(self._built_video, manifest.videos))
        known_footage = {entry.source_sha256 for entry in before.values()}
        for entry in manifest.videos:
            name, earlier = entry.video_id, before.get(entry.video_id)
            if earlier and earlier.split != entry.split:
                # Footage that was only renamed has taken its split along.
                is_renamed = earlier.source_sha256 != entry.source_sha256 and entry.source_sha256 in known_footage
                result.notes += [] if is_renamed else [f"{name} moved from {earlier.split} to {entry.split}."]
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
