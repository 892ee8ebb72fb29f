"""What a build has to do for each video: nothing, or a job; and whether the disk can hold the jobs."""

import errno
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from textrbl_ds._util.files import safe_stem
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.clip_tracking import RunsOnDisk
from textrbl_ds.builder.pipeline.output_folder import OutputFolder
from textrbl_ds.builder.pipeline.recipe import LabelInputs, Options, Recipe, key_of
from textrbl_ds.builder.pipeline.video_job import Job
from textrbl_ds.builder.sources.clip_labels import ClipLabels, read_clip_labels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.dataset.label_files import StoredLabels
from textrbl_ds.dataset.manifest import FORMAT_VERSION, Labelling, VideoEntry, difficulty_of
from textrbl_ds.errors import InputError
from textrbl_ds.video.base import Video
from textrbl_ds.video.reading import open_video

# Bytes for one pixel of a config, on camera footage.
_BYTES_A_PIXEL = {"jpeg": 0.22, "png": 1.35}


class Planner:
    """Compares each clip and the recipe with the last build, to find the least that must be done again."""

    def __init__(self, folder: OutputFolder, recipe: Recipe, options: Options) -> None:
        self.folder, self.recipe, self.options = folder, recipe, options
        last = Recipe(folder.manifest.parameters, folder.manifest.configs) if folder.manifest else None
        before = {config.name: last.image_key(config) for config in last.configs} if last else {}
        # The configs whose stored images are still what the recipe asks for.
        self.unchanged = [c.name for c in recipe.configs if before.get(c.name) == recipe.image_key(c)]
        self.is_old_format = bool(folder.manifest and folder.manifest.format_version < FORMAT_VERSION)

    def inputs_of(self, clip: Clip) -> LabelInputs:
        """The hashes and settings by which a change to the clip shows."""
        if clip.gathered:
            labels = clip.gathered
            frames = {name: list(own) for name, own in labels.frames.items()}
            turns = [sorted(labels.turns.items())] if labels.turns else []  # so that other clips keep their keys
            label_hash = key_of(labels.boxes.to_records(), frames, labels.sizes, *turns)
        else:
            label_hash = self.folder.hashes.of(clip.label_file)
        return LabelInputs(
            self.folder.hashes.of(clip.path), label_hash, msgspec.structs.replace(clip.settings, split=None)
        )

    def learn_options(self, clips: Sequence[Clip]) -> None:
        """Format 1 did not state its options for labelling, but a clip that has not changed tells them."""
        for clip in clips if self.is_old_format else ():
            entry = self.folder.entries.get(clip.video_id)
            if entry and len(clip.label_files) == 1 and (found := self.inputs_of(clip).labelling_of(entry)):
                parameters = msgspec.structs.replace(self.recipe.parameters, labelling=self.options.labelling(found))
                self.recipe = replace(self.recipe, parameters=parameters)
                return

    def _stored_images(self, entry: VideoEntry) -> dict[str, Path]:
        files = {name: entry.files[name] for name in self.unchanged}
        return {name: self.folder.path / file.path for name, file in files.items() if self.folder.is_intact(file)}

    def _stored_labels(self, entry: VideoEntry) -> StoredLabels:
        if entry.split not in self.folder.label_files:
            raise InputError(
                f"{entry.video_id}: its stored labels are missing or damaged. Build it from its clip again."
            )
        return self.folder.labels.get(entry.video_id, StoredLabels(Boxes.empty()))

    def _job(
        self,
        entry: VideoEntry,
        video: Video | None,
        labels: ClipLabels,
        earlier: VideoEntry | None,
        stored: dict[str, Path],
    ) -> Job:
        if video and (too_small := [c.name for c in self.recipe.configs if min(video.size) < c.scale]):
            raise InputError(f"{video.path}: its frames are too small to leave a pixel in {too_small[0]}.")
        stem = safe_stem(entry.video_id)
        key = key_of(entry, self.recipe.parameters, self.recipe.configs, sorted(stored))
        runs = RunsOnDisk(self.folder.tracks / f"{stem}.npz", entry.source_sha256)
        return Job(entry, video, labels, self.recipe, self.folder.staging / f"{stem}-{key}", runs, earlier, stored)

    def keeping_labels(
        self, entry: VideoEntry, find_footage: Callable[[], Path | None], upgrade: bool = False
    ) -> VideoEntry | Job:
        """`entry` if it has every config; otherwise the job that adds the others under its stored labels.

        With `upgrade`, its rows are written again in the present format.
        """
        stored = self._stored_images(entry)
        missing = [config.name for config in self.recipe.configs if config.name not in stored]
        if not missing and not upgrade and entry.split in self.folder.label_files:
            return entry
        labels, video = self._stored_labels(entry), None
        if missing:
            if (footage := find_footage()) is None:
                raise InputError(
                    f"{entry.video_id}: its {', '.join(missing)} frames must be made, and its footage"
                    f" ({entry.source}) is not at hand. Build a folder that has it too, or remove it with --prune."
                )
            video = open_video(footage)
            if video.corrections != entry.corrections:
                raise InputError(
                    f"{footage}: it is now {' and '.join(video.corrections)}, as a player shows it, which its"
                    " stored frames are not. Check its keyframes, and build it again with --force."
                )
        job = self._job(entry, video, ClipLabels(labels.boxes, True, entry.frames), entry, stored)
        return replace(
            job, kept=() if self.is_old_format else tuple(stored), kept_smears=labels.smears, same_labels=True
        )

    def plan(self, clip: Clip) -> VideoEntry | Job | None:
        """The last build's entry if it stands, or else the job that makes a new one; None if the labels are empty."""
        inputs, earlier = self.inputs_of(clip), self.folder.entries.get(clip.video_id)
        replaces = earlier and earlier.source_sha256 != inputs.footage and not self.options.prune
        if replaces and (other := self.folder.footage_of(clip.video_id)):
            raise InputError(f"{clip.path}: the dataset has another video of this name, from {other}. Rename one.")
        made_with = inputs.labelling_of(earlier) if earlier else None
        labelling = self.options.labelling(
            made_with or (earlier and earlier.labelling) or self.recipe.parameters.labelling
        )
        if earlier and made_with == labelling and earlier.split in self.folder.label_files and not self.options.force:
            return self.keeping_labels(earlier, lambda: clip.path)

        video, before = open_video(clip.path), self.folder.labels.get(clip.video_id)
        if (labels := read_clip_labels(clip, video, labelling.retrack, before.boxes if before else None)) is None:
            return None
        entry, stored = _entry(clip, video, labels, inputs, labelling), {}
        if self.options.force:
            (self.folder.tracks / f"{safe_stem(clip.video_id)}.npz").unlink(missing_ok=True)
        elif earlier and (earlier.source_sha256, earlier.corrections) == (entry.source_sha256, entry.corrections):
            stored = self._stored_images(earlier) if earlier.start <= entry.start and entry.end <= earlier.end else {}
        return self._job(entry, video, labels, earlier if stored else None, stored)


