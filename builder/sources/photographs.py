"""Labelled photographs as datasets are downloaded: with their labels beside them, or in a folder of their own."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from os.path import commonpath
from pathlib import Path

from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.label_files import by_footage, label_files_in, shared_labels
from textrbl_ds.builder.sources.settings import SPLIT_NAMES, Settings
from textrbl_ds.dataset.manifest import MANIFEST
from textrbl_ds.errors import InputError
from textrbl_ds.formats import Labels, labels_of
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.names import in_folder
from textrbl_ds.formats.parsing.surroundings import Surroundings
from textrbl_ds.outputs import MANUAL, ORIGINALS, REFERENCE
from textrbl_ds.video.reading import open_video, video_id_of
from textrbl_ds.video.sequence import image_files

MAX_DEPTH = 3
MAX_SHARED_FILES = 8  # in one folder; more are single photographs' files, whatever their names
_COMPARED_FRAMES = 6  # of a folder, to tell a video from photographs
_LABEL_WORDS = re.compile(r"(?<![a-z])(gts?|labels?|ann(os?|ots?|otations?)?|ground_?truths?|txts?)(?![a-z])")
_IMAGE_WORDS = re.compile(r"(?<![a-z])(im(age|g)s?|photo(graph)?s?|pictures?)(?![a-z])")


def _folders(folder: Path, skipped: Collection[Path], depth: int = 0) -> Iterator[Path]:
    yield folder
    for inner in sorted(folder.iterdir()) if depth < MAX_DEPTH else ():
        ours = inner.name in (MANUAL, ORIGINALS, REFERENCE) or inner.name.startswith((".", "__"))
        if not ours and inner.is_dir() and inner not in skipped and not (inner / MANIFEST).exists():
            yield from _folders(inner, skipped, depth + 1)


def _split_in(path: Path, root: Path) -> str | None:
    """The one split that the names below `root` speak of, as in `ch4_training_images`."""
    words = re.findall(r"[a-z]+", str(path.absolute().relative_to(root)).lower())
    return next(iter(splits)) if len(splits := {SPLIT_NAMES[w] for w in words if w in SPLIT_NAMES}) == 1 else None


def _are_frames(folder: Path) -> bool:
    """Whether images that each have a label file are a video, as frame-by-frame tools leave it."""
    from textrbl_ds.video import shots

    if _IMAGE_WORDS.search(folder.name.lower()) or _split_in(folder, folder.absolute().parent):
        return False
    try:
        video = open_video(folder)
        cuts = [shots.is_cut(*pair) for pair in pairwise(video.frames(0, _COMPARED_FRAMES))]
    except InputError:
        return False
    return video.length == len(image_files(folder)) and 2 * sum(cuts) < len(cuts)


class _LabelFiles:
    """The label files that photographs may have, by the folder that they are in."""

    def __init__(self, folders: list[Path], root: Path, taken: Collection[Path]) -> None:
        self.root = root
        self.files = {folder: [file for file in label_files_in(folder) if file not in taken] for folder in folders}
        self.names = {folder: {video_id_of(file) for file in image_files(folder)} for folder in folders}
        # A file beside its own photograph is no other's.
        self._own = {
            file
            for folder in folders
            for files in by_footage(self.files[folder], self.names[folder]).values()
            for file in files
        }

    def _nearness(self, images: Path, labels: Path) -> tuple[bool, int, bool]:
        shared = len(Path(commonpath([images.absolute(), labels.absolute()])).parts)
        return _split_in(images, self.root) == _split_in(labels, self.root), shared, images == labels

    def _may_label(self, images: Path, labels: Path) -> bool:
        return len({_split_in(images, self.root), _split_in(labels, self.root)} - {None}) < 2

    def of(self, images: Path, names: Collection[str], notes: list[str]) -> dict[str, list[tuple[Path, Labels | None]]]:
        """Each photograph's nearest label files; more than one is an error for that photograph."""
        found: dict[str, list[tuple[Path, Labels | None]]] = {}
        free = {
            folder: [f for f in files if folder == images or f not in self._own] for folder, files in self.files.items()
        }
        for folder, files in free.items():
            for name, named in by_footage(files if self._may_label(images, folder) else (), names).items():
                found.setdefault(name, []).extend((file, None) for file in named)
        if not found:
            few = [
                f
                for files in free.values()
                if len(files) <= MAX_SHARED_FILES
                for f in files
                if self._may_label(images, f)
            ]
            # A file that lists one stem in several folders names each after its folder too.
            spellings = {name: name for name in names} | {in_folder(images.name, name): name for name in names}
            shared = shared_labels(few, spellings, notes)
            found = {name: list(shared[spelling]) for spelling, name in spellings.items() if spelling in shared}
        holding = {file.parent for parts in found.values() for file, _ in parts}
        nearness = {folder: self._nearness(images, folder) for folder in holding}
        for name, parts in found.items():
            nearest = max(nearness[file.parent] for file, _ in parts)
            found[name] = [part for part in parts if nearness[part[0].parent] == nearest]
        return found


