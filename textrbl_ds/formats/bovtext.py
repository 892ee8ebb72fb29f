"""BOVText JSON: an object of frames from 1, each a list of `points`, `ID` and `transcription`."""

from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.icdar_video import frame_from_one, video_name
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document


def claims(document: Document) -> bool:
    return bool(document.keys) and all(key.isdecimal() for key in document.keys)


def read(document: Document) -> Labels:
    records = [
        {
            "frame": frame_from_one(frame, document),
            "instance_id": item.get("ID"),
            **shapes.outline(item["points"]),
            **shapes.transcript(item.get("transcription")),
        }
        for frame, items in document.json.items()
        for item in items
    ]
    return Labels(Boxes.from_records(records, document.name, video_name(document)), whole_tracks=True)
