"""ICDAR 2003's `words.xml` and `locations.xml`, and Street View Text's: `tagset/image/taggedRectangles`.

A rectangle is taken as upright, as the competition scored it; its `offset` and `rotation` are not applied.
"""

from collections.abc import Sequence

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import places_of


def claims(document: Document) -> bool:
    """By its root."""
    return document.root == "tagset"


def read(documents: Sequence[Document]) -> Labels:
    """One file holds many images."""
    found, slanted = Gathered(documents), 0
    for document in found.documents():
        images = [(image.findtext("imageName", "").strip(), image) for image in document.xml.findall("image")]
        places = places_of(name for name, _ in images)
        for name, image in images:
            size = next((part.attrib for part in image if part.tag.lower() == "resolution"), {})
            found.picture(places[name], size.get("x"), size.get("y"))
            for rectangle in image.iter("taggedRectangle"):
                stated = rectangle.attrib
                x, y = float(stated["x"]), float(stated["y"])
                found.add((x, y, x + float(stated["width"]), y + float(stated["height"])), rectangle.findtext("tag"))
                slanted += bool(float(stated.get("rotation", 0)) or float(stated.get("offset", 0)))
    if slanted:
        found.notes.append(f"{found.source}: {slanted:,} rectangle(s) have a rotation or offset, which is not applied.")
    return found.labels()
