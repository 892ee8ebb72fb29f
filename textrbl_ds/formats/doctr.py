"""What docTR's `export()` gives, saved as JSON: pages of blocks, lines and words, in fractions of the page."""

from collections.abc import Sequence
from typing import Any

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import place_of, stem_of


def _pages(document: Document) -> Any:
    return document.items[0]["pages"] if "pages" in document.head else document.items


def claims(document: Document) -> bool:
    """A document, a page, or a list of pages."""
    if "pages" not in document.head and "page_idx" not in document.head:
        return False
    first = pages[0] if isinstance(pages := _pages(document), list) and pages else None
    return isinstance(first, dict) and "dimensions" in first and ("blocks" in first or "predictions" in first)


def _words(found: Gathered, page: dict[str, Any]) -> list[dict[str, Any]]:
    blocks = page.get("blocks", ())
    found.passed_over += ["artefact" for block in blocks for _ in block.get("artefacts", ())]
    words = [word for block in blocks for line in block["lines"] for word in line["words"]]
    words += [word for of_class in page.get("predictions", {}).values() for word in of_class]
    return words + [cell for table in page.get("tables", ()) for cell in table["cells"] if cell["value"]]


def read(documents: Sequence[Document]) -> Labels:
    """It names no image, so its file does, and its pages are frames. A box is a word, scored by its `confidence`."""
    found = Gathered(documents)
    for document in found.documents():
        video, first = place_of(stem_of(document.stem))
        for frame, page in enumerate(_pages(document), first):
            height, width = map(float, page["dimensions"])
            found.picture((video, frame), width, height)
            for word in _words(found, page):
                points = [(float(x) * width, float(y) * height) for x, y in word["geometry"]]
                found.add(points, word["value"], score=word.get("confidence"))
    return found.labels(marks=())
