"""MOTChallenge text: `frame, id, left, top, width, height, confidence, ...`, with frames from 1."""

import re
from pathlib import Path
from statistics import mode

import numpy as np

from textrbl_ds._util.arrays import Floats, distinct
from textrbl_ds._util.files import safe_stem
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one_or_many

_LINES_LOOKED_AT = 20
_MAX_ID = 100_000  # TrackEval makes arrays as long as the largest ID


def _cells(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line.replace(",", ".") if ";" in line or "\t" in line else line)


def _is_mot(line: str) -> bool:
    """Eight numbers or more could be an ICDAR quad too, but that has a coordinate where this has a flag or -1."""
    try:
        row = [float(cell) for cell in _cells(line)]
    except ValueError:
        return False
    return len(row) in (6, 7) or (8 <= len(row) <= 10 and (row[7] == -1 or (row[0] >= 1 and abs(row[6]) <= 1)))


def claims(document: Document) -> bool:
    """By most of its first lines, so that a damaged line is named and not read as something else."""
    named_as_icdar = re.match(r"(gt|res)_", document.stem) and b"-1" not in document.data
    if document.suffix not in (".txt", ".csv") or named_as_icdar:
        return False
    votes = [_is_mot(line) for _, line in document.lines[:_LINES_LOOKED_AT]]
    return 2 * sum(votes) > len(votes)


def _video_name(document: Document) -> str:
    """`SEQUENCE/gt/gt.txt` is named by its folder."""
    names = [document.stem, *reversed(Path(document.name).absolute().parent.parts)]
    return name_of(next(name for name in names if name not in ("gt", "det")))


def _numbers(document: Document) -> Floats:
    rows = [_cells(line) for _, line in document.lines]
    try:
        return np.array(rows, dtype=np.float64)
    except ValueError:
        usual = mode(map(len, rows))
        for (number, _), row in zip(document.lines, rows):
            if len(row) != usual or not all(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", c) for c in row):
                raise document.error(f"expected {usual} numbers, as on most lines.", f"line {number}") from None
        raise


def read(document: Document) -> Labels:
    """A seventh column of only 0 and 1 is truth's flag, where 0 means ignore.

    Otherwise it is a score, or -1 for none.
    """
    table = _numbers(document)
    if (table[:, 0] < 1).any():
        line = document.lines[int((table[:, 0] < 1).argmax())][0]
        raise document.error("MOT frames count from 1. Add 1 to each frame.", f"line {line}")
    columns = {"frame": table[:, 0] - 1, "instance_id": table[:, 1], "bbox": table[:, 2:6]}
    if table.shape[1] > 6 and not (table[:, 6] == -1).all():
        flags = ((table[:, 6] == 0) | (table[:, 6] == 1)).all()
        columns |= {"ignore": table[:, 6] == 0} if flags else {"score": table[:, 6]}
    return Labels(Boxes.from_columns(columns, document.name, _video_name(document)), whole_tracks=True)


def _lines(boxes: Boxes) -> bytes:
    ids = boxes.instance_id
    if ((ids > _MAX_ID) | (ids < NO_ID)).any():
        ids = np.where(ids == NO_ID, NO_ID, np.searchsorted(distinct(ids), ids) + 1)
    scored = not np.isnan(boxes.score).any()
    seventh = boxes.score if scored else ~boxes.ignore * 1
    # Results end in three unused coordinates; truth in a class (1, the one that TrackEval scores) and a visibility.
    ending = "-1,-1,-1" if scored else "1,1"
    rows = zip((boxes.frame + 1).tolist(), ids.tolist(), boxes.bbox.tolist(), seventh.tolist(), boxes.ignore)
    lines = (
        f"{n},{key},{x!r},{y!r},{w!r},{h!r},{value!r},{ending}\n"
        for n, key, (x, y, w, h), value, ignore in rows
        if not (scored and ignore)
    )
    return "".join(lines).encode()


def write(labels: Labels, path: Path) -> None:
    write_one_or_many({f"{safe_stem(video)}.txt": _lines(boxes) for video, boxes in labels.visible_by_video()}, path)