def _frames_clip(folder: Path, files: list[Path]) -> Clip:
    around = Surroundings(str(folder))
    labels = labels_of([Document(str(file), file.read_bytes(), around) for file in files])
    every_frame = len(files) == len(image_files(folder))
    return Clip(video_id_of(folder), folder, (folder,), gathered=replace(labels, whole_tracks=every_frame))


def _with_distinct_ids(photographs: list[Clip], root: Path) -> list[Clip]:
    """Where folders repeat a name, as train and test often do, every ID begins with its split or folder."""
    places = Counter(name for name, _ in {(clip.video_id, clip.path.parent) for clip in photographs})
    if max(places.values(), default=0) < 2:
        return photographs
    folders = {clip.path.parent: clip.settings.split for clip in photographs}
    by_split = None not in folders.values() and len(set(folders.values())) == len(folders)
    prefixes = {
        f: split if by_split else "_".join(f.absolute().relative_to(root).parts) for f, split in folders.items()
    }
    return [replace(clip, video_id=f"{prefixes[clip.path.parent]}_{clip.video_id}".lstrip("_")) for clip in photographs]


def find_photographs(source: Path, clips: list[Clip], notes: list[str]) -> list[Clip]:
    """Every photograph, labelled or not, of each folder in `source` where some have labels.

    `clips` are the source's videos and folders of frames; those that have a label file are left alone.
    """
    folders = list(_folders(source, {clip.path for clip in clips if clip.label_files}))
    if not (with_images := [folder for folder in folders if image_files(folder)]):
        return []
    root = source.absolute()
    if with_images == [source] and not label_files_in(source):
        # The folder of images itself was named, and its labels are in the folder beside it.
        parent, root = source.parent if source.name else root.parent, root.parent
        folders += [
            path for path in sorted(parent.iterdir()) if path.is_dir() and _LABEL_WORDS.search(path.name.lower())
        ]
    label_files = _LabelFiles(folders, root, {file for clip in clips for file in clip.label_files})
    videos, photographs, frame_folders = {clip.video_id for clip in clips if clip.path.is_file()}, [], []
    for folder in with_images:
        found = label_files.of(folder, label_files.names[folder] - videos, notes)
        beside = [file for parts in found.values() for file, shared in parts if not shared and file.parent == folder]
        if folder != source and len(beside) == len(found) > 0 and _are_frames(folder):
            frame_folders.append(_frames_clip(folder, beside))
        elif found:
            settings = Settings(split=_split_in(folder, root))
            for image in (image for image in image_files(folder) if video_id_of(image) not in videos):
                parts = found.get(video_id_of(image), [])
                files, shared = tuple(file for file, _ in parts), parts[0][1] if parts else None
                photographs.append(Clip(video_id_of(image), image, files, settings, shared))
    photographs = _with_distinct_ids(photographs, root)
    if len({clip.settings.split for clip in photographs} - {None}) < 2:
        # A download of one split alone is split like any other footage.
        photographs = [replace(clip, settings=Settings()) for clip in photographs]
    return frame_folders + photographs
