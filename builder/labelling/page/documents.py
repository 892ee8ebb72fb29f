"""What the page edits of one clip, on disk: the label file, the manual subset and a row of `clips.csv`."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds._util import escaping
from textrbl_ds._util.files import read_state, write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sources.clip_labels import read_clip_labels
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.keyframe_files import (
    is_editable,
    own_records,
    replace_label_file,
    set_aside,
    write_keyframes,
)
from textrbl_ds.builder.sources.settings import Settings, read_table, settings_file
from textrbl_ds.errors import InputError
from textrbl_ds.formats import read_boxes, write_boxes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.outputs import MANUAL
from textrbl_ds.video.base import Video

APPROVALS = ".textrbl-approved.json"
_EDITED = ("start", "end", "scene", "lighting")


class Draft(msgspec.Struct, frozen=True):
    """A keyframe whose `origin` is `model` loses that, and its score, when someone accepts it."""

    keyframes: list[dict[str, Any]] = []
    manual: list[dict[str, Any]] = []
    start: int | None = None
    end: int | None = None
    scene: str | None = None
    lighting: str | None = None


class StaleError(InputError):
    """The files changed since the page read them."""


def _manual_file(clip: Clip) -> Path:
    return clip.path.parent / MANUAL / f"{clip.video_id}.json"


def _hash(clip: Clip, files: list[Path]) -> str:
    contents = [file.read_bytes() for file in files if file.is_file()]
    return sha256(repr((contents, [getattr(clip.settings, name) for name in _EDITED])).encode()).hexdigest()[:24]


def revision(clip: Clip) -> str:
    """A hash of all that the page edits of the clip, as it is on disk."""
    return _hash(clip, [*clip.label_files, _manual_file(clip)])


def status(clip: Clip) -> str:
    """An approval holds for the very labels that were approved."""
    if not any(file.stat().st_size > 8 for file in clip.label_files):
        return "unlabelled"
    approved = read_state(clip.path.parent / APPROVALS, dict[str, str], dict[str, str]()).get(clip.video_id)
    return "approved" if approved and approved == _hash(clip, list(clip.label_files)) else "needs review"


def approve(clip: Clip) -> None:
    """Record that someone has reviewed the labels as they are now."""
    if status(clip) == "unlabelled":
        raise InputError("There is no box to approve. Draw one first.")
    path = clip.path.parent / APPROVALS
    approvals = read_state(path, dict[str, str], dict[str, str]()) | {
        clip.video_id: _hash(clip, list(clip.label_files))
    }
    write_atomically(path, msgspec.json.encode(approvals))


def read_draft(clip: Clip, video: Video) -> Draft:
    """Of a complete label file, only the keyframes."""
    labels = read_clip_labels(replace(clip, settings=Settings()), video, retrack=True) if clip.label_files else None
    keyframes = labels.boxes[labels.boxes.frame < video.length] if labels else Boxes.empty()
    manual = read_boxes(_manual_file(clip)) if _manual_file(clip).is_file() else Boxes.empty()
    return Draft(own_records(keyframes), own_records(manual), *(getattr(clip.settings, name) for name in _EDITED))


def _write_settings(clip: Clip, draft: Draft) -> None:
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
    for name, value in {"video_id": clip.video_id, **{name: getattr(draft, name) for name in _EDITED}}.items():
        table[name][row] = "" if value is None else str(value)
    write_atomically(path, escaping.csv_text([table, *zip(*table.values())]).encode("utf-8-sig"))


def write_draft(clip: Clip, video: Video, draft: Draft) -> None:
    """Only the files whose content changes, and only once all of it is known to be valid."""
    keyframes, manual = (
        Boxes.from_records(records, "This edit", clip.video_id).sorted() for records in (draft.keyframes, draft.manual)
    )
    for boxes in (keyframes, manual):
        boxes.refuse(boxes.frame >= video.length, "the video has no frame {frame}.")
    start, end = draft.start or 0, video.length - 1 if draft.end is None else draft.end
    if not 0 <= start <= end < video.length or (len(keyframes) and keyframes.frame.min() > end):
        raise InputError("The clip must start before it ends, and hold at least one drawn box.")
    stored = read_draft(clip, video)
    if own_records(keyframes) != stored.keyframes:
        if not is_editable(clip):
            raise InputError(
                f"{clip.label_file.name} is not plain keyframes, and is never overwritten. Choose 'Edit a copy'."
            )
        write_keyframes(clip.label_file if clip.label_files else clip.path.parent / f"{clip.video_id}.json", keyframes)
    if own_records(manual) != stored.manual:
        write_boxes(manual, _manual_file(clip))
    if any(getattr(draft, name) != getattr(stored, name) for name in _EDITED):
        _write_settings(clip, draft)


def edit_a_copy(clip: Clip, video: Video) -> None:
    """The label file moves to `originals/`, and its keyframes take its place as JSON."""
    replace_label_file(clip, Boxes.from_records(read_draft(clip, video).keyframes, "The copy", clip.video_id))
