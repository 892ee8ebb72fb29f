"""The one rule for a file that a user names as a command's output: it may replace only an earlier result."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from textrbl_ds._util.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.dataset.manifest import MANIFEST, read_manifest
from textrbl_ds.errors import InputError

CLIPS_CSV = "clips.csv"
# A source folder's own folders of label files.
MANUAL, ORIGINALS, REFERENCE = "manual", "originals", "reference"
MARK = "Written by textrbl"  # in the comment of a picture, video or zip that a command may write again
_DATASET_DEPTH = 3


def labelled_name(label_file: Path) -> str:
    """The footage that a label file is named after, as datasets spell it.

    >>> [labelled_name(Path(name)) for name in ("Video_1_GT.xml", "gt_img_1.txt", "IMG_1.JPG.txt")]
    ['Video_1', 'img_1', 'IMG_1']
    """
    stem = Path(name_of(re.sub(r"_gt$|^(poly_)?gt_", "", label_file.stem, flags=re.IGNORECASE)) or "_")
    return stem.stem if stem.suffix.lower() in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES) else stem.name


def footage_names(folder: Path) -> set[str]:
    """Of the videos, photographs and folders of frames directly in `folder`."""
    names = set()
    for path in folder.iterdir():
        if path.suffix.lower() in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES):
            names.add(name_of(path.stem))
        elif path.is_dir() and any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.glob("*.*")):
            names.add(name_of(path.name))
    return names


def _is_in_a_dataset(path: Path) -> bool:
    for folder in path.parents[:_DATASET_DEPTH]:
        name = path.relative_to(folder)
        try:
            stored = read_manifest(folder / MANIFEST).stored_files()
        except (InputError, OSError):
            continue
        if name.parts[0] in (MANIFEST, "README.md", "review") or name.as_posix() in {file.path for file in stored}:
            return True
    return False


def is_a_source_label(path: Path) -> bool:
    """Whether `build` would take a file of this name as the labels or settings of footage."""
    if path.suffix.lower() in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".html", ".md", ".npz", ".safetensors"):
        return False
    folders = path.parents[: 2 if path.parent.name in (MANUAL, ORIGINALS, REFERENCE) else 1]
    # The picture that a command drew beside its records is not footage.
    names = {name for folder in folders for name in footage_names(folder)} & {name_of(path.stem), labelled_name(path)}
    drawn = {name_of(file.stem) for file in path.parent.glob("*.*") if name_of(file.stem) in names and is_marked(file)}
    return path.name.lower() == CLIPS_CSV or bool(names - drawn)


def is_marked(path: Path) -> bool:
    """Whether the file bears `MARK`."""
    try:
        if path.suffix.lower() in IMAGE_SUFFIXES:
            from PIL import Image

            with Image.open(path) as image:
                return image.info.get("comment") in (MARK, MARK.encode())
        if path.suffix.lower() == ".mp4":
            import av

            with av.open(str(path.absolute())) as container:
                return container.metadata.get("comment") == MARK
        with path.open("rb") as file:
            file.seek(-len(MARK), 2)
            return file.read() == MARK.encode()
    except Exception:  # whatever is wrong with a file, it is not known to be ours
        return False


def starts_with(*openings: bytes) -> Callable[[Path], bool]:
    """A test for `check_output`: whether one of `openings` is in a file's first kilobyte."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            head = file.read(1024)
        return any(opening in head for opening in openings)

    return test


def check_output(out: PathLike, kind: str, is_that_kind: Callable[[Path], bool], inputs: Iterable[object] = ()) -> None:
    """Raise unless `out` is free, empty or an earlier result.

    Args:
        out: Where the command is about to write.
        kind: What it writes, for the message, such as "predictions".
        is_that_kind: Whether an existing file is such a result. It may raise `InputError` for "no".
        inputs: What the command reads; those that are not paths are passed over.
    """
    path = Path(out).resolve()
    if path.is_dir():
        raise InputError(f"{out}: this is a folder. Name a file.")
    if not path.is_file() or not path.stat().st_size:
        return
    if any(isinstance(given, str | os.PathLike) and Path(given).exists() and path.samefile(given) for given in inputs):
        problem = "this is the input"
    elif _is_in_a_dataset(path):
        problem = "this file is part of a dataset"
    elif is_a_source_label(path):
        problem = "these are the labels or settings of the footage beside it"
    else:
        try:
            if is_that_kind(path):
                return
        except InputError:
            pass
        problem = f"this file is not {kind}"
    raise InputError(f"{out}: {problem}, and would be overwritten. Give the output another name, or move the file.")
