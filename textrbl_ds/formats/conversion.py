"""`convert`: a label file in another format, never over someone's work."""

import tempfile
from pathlib import Path

from textrbl_ds import outputs
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.ledger import Ledger
from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError
from textrbl_ds.formats import LABEL_SUFFIXES, format_of, in_pixels, read_labels, write_labels
from textrbl_ds.formats.labels import log_notes
from textrbl_ds.geometry import Size


def _labels_footage_beside_it(path: Path) -> bool:
    """Whether it is one label file for several videos or photographs that have none of their own."""
    files = (file for file in path.parent.iterdir() if file.suffix.lower() in LABEL_SUFFIXES)
    unlabelled = outputs.footage_names(path.parent) - set(map(outputs.labelled_name, files))
    return bool(unlabelled) and not unlabelled.isdisjoint(read_labels(path).boxes.videos)


def _move_into(folder: Path, written: Path) -> None:
    # The record lies beside the folder, since other tools take every file in it for labels.
    ledger = Ledger(folder, "convert", folder.with_name(f".textrbl-convert-{folder.name}.json"))
    names = [file.name for file in written.iterdir()]
    present = (name for name in names if (folder / name).is_file())
    changed = set(names) - {name for name in present if (folder / name).read_bytes() == (written / name).read_bytes()}
    with ledger.writing(changed, keep_others=True):
        folder.mkdir(exist_ok=True)
        for name in changed:
            (written / name).replace(folder / name)


def convert(
    source: PathLike,
    out: PathLike,
    format: str = "records",
    *,
    source_format: str | None = None,
    size: Size | None = None,
) -> Boxes:
    """Write a label file of any format in another. What is passed over is logged.

    Args:
        source: A label file, or a folder or zip of them.
        out: A file, or for formats of many files a folder or zip. Only an earlier result is replaced.
        format: One of `FORMATS` that can be written.
        source_format: One of `FORMATS`; by default the content tells.
        size: The width and height of frames whose size `source` does not give.

    Returns:
        The records that were written.
    """
    path = Path(out).resolve()
    if Path(source).resolve() == path:
        raise InputError(f"{out}: this is the input. Give the output another name.")
    labels = in_pixels(read_labels(source, source_format), size)
    log_notes(labels.notes)

    def is_earlier_result(file: Path) -> bool:
        if file.suffix.lower() == ".zip":
            return outputs.is_marked(file)
        same_kind = (
            format_of(file) == format and (read_labels(file).boxes.score >= 0).any() == (labels.boxes.score >= 0).any()
        )
        return bool(same_kind) and not _labels_footage_beside_it(file)

    if not path.is_dir():
        outputs.check_output(out, f"an earlier conversion to {format}", is_earlier_result, [source])
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path if path.is_dir() else path.parent) as scratch:
        written = Path(scratch) / path.name
        try:
            write_labels(labels, written, format)
        except InputError as error:
            raise InputError(str(error).replace(str(written), str(out))) from None
        if written.is_dir():
            _move_into(path, written)
        elif written.exists():
            written.replace(path)
    return labels.boxes
