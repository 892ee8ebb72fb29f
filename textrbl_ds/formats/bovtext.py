"""BOVText JSON: an object of frames from 1, each a list of `points`, `ID` and `transcription`."""

import re
from collections.abc import Sequence

from textrbl_ds.formats.icdar_video import frame_from_one, video_name
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[0-9]+"\s*:\s*\[')
_MARKS = (*shapes.DONT_CARE, "#1")  # the last is text in neither Chinese nor English


def claims(document: Document) -> bool:
    """RoadText's keys are numbers too, but hold objects."""
    return (
        bool(_OPENING.match(document.data))
        and bool(document.head)
        and all(str(key).isdecimal() for key in document.head)
    )


def read(documents: Sequence[Document]) -> Labels:
    """Each file is a video."""
    found = Gathered(documents)
    for document in found.documents():
        found.video(video := video_name(document))
        for frame, items in document.value.items():
            found.at(video, frame_from_one(frame, document))
            for item in items:
                found.add(item["points"], item.get("transcription"), instance_id=item.get("ID"))
    return found.labels(_MARKS, whole_tracks=True)