def _entry(clip: Clip, video: Video, labels: ClipLabels, inputs: LabelInputs, labelling: Labelling) -> VideoEntry:
    """All that is known before the job has run."""
    return VideoEntry(
        video_id=clip.video_id,
        split="",
        start=labels.frames[0],
        end=labels.frames[-1],
        width=video.size[0],
        height=video.size[1],
        fps=round(video.fps, 3),
        difficulty=difficulty_of(labels.instances),
        scene=clip.settings.scene,
        lighting=clip.settings.lighting,
        origin=clip.settings.origin,
        instances=labels.instances,
        tracker=None if labels.complete else labelling.tracker,
        source=video.path.name,
        source_frames=video.length,
        source_sha256=inputs.footage,
        corrections=video.corrections,
        labelling=labelling,
        recipe=inputs.key(labelling),
    )


def estimated_bytes(job: Job) -> int:
    """Of the files that `job` writes."""
    pixels = len(job.entry.frames) * job.entry.width * job.entry.height
    copied = sum(path.stat().st_size for name, path in job.stored.items() if name not in job.kept)
    made = sum(pixels / config.scale**2 for config in job.encoded)
    return copied + round(made * _BYTES_A_PIXEL[job.recipe.parameters.image_format])


def check_disk(jobs: Sequence[Job], folder: OutputFolder) -> int:
    """The estimate in bytes. Plain footage takes half of it, so only less than that is refused."""
    needed, free = sum(map(estimated_bytes, jobs)), shutil.disk_usage(folder.path).free
    if free < needed / 2:
        problem = (
            f"the build needs about {needed / 1e9:.2f} GB and {free / 1e9:.2f} GB is free. Make room, or use"
            " another --out"
        )
        raise OSError(errno.ENOSPC, problem, str(folder.path))
    return needed
