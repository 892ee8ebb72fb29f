"""What the page edits of one clip, on disk: the label file, the manual subset and a row of `clips.csv`."""

from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds._util import escaping
from textrbl_ds._util.files import read_state, write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.labelling.page.copies import as_keyframes, is_locked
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
_EMPTY_FILE_BYTES = 8  # room for `[]` and line ends
_EDITED = ("start", "end", "scene", "lighting")


class Draft(msgspec.Struct, frozen=True):
    """All that the page edits of a clip. Accepting a model's keyframe takes away its `origin` and its `score`."""

    keyframes: list[dict[str, Any]] | None = None  # None leaves those on the disk, which may be very many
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


def _approvals(clip: Clip) -> dict[str, str]:
    return read_state(clip.path.parent / APPROVALS, dict[str, str], dict[str, str]())


def _is_approved(clip: Clip) -> bool:
    """An approval holds for the very labels, range and description that were approved."""
    approved = _approvals(clip).get(clip.video_id)
    return approved is not None and approved == _hash(clip, list(clip.label_files))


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
    approvals = _approvals(clip) | {clip.video_id: _hash(clip, list(clip.label_files))}
    write_atomically(clip.path.parent / APPROVALS, msgspec.json.encode(approvals))


def _early_end(labels: ClipLabels | None, video: Video) -> int | None:
    return labels.frames[-1] if labels and labels.frames.stop < video.length else None


def labelled_end(clip: Clip, video: Video) -> int | None:
    """The last frame that the label file covers, if it says so and the video goes on."""
    return None if is_editable(clip) else _early_end(_untrimmed_labels(clip, video), video)


def read_manual(clip: Clip) -> Boxes:
    """The clip's manual subset, which may be empty."""
    records = own_records(read_boxes(_manual_file(clip))) if _manual_file(clip).is_file() else []
    return Boxes.from_records(records, "The manual subset", clip.video_id).sorted()


def read_draft(clip: Clip, video: Video) -> Draft:
    """A draft that `build` makes the same boxes and range of as of the clip's files, whatever their format."""
    labels, settings = _untrimmed_labels(clip, video), clip.settings
    keyframes = as_keyframes(labels, video.size).between(range(video.length)) if labels else Boxes.empty()
    ends = [min(end, video.length - 1) for end in (settings.end, _early_end(labels, video)) if end is not None]
    records, end = (own_records(keyframes), own_records(read_manual(clip))), min(ends, default=None)
    return Draft(*records, settings.start, end, settings.scene, settings.lighting)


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


def _check(clip: Clip, video: Video, draft: Draft, keyframes: Boxes) -> None:
    """Raise if `build` would refuse the draft."""
    if not 0 <= (draft.start or 0) <= (video.length - 1 if draft.end is None else draft.end) < video.length:
        raise InputError("The clip must start before it ends, and both within the video.")
    settings = Settings(start=draft.start, end=draft.end)
    if len(keyframes):
        read_clip_labels(Clip(clip.video_id, clip.path, (own_file(clip),), settings, Labels(keyframes)), video)


def write_draft(clip: Clip, video: Video, draft: Draft) -> None:
    """Only the files whose content changes, and only once all of it is known to be valid."""
    stored = read_draft(clip, video)
    keyframes, manual = (
        Boxes.from_records(records or [], "This edit", clip.video_id).sorted()
        for records in (stored.keyframes if draft.keyframes is None else draft.keyframes, draft.manual)
    )
    for boxes in (keyframes, manual):
        boxes.refuse(boxes.frame >= video.length, "the video has no frame {frame}.")
    _check(clip, video, draft, keyframes)
    changes_keyframes = draft.keyframes is not None and own_records(keyframes) != stored.keyframes
    if changes_keyframes and is_locked(clip):
        raise InputError(f"{clip.label_file.name} is never overwritten. Choose 'Edit a copy'.")
    replaces_file = changes_keyframes and not is_editable(clip)
    # Before the file goes, clips.csv takes over the last frame that it stated.
    before = clip.settings if replaces_file else stored
    if any(getattr(draft, name) != getattr(before, name) for name in _EDITED):
        _write_settings(clip, draft)
    if replaces_file:
        replace_label_file(clip, keyframes)
    elif changes_keyframes:
        write_keyframes(clip.label_file if clip.label_files else own_file(clip), keyframes)
    if own_records(manual) != stored.manual:
        write_boxes(manual, _manual_file(clip))
