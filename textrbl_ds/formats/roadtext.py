"""RoadText-3K's one JSON file: by video and then by frame from 1, Scalabel's `labels` with an `ocr` transcript."""

import re
from collections.abc import Sequence

from textrbl_ds.formats.icdar_video import frame_from_one
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import stem_of
from textrbl_ds.formats.scalabel import add_labels

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"[^"]+"\s*:\s*\{\s*"[0-9]+"\s*:\s*\{.{0,2000}?"labels"', re.DOTALL)


def claims(document: Document) -> bool:
    """By its first video's first frame."""
    return bool(_OPENING.match(document.data))


def read(documents: Sequence[Document]) -> Labels:
    """One file holds many videos."""
    found = Gathered(documents)
    for document in found.documents():
        for name, frames in document.json.items():
            video = stem_of(name)
            for number, frame in frames.items():
                found.picture((video, frame_from_one(number, document)))
                add_labels(found, frame["labels"], tracked=True)
    return found.labels(whole_tracks=True)
