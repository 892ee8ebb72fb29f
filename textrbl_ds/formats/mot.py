"""MOTChallenge text: `frame, id, left, top, width, height, confidence, ...`, with frames from 1."""

from pathlib import Path

import numpy as np

from textrbl_ds._util.arrays import Flags, Floats, distinct
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.formats.labels import Labels, log_notes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one_or_many
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.names import file_stem, video_of

LINE = "frame,id,left,top,width,height,... with as many numbers as on most lines"
_MAX_ID = 100_000  # TrackEval makes arrays as long as the largest ID
_NAMED_BY_FOLDER = ("gt", "det")


def fits(lines: Lines) -> Flags:
    """A line with more or fewer numbers than the others has lost its columns."""
    numbers = lines.numbers
    usual = np.ones(len(lines), dtype=bool)
    for _, rows in lines.by_file():
        usual[rows] = numbers.counts[rows] == np.bincount(numbers.counts[rows], minlength=1).argmax()
    keys = numbers.table(2)
    whole: Flags = (keys[:, 0] == np.floor(keys[:, 0])) & (keys[:, 1] == np.floor(keys[:, 1]))
    return usual & whole & (numbers.counts >= 6) & ~numbers.has_rest


def _video_name(document: Document) -> str:
    """`SEQUENCE/gt/gt.txt` is named by its folder."""
    names = [document.stem, *reversed(Path(document.name).absolute().parent.parts)]
    return video_of(next(name for name in names if name not in _NAMED_BY_FOLDER).removesuffix(".zip"))


def _is_flag(lines: Lines, rows: slice, seventh: Floats) -> bool:
    """Whether one file's seventh column is truth's flag, where 0 means ignore, and not a score."""
    numbers = lines.numbers
    if not ((seventh == 0) | (seventh == 1)).all():
        return False
    if numbers.counts[rows.start] == 9 and numbers.table(8, rows)[0, 7] >= 1:  # only truth has a class
        return True
    written_as_score = "." in numbers.cell(rows.start, 6) and "." not in numbers.cell(rows.start, 0)
    return bool(seventh.any()) and not written_as_score


def read_lines(lines: Lines, first_frame: int = 1) -> Labels:
    """Each file is a video. A seventh column of only -1, or of only 0, says nothing."""
    table = lines.numbers.table(7)
    if first_frame and (table[:, 0] == 0).any():
        problem = "this MOT file has a frame 0, but MOT frames count from 1. If they count from 0, pass --from mot-0"
        raise lines.error(int((table[:, 0] == 0).argmax()), f"{problem}, and so for every file that counts that way.")
    score, ignore = np.full(len(lines), np.nan), np.zeros(len(lines), dtype=bool)
    for _, rows in lines.by_file():
        if len(seventh := table[rows, 6]) and _is_flag(lines, rows, seventh):
            ignore[rows] = seventh == 0
        elif seventh.any() and not (seventh == -1).all():
            score[rows] = seventh
    columns = {"frame": table[:, 0] - first_frame, "instance_id": table[:, 1], "bbox": table[:, 2:6].copy()}
    columns |= ({"ignore": ignore} if ignore.any() else {}) | ({} if np.isnan(score).all() else {"score": score})
    videos = list(map(_video_name, lines.documents))
    lines.refuse_repeats([(video, 0) for video in videos])
    return Labels(lines.boxes(columns, videos), whole_tracks=True)


def _lines(boxes: Boxes) -> bytes:
    ids = boxes.instance_id
    if ((ids > _MAX_ID) | (ids < NO_ID)).any():
        ids = np.where(ids == NO_ID, NO_ID, np.searchsorted(distinct(ids), ids) + 1)
    scored = not np.isnan(boxes.score).any()
    if scored and boxes.ignore.any():
        log_notes([f"{boxes.ignore.sum():,} ignored boxes of {boxes.videos[0]} are left out: a MOT result has none."])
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


def sequence_name(video: str) -> str:
    """The stem of a video's file, and its folder of images."""
    return file_stem(video, rf"^(?=(?:{'|'.join(_NAMED_BY_FOLDER)})$).|\.(?=zip$)")


def write(labels: Labels, path: Path) -> None:
    """One file a video."""
    write_one_or_many(
        {f"{sequence_name(video)}.txt": _lines(boxes) for video, boxes in labels.visible_by_video()}, path
    )
