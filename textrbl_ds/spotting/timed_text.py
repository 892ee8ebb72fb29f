"""What was read and when, as a list and as SubRip subtitles."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from textrbl_ds._util.arrays import groups
from textrbl_ds.boxes import Boxes
from textrbl_ds.video.base import Video

MAX_GAP = 0.5  # seconds for which text may be hidden within one showing


@dataclass(frozen=True)
class Showing:
    """A stretch of time in which one instance is in view."""

    video_id: str
    config: str
    instance_id: int
    text: str | None  # None where it could not be read
    score: float
    start: int
    end: int  # the last frame
    start_seconds: float  # from the video's first frame
    end_seconds: float  # when the last frame is over


def showings_of(boxes: Boxes, video: Video, config: str) -> list[Showing]:
    """Those of one video's records, by their beginnings. `boxes` are sorted by frame."""
    times = np.append(video.timestamps, video.timestamps[-1] + 1 / video.fps) - video.timestamps[0]
    showings = []
    for key, rows in groups(boxes.instance_id):
        frames, text, score = boxes.frame[rows], boxes.text[rows[0]], float(boxes.score[rows[0]])
        for run in np.split(frames, np.flatnonzero(times[frames[1:]] - times[frames[:-1] + 1] > MAX_GAP) + 1):
            start, end = int(run[0]), int(run[-1])
            seconds = times[[start, end + 1]].round(3).tolist()
            showings.append(Showing(boxes.videos[0], config, key, text, score, start, end, *seconds))
    return sorted(showings, key=lambda showing: (showing.start, showing.instance_id))


def clock(seconds: float) -> str:
    """A time as SubRip spells it.

    >>> clock(3725.5)
    '01:02:05,500'
    """
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{thousandths:03}"


def subrip(showings: Iterable[Showing]) -> str:
    """A cue for each showing that has a transcript. That is kept to one line, since an empty one ends a cue."""
    cues = [(showing, " ".join(showing.text.split())) for showing in showings if showing.text]
    return "".join(
        f"{number}\n{clock(showing.start_seconds)} --> {clock(showing.end_seconds)}\n{text}\n\n"
        for number, (showing, text) in enumerate(cues, 1)
    )
