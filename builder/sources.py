"""What a source folder holds: clips with their label files and `clips.csv` settings, or labelled photographs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from textrbl_ds import escaping
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, natural_key
from textrbl_ds.formats import LABEL_SUFFIXES, read_labels, spreadsheet
from textrbl_ds.formats.document import Document
from textrbl_ds.formats.folders import without_word_lists
from textrbl_ds.manifest import SPLITS
from textrbl_ds.validation import name_of
from textrbl_ds.video import image_files, video_id_of

CLIPS_CSV = "clips.csv"
LEAD_IN = 3  # frames before a clip's first, so that it is blurred as much as the rest
_SPLIT_NAMES = {**dict(zip(SPLITS, SPLITS)), "val": "validation", "valid": "validation", "dev": "validation"}


class Settings(msgspec.Struct, frozen=True):
    """One row of `clips.csv`."""

    split: str | None = None
    start: int | None = None
    end: int | None = None  # the last frame
    scene: str | None = None
    lighting: str | None = None
    origin: str | None = None


@dataclass(frozen=True)
class Clip:
    video_id: str
    path: Path
    label_files: tuple[Path, ...]
    settings: Settings = field(default_factory=Settings)

    @property
    def label_file(self) -> Path:
        if len(self.label_files) > 1:
            names = " and ".join(file.name for file in self.label_files)
            raise InputError(f"{self.path}: it has more than one label file ({names}). Keep one.")
        if not self.label_files:
            raise InputError(f"{self.path}: it has no label file. Write {self.video_id}.json, or use `textrbl label`.")
        return self.label_files[0]


def split_named(name: str, where: str) -> str:
    if (split := _SPLIT_NAMES.get(name.lower())) is None:
        raise InputError(f"{where}: there is no split {name!r}. Use train, validation or test.")
    return split


def _settings(cells: dict[str, str], where: str) -> Settings:
    def frame(name: str) -> int | None:
        if name in cells and not re.fullmatch(r"\+?[0-9]{1,9}(\.0*)?", cells[name]):
            raise InputError(f"{where}: {name} is {cells[name]!r}; it must be a frame number, counted from 0.")
        return int(float(cells[name])) if name in cells else None

    split = split_named(cells["split"], where) if "split" in cells else None
    start, end = frame("start"), frame("end")
    if start is not None and end is not None and end < start:
        raise InputError(f"{where}: end ({end}) is before start ({start}).")
    return Settings(split, start, end, cells.get("scene"), cells.get("lighting"), cells.get("origin"))


def read_settings(path: Path, videos: dict[str, Path]) -> tuple[dict[str, Settings], list[str]]:
    """The rows of `clips.csv` by video, and notes on rows that name no video."""
    if not path.is_file():
        return {}, []
    document = Document(str(path), path.read_bytes())
    table = spreadsheet.read_table(document, lambda names: "video_id" in names, (), ("start", "end"))
    if table is None:
        raise document.error(
            "it has no video_id column. Name the columns: video_id, split, start, end, scene, lighting."
        )
    for name in table.keys() - {"video_id", *Settings.__struct_fields__}:
        if meant := did_you_mean(name, [known for known in Settings.__struct_fields__ if known not in table], 0.8):
            raise document.error(f"the column {name!r} is not known.{meant}")
    by_file_name = {name_of(file.name): video for video, file in videos.items()}
    settings, notes = {}, []
    for number, row in enumerate(zip(*table.values()), 1):
        cells = {name: escaping.from_csv(cell.strip()) for name, cell in zip(table, row) if cell.strip()}
        video, where = name_of(cells.get("video_id", "")), f"{path}, record {number}"
        video = video if video in videos else by_file_name.get(video, video)
        if video in settings:
            raise InputError(f"{where}: {video!r} has a row already. Keep one.")
        if video in videos:
            settings[video] = _settings(cells, where)
        elif same := [name for name in videos if name.casefold().lstrip("0") == video.casefold().lstrip("0")]:
            raise InputError(f"{where}: there is no video {video!r}. Write it as its file does: {same[0]!r}.")
        else:
            notes.append(f"{where}: there is no video {video!r}, so the row is not used.{did_you_mean(video, videos)}")
    return settings, notes


def _is_footage(path: Path) -> bool:
    if path.is_dir():
        return any(file.suffix.lower() in IMAGE_SUFFIXES for file in path.iterdir())
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_clips(source: Path) -> tuple[list[Clip], list[str]]:
    """The clips of a source folder, or the one clip that `source` is; and notes on what was passed over."""
    if not source.exists():
        raise InputError(f"{source}: there is no such file or folder.")
    entries = [path for path in source.iterdir() if path.name[0] != "."] if source.is_dir() else []
    single = not any(map(_is_footage, entries))
    if single and not _is_footage(source):
        raise InputError(f"{source}: no video ({', '.join(VIDEO_SUFFIXES)}) or folder of frames was found.")
    folder = source if not single else source.parent if source.name else source.absolute().parent
    entries = sorted(
        (path for path in folder.iterdir() if path.name[0] != "."), key=lambda path: natural_key(path.name)
    )
    videos: dict[str, Path] = {}
    for path in [source] if single else filter(_is_footage, entries):
        if (twin := videos.setdefault(video_id_of(path), path)) != path:
            raise InputError(f"{twin} and {path} would both be the video {video_id_of(path)!r}. Rename one.")
    label_files: dict[str, list[Path]] = {}
    candidates = {
        path.name: path for path in entries if path.suffix.lower() in (*LABEL_SUFFIXES, ".zip") and path.is_file()
    }
    for path in (candidates[name] for name in without_word_lists(candidates) if name != CLIPS_CSV):
        stem = name_of(path.stem)
        # ICDAR names its truth Video_1_GT.xml.
        label_files.setdefault(stem if stem in videos else re.sub(r"_gt$|^gt_", "", stem, flags=re.I), []).append(path)
    settings, notes = read_settings(folder / CLIPS_CSV, videos)
    clips = [
        Clip(name, path, tuple(label_files.get(name, ())), settings.get(name, Settings()))
        for name, path in videos.items()
    ]
    return clips, [] if single else notes


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path
    labels: Boxes


def labelled_photos(folder: Path) -> list[Photo]:
    """The photographs of a folder that its label files speak of, by sorted name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder of photographs.")
    labels = read_labels(folder)
    boxes = dict.fromkeys(labels.frames, Boxes.empty()) | dict(labels.boxes[~labels.boxes.outside].by_video())
    files = sorted(image_files(folder), key=lambda file: file.name)
    photos = [Photo(name, file, boxes[name]) for file in files if (name := video_id_of(file)) in boxes]
    if not photos:
        raise InputError(
            f"{folder}: no photograph in it has labels. Put gt_NAME.txt or NAME.json beside each NAME.jpg."
        )
    return photos
