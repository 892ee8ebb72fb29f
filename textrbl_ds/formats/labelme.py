"""labelme and X-AnyLabeling: one JSON file an image. The transcript is a shape's description, or else its label."""

from collections.abc import Sequence

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import place_of, stem_of

_OUTLINES = ("polygon", "rectangle", "rotation", "oriented_rectangle", "quadrilateral", "mask")


def claims(document: Document) -> bool:
    """By its list of shapes."""
    return "shapes" in document.head


def read(documents: Sequence[Document]) -> Labels:
    """Each file is an image."""
    found = Gathered(documents)
    for document in found.documents():
        whole = document.value
        name = stem_of(whole["imagePath"]) if whole.get("imagePath") else document.stem
        found.picture(place_of(name), whole.get("imageWidth"), whole.get("imageHeight"))
        kinds = [str(shape.get("shape_type") or "polygon").strip().lower() for shape in whole["shapes"]]
        drawn = [shape for shape, kind in zip(whole["shapes"], kinds) if kind in _OUTLINES]
        found.passed_over += [kind for kind in kinds if kind not in _OUTLINES]
        # A group of several shapes, such as a paragraph, is not an instance.
        are_instances = len({shape.get("group_id") for shape in drawn} - {None}) == len(drawn)
        for shape in drawn:
            label = shape.get("label")
            text = shape.get("description") or shape.get("text") or (None if str(label).lower() == "text" else label)
            key = shape["group_id"] if are_instances else None
            found.add(shape["points"], text, shape.get("difficult"), shape.get("score"), key)
    return found.labels()
