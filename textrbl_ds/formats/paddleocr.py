"""PaddleOCR detection labels, and PPOCRLabel's `Label.txt`: an image's path, a tab, and a JSON list of its boxes."""

import re
from pathlib import Path

import msgspec

from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.formats.labels import Labels, place_of
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document

_LINE = re.compile(r"([^\t]+?)\s+(\[\s*(?:\{.*)?\])\s*")


def claims(document: Document) -> bool:
    return document.suffix == ".txt" and bool(document.lines) and _LINE.fullmatch(document.lines[0][1]) is not None


def read(document: Document) -> Labels:
    records = []
    frames: dict[str, list[int]] = {}
    for number, line in document.lines:
        if not (match := _LINE.fullmatch(line)):
            raise document.error("expected an image's path, a tab and a JSON list.", f"line {number}")
        video, frame = place_of(shapes.stem_of(match[1].strip()))
        if frame in frames.setdefault(video, [])[-1:]:
            raise document.error(
                f"an earlier line is of an image with the same stem, {video!r}. Rename one.", f"line {number}"
            )
        frames[video].append(frame)
        for item in document.parse_json(match[2], number):
            place = {"video_id": video, "frame": frame, "ignore": bool(item.get("difficult"))}
            records.append({**place, **shapes.outline(item["points"]), **shapes.transcript(item.get("transcription"))})
    return Labels(Boxes.from_records(records, document.name), frames=frames)


def write(labels: Labels, path: Path) -> None:
    lines = []
    for video, frame, shown in labels.images():
        items = [
            {"transcription": shapes.DONT_CARE[0] if ignore else text or "", "points": list(zip(quad[::2], quad[1::2]))}
            for quad, text, _, ignore in shown
        ]
        lines.append(labels.image_file(video, frame).encode() + b"\t" + msgspec.json.encode(items) + b"\n")
    write_atomically(path, b"".join(lines))
