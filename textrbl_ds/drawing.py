"""Boxes drawn on frames, and pictures of several frames together."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from textrbl_ds import geometry
from textrbl_ds._util import fonts
from textrbl_ds._util.arrays import Flags, Floats, Pixels
from textrbl_ds._util.files import replacing
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.outputs import MARK
from textrbl_ds.tracking import DOUBT

Colour = tuple[int, int, int]
GREEN, AMBER, RED, BLUE, GREY = (40, 220, 100), (255, 180, 30), (255, 70, 70), (70, 170, 255), (170, 170, 170)
WHITE, _PAPER = (255, 255, 255), (24, 26, 32)
VERDICT_KEY = (("found", GREEN), ("missed", RED), ("ignored", GREY), ("predicted", BLUE), ("false alarm", AMBER))
_CAPTION, _LETTERS = 26, 13  # heights in pixels
_MAX_TRANSCRIPT = 48  # characters
_FAR = 20_000  # pixels: a line to a corner beyond would take long to draw


def _write(pen: ImageDraw.ImageDraw, x: float, baseline: float, text: str, colour: Colour) -> None:
    for piece, font in fonts.runs(text, _LETTERS):
        pen.text((x, baseline), piece, colour, font, anchor="ls", stroke_width=2, stroke_fill=_PAPER)
        x += font.getlength(piece)


def _width(text: str) -> float:
    return sum(font.getlength(piece) for piece, font in fonts.runs(text, _LETTERS))


def _tag(boxes: Boxes, row: int, with_id: bool, with_text: bool) -> str:
    key, text = int(boxes.instance_id[row]), (boxes.text[row] or "") * with_text
    name = boxes.id_names.get(key, str(key))[:12] * (with_id and key != NO_ID)
    text = text if len(text) <= _MAX_TRANSCRIPT else f"{text[: _MAX_TRANSCRIPT - 3]}..."
    return ": ".join(filter(None, (name, text.strip())))


def _place_for(width: float, bbox: Floats, taken: Floats, size: geometry.Size) -> Floats:
    """The box for a tag: on the side of `bbox` where it hides least of what is `taken`, and inside the picture."""
    (x, y, w, h), height, gap = bbox, _LETTERS + 2, 3
    middle = y + (h - height) / 2
    corners = [(x, y - height - gap), (x + w + gap, middle), (x - width - gap, middle), (x, y + h + gap)]
    inside = np.maximum(np.minimum(corners, np.subtract(size, (width, height))), 0)
    places = np.hstack([inside, np.tile([width, height], (len(corners), 1))])
    place: Floats = places[geometry.intersection(places[:, None], taken[None]).sum(1).argmin()]
    return place


def _write_tags(picture: Image.Image, layers: Sequence[tuple[Boxes, Sequence[Colour]]], transcripts: bool) -> None:
    """The first layer's IDs and every transcript, but none twice at one place. Boxes are in the picture's pixels."""
    pen, taken = ImageDraw.Draw(picture), np.concatenate([np.empty((0, 4)), *(b.bbox[~b.outside] for b, _ in layers)])
    for number, (boxes, colours) in enumerate(layers):
        for row in np.flatnonzero(~boxes.outside & ~geometry.lies_outside(boxes.bbox, picture.size)).tolist():
            first = layers[0][0]
            repeats = number and (geometry.iou(first.bbox, boxes.bbox[row])[first.text == boxes.text[row]] > 0).any()
            if tag := _tag(boxes, row, number == 0, transcripts and not repeats):
                x, y, _, _ = place = _place_for(_width(tag), boxes.bbox[row], taken, picture.size)
                _write(pen, x, y + _LETTERS - 1, tag, colours[row])
                taken = np.vstack([taken, place])


def label_colours(boxes: Boxes) -> list[Colour]:
    """Red for lost, grey for ignored, amber for doubtful, green for the rest."""
    states = zip(boxes.lost, boxes.ignore, (boxes.confidence < DOUBT) & ~boxes.keyframe)
    return [RED if lost else GREY if ignore else AMBER if doubtful else GREEN for lost, ignore, doubtful in states]


def verdict_colours(truth: Boxes, missed: Flags, false: Flags) -> tuple[list[Colour], list[Colour]]:
    """For truths and for predictions, as `VERDICT_KEY` names them."""
    of_truths = [RED if miss else GREY if ignore else GREEN for miss, ignore in zip(missed, truth.ignore)]
    return of_truths, [AMBER if alarm else BLUE for alarm in false]


def panel(
    rgb: Pixels,
    width: int,
    layers: Sequence[tuple[Boxes, Sequence[Colour]]] = (),
    caption: str = "",
    transcripts: bool = False,
) -> Image.Image:
    """A frame at `width` under a caption, with each layer's quads or boxes and the first layer's IDs.

    Enlarged pixels stay square. With `transcripts`, each box's text stands beside it.
    """
    zoom = width / rgb.shape[1]
    size = width, max(1, round(rgb.shape[0] * zoom))
    method = Image.Resampling.NEAREST if zoom > 1 else Image.Resampling.BILINEAR
    picture = Image.fromarray(rgb).resize(size, method, reducing_gap=1.0)
    pen = ImageDraw.Draw(picture)
    for number, (boxes, colours) in enumerate(layers):
        # Later layers are thinner, so that a box under another still shows.
        outlines, line = np.clip(boxes.outlines * zoom, -_FAR, _FAR), 2 if len(layers) == 1 else 1 if number else 3
        for row in np.flatnonzero(~boxes.outside).tolist():
            pen.line([*outlines[row], *outlines[row, :4]], colours[row], line, joint="curve")
    _write_tags(picture, [(boxes.scaled(zoom, zoom), colours) for boxes, colours in layers], transcripts)
    return with_caption(picture, [(caption, WHITE)]) if caption else picture


def with_caption(picture: Image.Image, words: Sequence[tuple[str, Colour]]) -> Image.Image:
    """`picture` under a strip of coloured words."""
    framed = Image.new("RGB", (picture.width, picture.height + _CAPTION), _PAPER)
    framed.paste(picture, (0, _CAPTION))
    x = 6.0
    for text, colour in words:
        _write(ImageDraw.Draw(framed), x, 18, text, colour)
        x += _width(text) + _LETTERS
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
    """The bytes of a JPEG file."""
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=quality)
    return out.getvalue()


def save(picture: Image.Image, path: Path) -> None:
    """As PNG or JPEG, with the mark that lets a command write it again."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("comment", MARK)
    with replacing(path) as partial:
        picture.save(partial, quality=90, comment=MARK, pnginfo=notes)
