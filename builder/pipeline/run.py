"""`build`: a source folder into a dataset folder. It plans, runs each video's job, and commits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.pipeline import plan, runners
from textrbl_ds.builder.pipeline.build_state import BuildState
from textrbl_ds.builder.pipeline.output_folder import OutputFolder
from textrbl_ds.builder.pipeline.recipe import Options, Recipe
from textrbl_ds.builder.pipeline.result import BuildResult, IncompleteBuildError
from textrbl_ds.builder.pipeline.video_job import Job
from textrbl_ds.builder.sources.finding import labelled_clips
from textrbl_ds.builder.sources.settings import split_named
from textrbl_ds.dataset.configs import config_names_in
from textrbl_ds.defaults import DEFAULT_FOLDER
from textrbl_ds.errors import InputError
from textrbl_ds.formats import read_boxes

_LONG_BUILD_BYTES = 1e9  # from which the user is told the size beforehand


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
    options = Options(
        configs=(config_names_in(configs) if isinstance(configs, str) else list(configs or ())) or None,
        blur_n=blur_n,
        scale=scale,
        image_format=image_format,
        quality=quality,
        tracker=tracker,
        retrack=retrack,
        detect_failure=detect_failure,
        prune=prune,
        force=force,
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
        state, checked = BuildState(planner, result, run_jobs), stepper(progress, "Checking clips", len(found))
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
