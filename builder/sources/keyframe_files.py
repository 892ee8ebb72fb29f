"""Writing a clip's own keyframe file, and keeping what it replaces."""

from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.boxes.fields import FIELDS, PERSON
from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.outputs import ORIGINALS


def is_editable(clip: Clip) -> bool:
    """Whether saving could lose nothing: there is no label file, or it is plain JSON keyframes of this video alone."""
    if not clip.label_files:
        return True
    if clip.gathered or (file := clip.label_file).suffix.lower() != ".json":
        return False
    records, fields = Document(str(file), file.read_bytes()).json, set(FIELDS)
    return isinstance(records, list) and all(
        isinstance(record, dict)
        and record.keys() <= fields
        and record.get("keyframe", True) is True
        and str(record.get("video_id", clip.video_id)) == clip.video_id
        for record in records
    )


def own_records(boxes: Boxes) -> list[dict[str, Any]]:
    """Without `video_id`, so that the file can be renamed with its video."""
    return [{name: value for name, value in record.items() if name != "video_id"} for record in boxes.to_records()]


def own_file(clip: Clip) -> Path:
    """Where the clip's keyframes go if it has no file of them yet."""
    return clip.path.parent / f"{clip.video_id}.json"


def _places_for_copies(file: Path) -> Iterator[Path]:
    yield file.parent / ORIGINALS / file.name
    for number in count(2):
        yield file.parent / ORIGINALS / f"{file.stem}-{number}{file.suffix}"


def kept_copy(file: Path) -> Path | None:
    """The copy in `originals/` of `file` as it is now, if there is one."""
    data = file.read_bytes()
    return next((copy for copy in takewhile(Path.is_file, _places_for_copies(file)) if copy.read_bytes() == data), None)


def set_aside(file: Path) -> Path:
    """A copy of `file` in `originals/`: the one that is there, or a new one under a name that nothing has yet."""
    if (copy := kept_copy(file)) is None:
        copy = next(path for path in _places_for_copies(file) if not path.exists())
        write_atomically(copy, file.read_bytes())
    return copy


def write_keyframes(path: Path, keyframes: Boxes) -> None:
    """As JSON, one record a line."""
    columns = {name: values for name, values in keyframes.to_columns().items() if name != "video_id"}
    if "score" in columns:
        # In such a file a bare score would be read as the mark of a model.
        origins = zip(columns.get("origin", [None] * len(keyframes)), columns["score"])
        columns["origin"] = [origin or (None if score is None else PERSON) for origin, score in origins]
    # Structs that leave out their empty fields encode in half the time that dicts take to make.
    record = msgspec.defstruct("Record", [(name, object, None) for name in columns], omit_defaults=True, gc=False)
    lines = b",\n".join(map(msgspec.json.encode, map(record, *columns.values())))
    write_atomically(path, b"[\n" + lines + b"\n]\n")


def replace_label_file(clip: Clip, keyframes: Boxes) -> Path:
    """Make `keyframes` the clip's labels, as `NAME.json`, which is returned. Its label file moves to `originals/`."""
    own = own_file(clip)
    # A file that holds other clips' labels too stays, since a clip's own file comes before it.
    former = clip.label_file if clip.label_files and not clip.gathered else None
    if former:
        set_aside(former)
    write_keyframes(own, keyframes)
    if former and not former.samefile(own):
        former.unlink()
    return own
