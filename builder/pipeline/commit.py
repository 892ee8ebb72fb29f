"""The last step of a build: splits, label files, manifest and card, committed together."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Array, distinct
from textrbl_ds._util.files import file_sha256, safe_stem
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.degradations import description_of
from textrbl_ds.builder.pipeline import footage, video_job
from textrbl_ds.builder.pipeline.card import card, pattern_root, read_card
from textrbl_ds.builder.pipeline.footage import Pair, Stretch
from textrbl_ds.builder.pipeline.label_summary import LabelSummary
from textrbl_ds.builder.pipeline.output_folder import SIGNATURES, OutputFolder, sheet_name
from textrbl_ds.builder.pipeline.recipe import Recipe
from textrbl_ds.builder.pipeline.splits import decide_splits
from textrbl_ds.builder.pipeline.video_job import JobResult
from textrbl_ds.dataset.label_files import StoredLabels, read_stored_labels
from textrbl_ds.dataset.manifest import (
    FORMAT_VERSION,
    MANUAL_SUBSET,
    SPLITS,
    Manifest,
    StoredFile,
    VideoEntry,
    image_ids,
)
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError
from textrbl_ds.formats import read_boxes


def _check_image_ids(entries: list[VideoEntry]) -> None:
    ids = np.concatenate([image_ids(entry.video_id, np.arange(entry.start, entry.end + 1)) for entry in entries])
    if len(distinct(ids)) < len(ids):
        values, counts = np.unique(ids, return_counts=True)
        owners = np.repeat([entry.video_id for entry in entries], [len(entry.frames) for entry in entries])
        names = " and ".join(owners[ids == values[counts.argmax()]])
        raise InputError(f"Frames of {names} have the same image_id, by a rare chance. Rename one of the videos.")


class Commit:
    """`entries` are the new dataset's videos. `built` has the staging folder and result of those that had a job."""

    def __init__(
        self,
        folder: OutputFolder,
        recipe: Recipe,
        entries: Mapping[str, VideoEntry],
        built: Mapping[str, tuple[Path, JobResult]],
    ) -> None:
        self.folder, self.recipe, self.entries, self.built = folder, recipe, entries, built
        self._staged: dict[str, Path] = {}
        self._labels = {
            name: parallel.Lazy(partial(read_stored_labels, staging / video_job.LABELS, FORMAT_VERSION))
            for name, (staging, _) in built.items()
        }

    def labels(self, video_id: str) -> StoredLabels:
        """A video's labels in the new dataset: its job's, or else the last build's."""
        if video_id in self._labels:
            return self._labels[video_id]()
        return self.folder.labels.get(video_id, StoredLabels(Boxes.empty()))

    def _file(self, entry: VideoEntry, config: str) -> tuple[Path, bool]:
        """Where it is now, and whether that is in a staging folder."""
        staging, result = self.built.get(entry.video_id, (None, None))
        is_new = result is not None and config in result.written
        return (staging if staging and is_new else self.folder.path) / entry.files[config].path, is_new

    def _signature(self, entry: VideoEntry) -> Array:
        kept = self.folder.path / SIGNATURES / Stretch.of(entry).file_name
        made = self.built[entry.video_id][0] / video_job.SIGNATURE if entry.video_id in self.built else kept
        for path in (kept, made):
            if (signature := footage.read_signature(path)) is not None:
                break
        else:
            signature = footage.stored_signature(entry, self._file(entry, RAW)[0])
        if not kept.is_file():
            footage.write_signature(kept, signature)
        return signature

    def _same_footage(self) -> set[Pair]:
        """The last build's pairs, and those that new footage has with any that is or was in the dataset."""
        last = self.folder.manifest
        compared = set(map(Stretch.of, last.videos)) if last and last.format_version > 1 else set()
        pairs, videos = set(last.same_footage if last else ()), {Stretch.of(e): e for e in self.entries.values()}
        if not (new := videos.keys() - compared):
            return pairs
        signatures = dict(zip(videos, parallel.each(self._signature, videos.values())))
        former = {
            *(last.former_splits if last else ()),
            *(entry.source_sha256 for entry in self.folder.entries.values()),
        }
        for path in (self.folder.path / SIGNATURES).glob("*-*-*.npy"):
            stretch = Stretch.named(path.stem)
            has_left = stretch.sha256 in former and stretch not in videos
            if has_left and (signature := footage.read_signature(path)) is not None:
                signatures[stretch] = signature
        return pairs | footage.same_footage(signatures, new)

    def _placed(self, entry: VideoEntry, split: str, chosen: bool) -> VideoEntry:
        files = {}
        for config in (config.name for config in self.recipe.configs):
            name, (path, is_new) = f"{config}/{split}/{safe_stem(entry.video_id)}.parquet", self._file(entry, config)
            files[config] = msgspec.structs.replace(entry.files[config], path=name)
            if is_new or name != entry.files[config].path:
                self._staged[name] = path if is_new else self.folder.second_name(entry.files[config].path)
        if entry.video_id in self.built and (sheet := self.built[entry.video_id][0] / video_job.SHEET).exists():
            self._staged[sheet_name(entry.video_id)] = sheet
        return msgspec.structs.replace(entry, split=split, split_chosen=chosen, files=files)

    def _label_file(self, name: str, labels: StoredLabels) -> StoredFile:
        path = f"labels/{name}.parquet"
        labels.write(staged := self.folder.staging / path)
        file = StoredFile(path, staged.stat().st_size, file_sha256(staged))
        if file != self.folder.label_files.get(name):
            self._staged[path] = staged
        return file

    def _label_files(self, entries: list[VideoEntry], manual: Boxes | None) -> dict[str, StoredFile]:
        files, smeared = {}, [config.name for config in self.recipe.configs if config.smeared]
        same_configs = self.folder.manifest and self.folder.manifest.configs == self.recipe.configs
        for split in SPLITS:
            videos = [entry.video_id for entry in entries if entry.split == split]
            before = [name for name, entry in self.folder.entries.items() if entry.split == split]
            if videos and videos == before and self.built.keys().isdisjoint(videos) and same_configs:
                files[split] = self.folder.label_files[split]
            elif videos:
                files[split] = self._label_file(split, StoredLabels.concat(list(map(self.labels, videos)), smeared))
        # A manual subset is someone's work, so a video's part stays until a new subset has that video.
        if self.folder.ledger.owns(name := f"labels/{MANUAL_SUBSET}.parquet"):
            if manual is None and MANUAL_SUBSET in self.folder.label_files:
                return files | {MANUAL_SUBSET: self.folder.label_files[MANUAL_SUBSET]}
            earlier, replaced = read_boxes(self.folder.path / name), manual.videos if manual else ()
            kept = earlier.of_videos(set(earlier.videos) - set(replaced))
            manual = Boxes.concat([kept, manual or Boxes.empty()]).sorted() if len(kept) or not manual else manual
        if manual is not None:
            files[MANUAL_SUBSET] = self._label_file(MANUAL_SUBSET, StoredLabels(manual))
        return files

    def run(self, chosen: Mapping[str, str], manual: Boxes | None) -> Manifest:
        """`chosen` has the splits that the user gave."""
        last, pairs = self.folder.manifest, self._same_footage()
        splits = decide_splits(self.entries, last, chosen, pairs)
        placed = [self._placed(self.entries[name], *splits[name]) for name in sorted(self.entries)]
        former = {
            **(last.former_splits if last else {}),
            **{e.source_sha256: e.split for e in self.folder.entries.values()},
        }
        present = {entry.source_sha256 for entry in placed}
        manifest = Manifest(
            format="textrbl",
            format_version=FORMAT_VERSION,
            package_version=__version__,
            parameters=self.recipe.parameters,
            configs=self.recipe.configs,
            descriptions={config.name: description_of(config) for config in self.recipe.configs},
            videos=placed,
            labels=self._label_files(placed, manual),
            same_footage=sorted(pairs),
            former_splits={sha256: split for sha256, split in sorted(former.items()) if sha256 not in present},
        )
        if last and msgspec.structs.replace(manifest, package_version=last.package_version) == last:
            manifest = last  # a later release that changes nothing has not built it
        if manifest != last or self._staged or not self.folder.has_card():
            _check_image_ids(placed)
            paths = (manifest.labels[split].path for split in manifest.splits)
            labels = [
                read_stored_labels(self._staged.get(p, self.folder.path / p), FORMAT_VERSION, quads=False)
                for p in paths
            ]
            path = self.folder.path
            text = card(manifest, LabelSummary.of(labels), path.name, [read_card(path)], root=pattern_root(path))
            self.folder.switch_to(manifest, text, self._staged)
        self.folder.tidy(manifest)
        return manifest
