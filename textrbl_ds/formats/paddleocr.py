"""PaddleOCR's labels and results.

Lines of an image's path, a tab and a JSON list are its detection labels, PPOCRLabel's `Label.txt`, and what version
2's tools save. Version 2's `ocr()` gives lists of `[points, [text, score]]`, and version 3 saves one object an image.
"""

import re
from collections.abc import Sequence
from itertools import repeat
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.folders import write_one
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.lines import Lines, matching
from textrbl_ds.formats.parsing.names import place_of, places_of, stem_of

LINE = "an image's path, a tab and a JSON list"
_PATH = re.compile(r'(?!x: \[)([^\t\[({][^\t]*+|[^\t]*\.\w+)\t\s*+(?=\[)|([^\t"]+?\.\w+) ++(?=\[\s*[\[{\]])')
_MARKS = (*shapes.DONT_CARE, "*")
_UNTYPED = ("TEMPORARY", "待识别")  # what PPOCRLabel puts in a new box
_WRAPPERS = ("res", "prunedResult", "overall_ocr_res")


def fits(lines: Lines) -> Flags:
    """The JSON is checked when it is read."""
    return matching(_PATH, lines.text)


def read_lines(lines: Lines) -> Labels:
    """Of an image that has several lines, the last counts, as in PPOCRLabel."""
    found = Gathered(lines.documents)
    for document, (_, rows) in zip(found.documents(), lines.by_file()):
        listed: dict[str, tuple[str, int]] = {}
        for row, match in enumerate(map(_PATH.match, lines.text[rows]), rows.start):
            assert match
            path, items = (match[1] or match[2]).strip(), match.string[match.end() :].rstrip("\t ")
            if path in listed and listed[path][0] != items:
                found.notes.append(f"{document.name}: {path} has several lines that differ; the last is used.")
            listed[path] = items, lines.line_number(row)
        for place, (items, number) in zip(places_of(listed).values(), listed.values()):
            found.picture(place)
            for item in document.parse_json(items, number):
                if isinstance(item, list):
                    found.add(item)
                else:
                    text = None if (text := item.get("transcription")) in _UNTYPED else text
                    found.add(item["points"], text, item.get("difficult"), item.get("score"))
    return found.labels(_MARKS)


def _is_reading(item: Any) -> bool:
    """Whether it is version 2's `[points, [text, score]]`."""
    pair = item[1] if isinstance(item, list | tuple) and len(item) == 2 else None
    return isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)


def _pages(document: Document) -> list[Any] | None:
    """Version 2's result as a list of pages, however deeply it was saved; None if the file is something else."""
    items = document.items
    if _is_reading(items):
        return [[items]]
    if items and _is_reading(items[0]):
        return [items]
    first = next(filter(None, items), None)
    blank = first is None and isinstance(document.value, list) and bool(items)
    return items if blank or (isinstance(first, list) and _is_reading(first[0])) else None


def _unwrapped(result: dict[str, Any]) -> dict[str, Any]:
    for key in _WRAPPERS:
        if isinstance(result.get(key), dict):
            result = {"input_path": result.get("input_path")} | {k: v for k, v in result[key].items() if v is not None}
    return result


def claims(document: Document) -> bool:
    """The results of either version."""
    if not document.head:
        return _pages(document) is not None
    keys = _unwrapped(document.items[0]) if any(key in document.head for key in _WRAPPERS) else document.head
    return "dt_polys" in keys or "rec_polys" in keys


def _add_result(found: Gathered, result: dict[str, Any], document: Document, page: int) -> None:
    """Version 3's, of the OCR pipeline or of a detector alone."""
    video, frame = place_of(stem_of(result.get("input_path") or document.stem.removesuffix("_res") + ".jpg"))
    found.picture((video, result.get("page_index") or frame or (0 if result.get("input_path") else page)))
    prepared = result.get("doc_preprocessor_res") or {}
    if prepared.get("angle", 0) > 0 or (prepared.get("model_settings") or {}).get("use_doc_unwarping"):
        raise document.error(
            "PaddleOCR unwarped or turned the picture first, so its boxes do not lie on the original."
            " Run it with use_doc_unwarping=False and use_doc_orientation_classify=False."
        )
    if "rec_texts" in result:
        rows = zip(
            result["rec_polys" if "rec_polys" in result else "dt_polys"],
            result["rec_texts"],
            result["rec_scores"],
            strict=True,
        )
    else:
        rows = zip(result["dt_polys"], repeat(None), result.get("dt_scores") or repeat(None))
    for points, text, score in rows:
        found.add(points, text, score=score)


def read(documents: Sequence[Document]) -> Labels:
    """A result that names no image is of the one that its file is named after, and its pages are frames."""
    found = Gathered(documents)
    for document in found.documents():
        if document.head:
            for page, result in enumerate(document.items):
                _add_result(found, _unwrapped(result), document, page)
            continue
        video, first = place_of(stem_of(document.stem))
        for frame, readings in enumerate(_pages(document) or (), first):
            found.picture((video, frame))
            for points, (text, score) in readings or ():
                found.add(points, text, score=score)
    return found.labels(marks=())


def write(labels: Labels, path: Path) -> None:
    """One file of detection labels."""
    lines = []
    for video, frame, shown in labels.images():
        items = [
            {"transcription": shapes.DONT_CARE[0] if ignore else text or "", "points": list(zip(quad[::2], quad[1::2]))}
            | ({"score": score} if score == score else {})
            for quad, text, score, ignore in shown
        ]
        lines.append(labels.image_file(video, frame).encode() + b"\t" + msgspec.json.encode(items) + b"\n")
    write_one("Label.txt", b"".join(lines), path)
