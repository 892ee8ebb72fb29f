"""`clips.csv`: each clip's split, range and description."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from textrbl_ds._util import escaping
from textrbl_ds.boxes.fields import MAX_FRAME, name_of
from textrbl_ds.dataset.manifest import SPLITS
from textrbl_ds.errors import InputError, did_you_mean
from textrbl_ds.formats.parsing import spreadsheet
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.outputs import CLIPS_CSV

SPLIT_NAMES = {
    **dict(zip(SPLITS, SPLITS)),
    **{"training": "train", "testing": "test"},
    **dict.fromkeys(("val", "valid", "dev"), "validation"),
}
# Other headings that people give the columns, as `field_name` spells them.
_HEADINGS = {
    "video_id": ("video", "clip", "clipid", "file", "filename", "name"),
    "split": ("set", "subset", "partition"),
    "start": ("startframe", "firstframe"),
    "end": ("endframe", "lastframe"),
}


class Settings(msgspec.Struct, frozen=True):
    """One row of `clips.csv`."""

    split: str | None = None
    start: int | None = None
    end: int | None = None  # the last frame
    scene: str | None = None
    lighting: str | None = None
    origin: str | None = None


def split_named(name: str, where: str) -> str:
    """The split that `name` spells; `where` is for the message if it spells none."""
    if (split := SPLIT_NAMES.get(name.lower())) is None:
        raise InputError(f"{where}: there is no split {name!r}. Use train, validation or test.")
    return split


def settings_file(folder: Path) -> Path:
    """The folder's `clips.csv`, in whatever case it is spelled. It need not exist."""
    found = sorted(path for path in folder.iterdir() if path.name.lower() == CLIPS_CSV)
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1].name} both hold settings. Keep one.")
    return found[0] if found else folder / CLIPS_CSV


def read_table(document: Document) -> dict[str, list[str]]:
    """The columns of a `clips.csv`, under our names for them."""
    names = ("video_id", *_HEADINGS["video_id"])
    whole = ("start", "end", *_HEADINGS["start"], *_HEADINGS["end"])
    table = spreadsheet.read_table(document, lambda found: "video_id" in found, (), whole) or spreadsheet.read_table(
        document, lambda found: len(found - {""}) > 1 and not found.isdisjoint(names), (), whole
    )
    if table is None:
        raise document.error(
            "it has no video_id column. Name the columns: video_id, split, start, end, scene, lighting."
        )
    # Whatever its heading, a column of nothing but train, validation and test is the split.
    values = {name: {cell.strip().lower() for cell in cells} - {""} for name, cells in table.items()}
    of_splits = [name for name in table if values[name] and values[name] <= SPLIT_NAMES.keys()]
    unknown = table.keys() - Settings.__struct_fields__
    for name, others in (_HEADINGS | {"split": (*_HEADINGS["split"], *of_splits)}).items():
        if name not in table and (heading := next((other for other in others if other in unknown), None)):
            table = {name if old == heading else old: cells for old, cells in table.items()}
    return table


def _settings(cells: dict[str, str], where: str) -> Settings:
    def frame(name: str) -> int | None:
        if name not in cells:
            return None
        with suppress(ValueError):
            if 0 <= (number := float(cells[name])) <= MAX_FRAME and number.is_integer():
                return int(number)
        raise InputError(f"{where}: {name} is {cells[name]!r}; it must be a frame number, counted from 0.")

    split = split_named(cells["split"], where) if "split" in cells else None
    start, end = frame("start"), frame("end")
    if start is not None and end is not None and end < start:
        raise InputError(f"{where}: end ({end}) is before start ({start}).")
    return Settings(split, start, end, cells.get("scene"), cells.get("lighting"), cells.get("origin"))


def read_settings(path: Path, videos: dict[str, Path]) -> tuple[dict[str, Settings], list[str]]:
    """The rows of `clips.csv` by video, and notes on the rows and columns that are not used."""
    if not path.is_file():
        return {}, []
    document = Document(str(path), path.read_bytes())
    table, settings, notes = read_table(document), {}, []
    for name in sorted(table.keys() - {"video_id", *Settings.__struct_fields__}):
        if meant := did_you_mean(name, [known for known in Settings.__struct_fields__ if known not in table], 0.8):
            raise document.error(f"the column {name!r} is not known.{meant}")
        notes.append(f"{path}: the column {name!r} is not used.")
    by_file_name = {name_of(file.name): video for video, file in videos.items()}
    for number, row in enumerate(zip(*table.values()), 1):
        cells = {name: escaping.from_csv(cell.strip()) for name, cell in zip(table, row) if cell.strip()}
        video, where = name_of(cells.get("video_id", "")), f"{path}, record {number}"
        video = video if video in videos else by_file_name.get(re.split(r"[/\\]", video)[-1], video)
        if not video and "split" in cells:
            raise InputError(f"{where}: it has a split but no video_id. Name the video, or remove the row.")
        if video in settings:
            raise InputError(f"{where}: {video!r} has a row already. Keep one.")
        if video in videos:
            settings[video] = _settings(cells, where)
        elif same := [name for name in videos if name.casefold().lstrip("0") == video.casefold().lstrip("0")]:
            raise InputError(f"{where}: there is no video {video!r}. Write it as its file does: {same[0]!r}.")
        else:
            notes.append(f"{where}: there is no video {video!r}, so the row is not used.{did_you_mean(video, videos)}")
    return settings, notes
