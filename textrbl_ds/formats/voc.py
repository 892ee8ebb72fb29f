"""Pascal VOC XML, one file an image, as labelImg, roLabelImg, CVAT and Roboflow write it.

An object's name is its class, so the transcript is an attribute. A difficult object is `ignore`.
"""

from collections.abc import Sequence
from math import degrees
from xml.etree.ElementTree import Element

from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.document import Document
from textrbl_ds.formats.parsing.gathering import Gathered
from textrbl_ds.formats.parsing.names import place_of, stem_of

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def claims(document: Document) -> bool:
    """LabelMe's XML has the same root, and no `size`."""
    return document.root == "annotation" and document.xml.find("imagesize") is None


def _add(found: Gathered, item: Element) -> None:
    text, turn = item.findtext("text") or item.findtext("transcription"), None
    if (listed := item.find("attributes")) is not None:
        attributes = {entry.findtext("name", ""): entry.findtext("value") for entry in listed}
        text, turn = shapes.text_in(attributes) or text, attributes.get("rotation")
    difficult = item.findtext("difficult", "").strip() in ("1", "true", "True")
    if (polygon := item.find("polygon")) is not None and len(polygon):
        found.add([number.text for number in polygon.iter() if number.tag[0] in "xy"], text, difficult)
    elif (box := item.find("bndbox")) is not None:
        found.add(list(map(box.findtext, _SIDES)), text, difficult)
        if turn:
            found.mark("turn", float(turn))
    elif (box := item.find("robndbox")) is not None:
        x, y, width, height, angle = (float(box.findtext(name, "")) for name in ("cx", "cy", "w", "h", "angle"))
        found.add([x - width / 2, y - height / 2, x + width / 2, y + height / 2], text, difficult)
        found.mark("turn", degrees(angle))
    else:
        found.passed_over.append("object without a box")


def read(documents: Sequence[Document]) -> Labels:
    """In a folder an image goes by its label file's name, as in VOC itself, since `filename` outlives a renaming."""
    found = Gathered(documents)
    for document in found.documents():
        root = document.xml
        stated, size = root.findtext("filename") if len(documents) == 1 else None, root.find("size")
        sides = () if size is None else (size.findtext("width"), size.findtext("height"))
        found.picture(place_of(stem_of(stated) if stated else document.stem), *sides)
        for item in root.findall("object"):
            _add(found, item)
    return found.labels()
