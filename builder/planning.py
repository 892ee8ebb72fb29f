"""What a build has to do: which videos stand as they are, which need a job, and whether the disk can hold them."""

import errno
import shutil
from collections.abc import Sequence
from functools import cached_property
from hashlib import sha256

import msgspec

from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.folder import OutputFolder
from textrbl_ds.builder.job import Job, Prepared, Recipe
from textrbl_ds.builder.sources import Clip
from textrbl_ds.files import safe_stem
from textrbl_ds.formats import read_boxes
from textrbl_ds.manifest import Parameters, VideoEntry

# Bytes for one source pixel in all three configs, on camera footage.
_BYTES_A_PIXEL = {"jpeg": 0.45, "png": 2.8}


class LastBuild:
    """What the output folder already holds, as far as it is undamaged."""

    def __init__(self, folder: OutputFolder) -> None:
        self.folder, manifest = folder, folder.manifest
        self.parameters = manifest.parameters if manifest else None
        self.entries = {entry.video_id: entry for entry in manifest.videos} if manifest else {}
        self.label_files = {
            name: file for name, file in (manifest.labels if manifest else {}).items() if folder.is_intact(file)
        }

    @cached_property
    def labels(self) -> dict[str, Boxes]:
        files = (self.folder.path / file.path for name, file in self.label_files.items() if name != "manual")
        return {video: boxes for file in files for video, boxes in read_boxes(file).by_video()}

    def with_images(self, video_id: str, parameters: Parameters) -> VideoEntry | None:
        entry = self.entries.get(video_id)
        if entry and self.parameters == parameters and all(map(self.folder.is_intact, entry.files.values())):
            return entry
        return None

    def whole(self, video_id: str, parameters: Parameters) -> VideoEntry | None:
        entry = self.with_images(video_id, parameters)
        return entry if entry and entry.split in self.label_files else None


def plan(clip: Clip, recipe: Recipe, last: LastBuild) -> VideoEntry | Job:
    """The last build's entry if nothing that it depends on has changed; otherwise the job that makes a new one."""
    folder = last.folder
    footage = folder.hashes.of(clip.path)
    inputs = recipe, footage, folder.hashes.of(clip.label_file), msgspec.structs.replace(clip.settings, split=None)
    key = sha256(msgspec.json.encode(inputs)).hexdigest()[:32]
    if (entry := last.whole(clip.video_id, recipe.parameters)) and entry.recipe == key:
        return entry
    entry, images = last.with_images(clip.video_id, recipe.parameters), None
    if entry and entry.source_sha256 == footage:
        images = entry, [folder.path / entry.files[config].path for config in recipe.parameters.configs]
    stem = safe_stem(clip.video_id)
    staging, runs = folder.staging / f"{stem}-{key}", folder.state / "tracks" / f"{stem}.npz"
    return Job(clip, recipe, key, footage, staging, runs, last.labels.get(clip.video_id), images)


def estimated_bytes(prepared: Prepared) -> int:
    if reusable := prepared.reusable:
        return sum(file.bytes for file in reusable[0].files.values())
    pixels = len(prepared.labels.frames) * prepared.video.size[0] * prepared.video.size[1]
    return round(pixels * _BYTES_A_PIXEL[prepared.job.recipe.parameters.image_format])


def check_disk(jobs: Sequence[Prepared], folder: OutputFolder) -> int:
    """The estimate in bytes. Plain footage takes half of it, so only less than that is refused."""
    needed, free = sum(map(estimated_bytes, jobs)), shutil.disk_usage(folder.path).free
    if free < needed / 2:
        problem = (
            f"the build needs about {needed / 1e9:.2f} GB and {free / 1e9:.2f} GB is free. Make room, or use"
            " another --out"
        )
        raise OSError(errno.ENOSPC, problem, str(folder.path))
    return needed
