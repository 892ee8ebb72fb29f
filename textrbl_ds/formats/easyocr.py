"""What EasyOCR's `readtext` gives for one image, in any `output_format`: saved as JSON, or as its command prints it."""

from collections.abc import Sequence
from typing import Any

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import place_of, stem_of


def _is_reading(item: Any) -> bool:
    """Whether it is `[points, text, score]`; a paragraph has no score."""
    is_short = isinstance(item, list | tuple) and len(item) in (2, 3)
    return is_short and isinstance(item[0], list | tuple) and isinstance(item[1], str)


def _readings(document: Document) -> list[Any]:
    items = document.items
    if items and isinstance(items[0], str) and items[0].startswith('{"boxes"'):
        return list(map(document.parse_json, items))
    return [items] if _is_reading(items) else items


def claims(document: Document) -> bool:
    """By its first reading."""
    if document.head:
        return "boxes" in document.head and "text" in document.head
    return any(_is_reading(item) or (isinstance(item, dict) and "boxes" in item) for item in _readings(document)[:1])


def read(documents: Sequence[Document]) -> Labels:
    """It names no image, so its file does."""
    found = Gathered(documents)
    for document in found.documents():
        found.picture(place_of(stem_of(document.stem)))
        for item in _readings(document):
            if isinstance(item, dict):
                found.add(item["boxes"], item["text"], score=item.get("confident"))
            else:
                found.add(item[0], item[1], score=item[2] if len(item) > 2 else None)
    return found.labels(marks=())
