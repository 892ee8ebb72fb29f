"""Boxes drawn on frames, and pictures of several frames together."""

import io
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from textrbl_ds._util.arrays import Pixels
from textrbl_ds._util.files import replacing
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.outputs import MARK
from textrbl_ds.tracking import DOUBT

Colour = tuple[int, int, int]
GREEN, AMBER, RED, BLUE, GREY = (40, 220, 100), (255, 180, 30), (255, 70, 70), (70, 170, 255), (170, 170, 170)
_PAPER, _CAPTION = (24, 26, 32), 26


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def label_colours(boxes: Boxes) -> list[Colour]:
    """Red for lost, grey for ignored, amber for doubtful, green for the rest."""
    states = zip(boxes.lost, boxes.ignore, (boxes.confidence < DOUBT) & ~boxes.keyframe)
    return [RED if lost else GREY if ignore else AMBER if doubtful else GREEN for lost, ignore, doubtful in states]


def panel(
    rgb: Pixels, width: int, layers: Sequence[tuple[Boxes, Sequence[Colour]]] = (), caption: str = ""
) -> Image.Image:
    """A frame at `width` under a caption, with each layer's boxes and the first layer's IDs.

    Enlarged pixels stay square.
    """
    zoom = width / rgb.shape[1]
    size = width, max(1, round(rgb.shape[0] * zoom))
    method = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BILINEAR
    picture = Image.fromarray(rgb).resize(size, method, reducing_gap=1.0)
    pen = ImageDraw.Draw(picture)
    for number, (boxes, colours) in enumerate(layers):
        for row in np.flatnonzero(~boxes.outside).tolist():
            x, y, w, h = (boxes.bbox[row] * zoom).tolist()
            pen.rectangle((x - 1, y - 1, x + w + 1, y + h + 1), outline=colours[row], width=2)
            if number == 0 and (key := int(boxes.instance_id[row])) != NO_ID:
                name = boxes.id_names.get(key, str(key))[:12]
                left = max(0, x - 5 - pen.textlength(name, _font(12)))
                pen.text((left, max(0, y - 2)), name, colours[row], _font(12), stroke_width=2, stroke_fill=_PAPER)
    if not caption:
        return picture
    framed = Image.new("RGB", (width, size[1] + _CAPTION), _PAPER)
    framed.paste(picture, (0, _CAPTION))
    ImageDraw.Draw(framed).text((6, 4), caption, "white", _font(15))
    return framed


def sheet(panels: Sequence[Image.Image], columns: int) -> Image.Image:
    """Panels in rows, with even sides so that it can be a video frame."""
    gap, columns = 4, min(columns, len(panels))
    width, height = max(panel.width for panel in panels) + gap, max(panel.height for panel in panels) + gap
    size = width * columns - gap, height * -(-len(panels) // columns) - gap
    whole = Image.new("RGB", (size[0] + size[0] % 2, size[1] + size[1] % 2), _PAPER)
    for number, picture in enumerate(panels):
        whole.paste(picture, (number % columns * width, number // columns * height))
    return whole


def jpeg(picture: Image.Image, quality: int = 85) -> bytes:
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=quality)
    return out.getvalue()


def save(picture: Image.Image, path: Path) -> None:
    """As PNG or JPEG, with the mark that lets a command write it again."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("comment", MARK)
    with replacing(path) as partial:
        picture.save(partial, quality=90, comment=MARK, pnginfo=notes)
