"""`find_clips`: what a source folder holds, and notes on all that is passed over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from textrbl_ds._util.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, natural_key
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.label_files import by_footage, label_files_in, shared_labels
from textrbl_ds.builder.sources.photographs import find_photographs
from textrbl_ds.builder.sources.settings import read_settings, settings_file
from textrbl_ds.errors import InputError
from textrbl_ds.formats import in_pixels
from textrbl_ds.video.reading import video_id_of
from textrbl_ds.video.sequence import frame_files, image_files

MAX_NAMED = 5  # files in one note
HOW_TO_LABEL = "`textrbl autolabel` finds and reads its text, and `textrbl label` lets you draw it."


def listed(names: Sequence[object]) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(map(str, names[:MAX_NAMED])) + more


def _is_footage(path: Path) -> bool:
    if path.is_dir():
        return any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.iterdir())
    return path.suffix.lower() in VIDEO_SUFFIXES


def _with_own_labels(paths: list[Path], folder: Path) -> list[Clip]:
    files = by_footage(label_files_in(folder), set(map(video_id_of, paths)))
    return [Clip(video_id_of(path), path, tuple(files.get(video_id_of(path), ()))) for path in paths]


def _with_shared_labels(clips: list[Clip], folder: Path, notes: list[str]) -> list[Clip]:
    """A clip with no label file of its own takes its records from one that is named after no footage."""
    if not (wanting := {clip.video_id for clip in clips if not clip.label_files and not clip.is_photograph}):
        return clips
    files = label_files_in(folder)
    named = by_footage(files, {video_id_of(path) for path in folder.iterdir() if path not in files})
    shared = shared_labels(sorted(set(files).difference(*named.values())), wanting, notes)
    return [
        replace(clip, label_files=tuple(file for file, _ in parts), gathered=parts[0][1])
        if (parts := shared.get(clip.video_id))
        else clip
        for clip in clips
    ]


def _with_settings(clips: list[Clip], folder: Path, notes: list[str]) -> list[Clip]:
    paths: dict[str, Path] = {}
    for clip in clips:
        if (twin := paths.setdefault(clip.video_id, clip.path)) != clip.path:
            raise InputError(f"{twin} and {clip.path} would both be the video {clip.video_id!r}. Rename one.")
    settings, remarks = read_settings(settings_file(folder), paths)
    notes += remarks
    return [
        replace(clip, settings=msgspec.structs.replace(row, split=row.split or clip.settings.split))
        if (row := settings.get(clip.video_id))
        else clip
        for clip in clips
    ]


def _passed_over(clips: list[Clip], folder: Path | None) -> list[str]:
    """Notes on images that are not frames, and on label files that no footage has."""
    notes = []
    for clip in (clip for clip in clips if clip.label_files and clip.path.is_dir()):
        if strays := sorted(set(image_files(clip.path)) - set(frame_files(clip.path))):
            notes.append(f"Not numbered like the frames of {clip.video_id}, so left out: {listed(strays)}.")
    used = {file for clip in clips for file in clip.label_files}
    folders = {folder, *(file.parent for file in used)} if folder else set()
    if unused := sorted(file for each in folders for file in label_files_in(each) if file not in used):
        notes.append(f"Not the labels of any video or photograph here, so not used: {listed(unused)}.")
    return notes


def find_clips(source: Path) -> tuple[list[Clip], list[str]]:
    """The clips of a source folder, or the one clip that `source` is; and notes on what was passed over."""
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder.")
    notes: list[str] = []
    beside = source.parent if source.name else source.absolute().parent
    inside = sorted(source.iterdir(), key=lambda path: natural_key(path.name)) if source.is_dir() else []
    clips = _with_own_labels([p for p in inside if p.name[0] != "." and _is_footage(p)], source) if inside else []
    is_one_clip = not clips and (_is_footage(source) or source.suffix.lower() in IMAGE_SUFFIXES)
    alone = _with_own_labels([source], beside) if is_one_clip else []
    if inside and not (alone and alone[0].label_files):
        photographs = find_photographs(source, clips, notes)
        folders = {path for clip in photographs for path in (clip.path, clip.path.parent)}
        clips = [clip for clip in clips if clip.path not in folders] + photographs
    if clips:
        clips = _with_settings(_with_shared_labels(clips, source, notes), source, notes)
        return clips, list(dict.fromkeys(notes)) + _passed_over(clips, source)
    if not alone:
        kinds = "video, folder of frames or labelled photograph"
        raise InputError(
            " ".join([f"{source}: no {kinds} was found. Videos end in {', '.join(VIDEO_SUFFIXES)}.", *notes])
        )
    clips = _with_settings(_with_shared_labels(alone, beside, notes), beside, [])
    return clips, notes + _passed_over(clips, None)


def labelled_clips(source: Path) -> tuple[list[Clip], list[str]]:
    """`find_clips`, less those without a label file, which the notes name. It raises if none is left."""
    found, notes = find_clips(source)
    if not (labelled := [clip for clip in found if clip.label_files]):
        problem = f"no video has a label file beside it, such as {found[0].video_id}.json"
        raise InputError("\n".join([f"{source}: {problem}. {HOW_TO_LABEL}", *notes]))
    notes += [
        f"{clip.path} has no label file, so it is left out. {HOW_TO_LABEL}"
        for clip in found
        if not (clip.label_files or clip.is_photograph)
    ]
    if bare := [clip.path for clip in found if clip.is_photograph and not clip.label_files]:
        notes.append(f"{len(bare):,} photograph(s) have no labels, so they are left out: {listed(bare)}.")
    return labelled, notes


@dataclass(frozen=True)
class Photograph:
    """An image file with its boxes, in pixels."""

    name: str
    path: Path
    labels: Boxes


def labelled_photographs(folder: Path) -> tuple[list[Photograph], list[str]]:
    """Those of a folder, by sorted file name, with their boxes; and notes on the others."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder of photographs.")
    if not any(clip.is_photograph and clip.label_files for clip in find_clips(folder)[0]):
        raise InputError(
            f"{folder}: no photograph in it has labels. Put gt_NAME.txt or NAME.json beside each NAME.jpg."
        )
    clips, notes = labelled_clips(folder)
    photographs = []
    for clip in sorted((clip for clip in clips if clip.is_photograph), key=lambda clip: clip.path.parts):
        boxes = in_pixels(clip.read_labels()).boxes
        photographs.append(Photograph(clip.video_id, clip.path, boxes[~boxes.outside]))
    return photographs, notes
