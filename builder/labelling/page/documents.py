"""What the page edits of one clip, on disk: the label file, the manual subset and a row of `clips.csv`."""

from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util import escaping
from textrbl_ds._util.arrays import dense
from textrbl_ds._util.files import file_sha256, read_state, write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.keys import pack
from textrbl_ds.builder.labelling.page.copies import as_keyframes, is_locked
from textrbl_ds.builder.labelling.reviewed import read_reviewed, write_reviewed
from textrbl_ds.builder.sources.clip_labels import ClipLabels, read_clip_labels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.keyframe_files import (
    is_editable,
    own_file,
    own_records,
    replace_label_file,
    set_aside,
    write_keyframes,
)
from textrbl_ds.builder.sources.settings import Settings, read_table, settings_file
from textrbl_ds.errors import InputError
from textrbl_ds.formats import Labels, read_boxes, write_boxes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.outputs import MANUAL
from textrbl_ds.video.base import Video

APPROVALS = ".textrbl-approved.json"
MAX_BOXES = 1_000_000  # of one clip
_EMPTY_FILE_BYTES = 8  # room for `[]` and line ends
_EDITED = ("start", "end", "scene", "lighting")


class _Settings(msgspec.Struct, frozen=True):
    start: int | None = None
    end: int | None = None
    scene: str | None = None
    lighting: str | None = None


class Draft(_Settings, frozen=True):
    """All that the page edits of a clip. Accepting a model's keyframe takes away its `origin` and its `score`."""

    keyframes: list[dict[str, Any]] = []
    manual: list[dict[str, Any]] = []
    reviewed: list[dict[str, Any]] = []  # see `read_reviewed`


class Edit(_Settings, frozen=True):
    """A new draft. Of the keyframes, which may be very many, it has only those that differ from the stored ones."""

    changed: list[dict[str, Any]] = []  # each takes the place of any that its instance has on its frame
    removed: list[dict[str, Any]] = []
    manual: list[dict[str, Any]] = []
    reviewed: list[dict[str, Any]] | None = None  # None leaves them


@dataclass(frozen=True)
class Stored:
    """A clip's label file as the page edits it, whatever its format."""

    keyframes: Boxes  # from which `build` makes the same boxes as from the file
    early_end: int | None = None  # the last frame that the file covers, if it says so and the video goes on
    editable: bool = True  # otherwise the first edit replaces it


class StaleError(InputError):
    """The files changed since the page read them."""


def _manual_file(clip: Clip) -> Path:
    return clip.path.parent / MANUAL / f"{clip.video_id}.json"


def _settings_of(settings: Settings | _Settings) -> list[object]:
    return [getattr(settings, name) for name in _EDITED]


def revision(clip: Clip) -> str:
    """A hash of all that the page edits of the clip, as it is on disk."""
    hashes = [file_sha256(file) for file in (*clip.label_files, _manual_file(clip)) if file.is_file()]
    return sha256(repr((hashes, _settings_of(clip.settings))).encode()).hexdigest()[:24]


def _approval(clip: Clip) -> str:
    """An approval holds for the very labels, range and description that were approved. Users' folders store these."""
    contents = [file.read_bytes() for file in clip.label_files if file.is_file()]
    return sha256(repr((contents, _settings_of(clip.settings))).encode()).hexdigest()[:24]


def _approvals(clip: Clip) -> dict[str, str]:
    return read_state(clip.path.parent / APPROVALS, dict[str, str], dict[str, str]())


def _is_approved(clip: Clip) -> bool:
    approved = _approvals(clip).get(clip.video_id)
    return approved is not None and approved == _approval(clip)


def status(clip: Clip) -> str:
    """One of "unlabelled", "needs review" and "approved"."""
    if not any(file.stat().st_size > _EMPTY_FILE_BYTES for file in clip.label_files):
        return "unlabelled"
    return "approved" if _is_approved(clip) else "needs review"


def awaits_approval(clip: Clip) -> bool:
    """Whether it is a video with keyframes of its own, and not another tool's labels, that nobody has approved."""
    return not clip.is_photograph and status(clip) == "needs review" and is_editable(clip)


def _untrimmed_labels(clip: Clip, video: Video) -> ClipLabels | None:
    return read_clip_labels(replace(clip, settings=Settings()), video) if clip.label_files else None


def approve(clip: Clip, video: Video) -> None:
    """Record that someone has reviewed the labels as they are now. None may be a model's that nobody accepted."""
    if (labels := _untrimmed_labels(clip, video)) is None:
        raise InputError("There is no box to approve. Draw one first.")
    if (labels.boxes.model_made & ~labels.boxes.outside).any():
        raise InputError("Some of the model's instances are not reviewed. Accept, ignore or delete each.")
    approvals = _approvals(clip) | {clip.video_id: _approval(clip)}
    write_atomically(clip.path.parent / APPROVALS, msgspec.json.encode(approvals))


def read_stored(clip: Clip, video: Video) -> Stored:
    """The clip's label file, if it has one, without regard to its range in `clips.csv`."""
    if (labels := _untrimmed_labels(clip, video)) is None:
        return Stored(Boxes.empty(), None, is_editable(clip))
    early_end = labels.frames[-1] if labels.frames.stop < video.length else None
    return Stored(as_keyframes(labels, video.size).between(range(video.length)), early_end, is_editable(clip))


