"""The last step of a build: splits, label files, manifest and card, committed together."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds import __version__
from textrbl_ds.arrays import distinct
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder import job
from textrbl_ds.builder.card import card
from textrbl_ds.builder.folder import CARD
from textrbl_ds.builder.planning import LastBuild
from textrbl_ds.errors import InputError
from textrbl_ds.files import file_sha256, safe_stem
from textrbl_ds.formats import read_boxes, write_boxes
from textrbl_ds.manifest import FORMAT_VERSION, SPLITS, Manifest, Parameters, StoredFile, VideoEntry, image_ids


def sheet_name(video_id: str) -> str:
    return f"review/{safe_stem(video_id)}.jpg"


def _check_image_ids(entries: list[VideoEntry]) -> None:
    ids = np.concatenate([image_ids(entry.video_id, np.arange(entry.start, entry.end + 1)) for entry in entries])
    if len(distinct(ids)) < len(ids):
        values, counts = np.unique(ids, return_counts=True)
        owners = np.repeat([entry.video_id for entry in entries], [len(entry.frames) for entry in entries])
        names = " and ".join(owners[ids == values[counts.argmax()]])
        raise InputError(f"Frames of {names} have the same image_id, by a rare chance. Rename one of the videos.")


class Assembly:
    """`staging` names the folder of each video that was built now; the others are in the last build."""

    def __init__(self, last: LastBuild, staging: Mapping[str, Path]) -> None:
        self.last, self.folder, self.staging = last, last.folder, staging
        self.staged: dict[str, Path] = {}

    def labels(self, video_id: str) -> Boxes:
        if video_id in self.staging:
            return read_boxes(self.staging[video_id] / job.LABELS)
        return self.last.labels.get(video_id, Boxes.empty())

    def _placed(self, entry: VideoEntry, split: str) -> VideoEntry:
        files, staging = {}, self.staging.get(entry.video_id)
        for config, file in entry.files.items():
            name = f"{config}/{split}/{safe_stem(entry.video_id)}.parquet"
            files[config] = msgspec.structs.replace(file, path=name)
            if staging or name != file.path:
                self.staged[name] = staging / file.path if staging else self.folder.second_name(file.path)
        if staging and (staging / job.SHEET).exists():
            self.staged[sheet_name(entry.video_id)] = staging / job.SHEET
        return msgspec.structs.replace(entry, split=split, files=files)

    def _label_file(self, name: str, boxes: Boxes) -> StoredFile:
        path = f"labels/{name}.parquet"
        staged = self.folder.staging / path
        write_boxes(boxes, staged)
        file = StoredFile(path, staged.stat().st_size, file_sha256(staged))
        if file != self.last.label_files.get(name):
            self.staged[path] = staged
        return file

    def _label_files(self, entries: list[VideoEntry], manual: Boxes | None) -> dict[str, StoredFile]:
        files = {}
        for split in SPLITS:
            videos = [entry.video_id for entry in entries if entry.split == split]
            before = [name for name, entry in self.last.entries.items() if entry.split == split]
            if videos and videos == before and self.staging.keys().isdisjoint(videos):
                files[split] = self.last.label_files[split]
            elif videos:
                files[split] = self._label_file(split, Boxes.concat([self.labels(video) for video in videos]))
        # An earlier manual subset is someone's work, so it stays whole even when its videos leave.
        if manual is not None:
            files["manual"] = self._label_file("manual", manual)
        elif self.folder.owns(name := "labels/manual.parquet"):
            files["manual"] = self.last.label_files.get("manual") or self._label_file(
                "manual", read_boxes(self.folder.path / name)
            )
        return files

    def commit(
        self, entries: Mapping[str, VideoEntry], splits: Mapping[str, str], parameters: Parameters, manual: Boxes | None
    ) -> Manifest:
        placed = [self._placed(entries[name], splits[name]) for name in sorted(entries)]
        manifest = Manifest(
            format="textrbl",
            format_version=FORMAT_VERSION,
            package_version=__version__,
            parameters=parameters,
            videos=placed,
            labels=self._label_files(placed, manual),
        )
        sheets = {sheet_name(entry.video_id) for entry in placed if entry.tracker}
        tracked = {safe_stem(entry.video_id) for entry in placed if entry.tracker}
        for runs in (self.folder.state / "tracks").glob("*.npz"):
            if runs.stem not in tracked:
                runs.unlink()
        card_path = self.folder.path / CARD
        if manifest == self.folder.manifest and not self.staged and card_path.is_file():
            self.folder.tidy(sheets | {file.path for file in manifest.stored_files()})
            return manifest
        _check_image_ids(placed)
        earlier = card_path.read_text("utf-8-sig", errors="replace") if card_path.is_file() else ""
        self.folder.commit(manifest, card(manifest, self.folder.path.name, earlier), self.staged, sheets)
        return manifest