def read_manual(clip: Clip) -> Boxes:
    """The clip's manual subset, which may be empty."""
    records = own_records(read_boxes(_manual_file(clip))) if _manual_file(clip).is_file() else []
    return Boxes.from_records(records, "The manual subset", clip.video_id).sorted()


def _shown_settings(clip: Clip, video: Video, stored: Stored) -> _Settings:
    settings = clip.settings
    ends = [min(end, video.length - 1) for end in (settings.end, stored.early_end) if end is not None]
    return _Settings(settings.start, min(ends, default=None), settings.scene, settings.lighting)


def draft_of(clip: Clip, video: Video, stored: Stored) -> Draft:
    """A draft that `build` makes the same boxes and range of as of the clip's files."""
    if len(stored.keyframes) > MAX_BOXES:
        problem = f"it has {len(stored.keyframes):,} boxes, and a browser holds at most {MAX_BOXES:,}"
        raise InputError(f"{clip.label_file.name}: {problem}. Cut the video into shorter clips.")
    return Draft(
        **msgspec.structs.asdict(_shown_settings(clip, video, stored)),
        keyframes=own_records(stored.keyframes),
        manual=own_records(read_manual(clip)),
        reviewed=read_reviewed(clip),
    )


def _write_settings(clip: Clip, edit: Edit) -> None:
    path, table = settings_file(clip.path.parent), {"video_id": list[str]()}
    if path.is_file():
        document = Document(str(path), path.read_bytes())
        table = read_table(document)
        table = {name: list(map(escaping.from_csv, cells)) for name, cells in table.items()}
        if escaping.csv_text([table, *zip(*table.values())]) != document.text:
            set_aside(path)  # it is someone's own, and is about to lose its title rows and spelling
    names = [name.strip() for name in table["video_id"]]
    row = next((number for number, name in enumerate(names) if name in (clip.video_id, clip.path.name)), len(names))
    table = {name: table.get(name, [""] * len(names)) + [""] * (row == len(names)) for name in (*table, *_EDITED)}
    for name, value in {"video_id": clip.video_id, **{name: getattr(edit, name) for name in _EDITED}}.items():
        table[name][row] = "" if value is None else str(value)
    write_atomically(path, escaping.csv_text([table, *zip(*table.values())]).encode("utf-8-sig"))


def _check(clip: Clip, video: Video, edit: Edit, keyframes: Boxes) -> None:
    """Raise if `build` would refuse the result."""
    if not 0 <= (edit.start or 0) <= (video.length - 1 if edit.end is None else edit.end) < video.length:
        raise InputError("The clip must start before it ends, and both within the video.")
    settings = Settings(start=edit.start, end=edit.end)
    if len(keyframes):
        read_clip_labels(Clip(clip.video_id, clip.path, (own_file(clip),), settings, Labels(keyframes)), video)


def _edited(keyframes: Boxes, changed: Boxes, removed: Boxes) -> Boxes:
    """`changed`, and those of `keyframes` whose instance and frame are in neither of the two."""
    every = Boxes.concat([changed, removed, keyframes])
    places, touched = pack(dense(every.instance_id), every.frame), len(changed) + len(removed)
    return Boxes.concat([changed, keyframes[~np.isin(places[touched:], places[:touched])]]).sorted()


def write_edit(clip: Clip, video: Video, stored: Stored, edit: Edit) -> Stored:
    """Write the files whose content changes, once all of it is known to be valid. Returns what is stored then."""
    changed, removed, manual, _ = (
        Boxes.from_records(records, "This edit", clip.video_id).sorted()
        for records in (edit.changed, edit.removed, edit.manual, edit.reviewed or [])
    )
    for boxes in (changed, manual):
        boxes.refuse(boxes.frame >= video.length, "the video has no frame {frame}.")
    changes_keyframes = bool(edit.changed or edit.removed)
    keyframes = _edited(stored.keyframes, changed, removed) if changes_keyframes else stored.keyframes
    _check(clip, video, edit, keyframes)
    if changes_keyframes and is_locked(clip, stored.editable):
        raise InputError(f"{clip.label_file.name} is never overwritten. Choose 'Edit a copy'.")
    replaces_file = changes_keyframes and not stored.editable
    # Before the file goes, clips.csv takes over the last frame that it stated.
    before = clip.settings if replaces_file else _shown_settings(clip, video, stored)
    if _settings_of(edit) != _settings_of(before):
        _write_settings(clip, edit)
    if edit.reviewed is not None or not clip.label_files:
        write_reviewed(clip, edit.reviewed or [])
    if replaces_file:
        replace_label_file(clip, keyframes)
    elif changes_keyframes:
        write_keyframes(clip.label_file if clip.label_files else own_file(clip), keyframes)
    if own_records(manual) != own_records(read_manual(clip)):
        write_boxes(manual, _manual_file(clip))
    return Stored(keyframes) if changes_keyframes else stored


def labels_to_track(clip: Clip, video: Video, stored: Stored) -> ClipLabels | None:
    """What `build` reads of the clip; None if it has no box."""
    if not len(stored.keyframes):
        return None
    return read_clip_labels(replace(clip, gathered=Labels(stored.keyframes)) if stored.editable else clip, video)
