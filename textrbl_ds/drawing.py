"""Boxes drawn on frames, and pictures of several frames together."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from textrbl_ds import geometry
from textrbl_ds._util import fonts
from textrbl_ds._util.arrays import Flags, Pixels
from textrbl_ds._util.files import replacing
from textrbl_ds.boxes import NO_ID, Boxes
from textrbl_ds.outputs import MARK
from textrbl_ds.tracking import DOUBT

Colour = tuple[int, int, int]
GREEN, AMBER, RED, BLUE, GREY = (40, 220, 100), (255, 180, 30), (255, 70, 70), (70, 170, 255), (170, 170, 170)
WHITE, _PAPER = (255, 255, 255), (24, 26, 32)
VERDICT_KEY = (("found", GREEN), ("missed", RED), ("ignored", GREY), ("predicted", BLUE), ("false alarm", AMBER))
_CAPTION, _LETTERS = 26, 14  # heights in pixels
_MAX_TRANSCRIPT = 48  # characters
_FAR = 20_000  # pixels: a line to a corner beyond would take long to draw


def _write(pen: ImageDraw.ImageDraw, x: float, baseline: float, text: str, colour: Colour, size: int) -> None:
    for piece, font in fonts.runs(text, size):
        pen.text((x, baseline), piece, colour, font, anchor="ls", stroke_width=2, stroke_fill=_PAPER)
        x += font.getlength(piece)


def _width(text: str) -> float:
    return sum(font.getlength(piece) for piece, font in fonts.runs(text, _LETTERS))


def _write_transcript(picture: Image.Image, bbox: list[float], text: str, colour: Colour, above: bool) -> None:
    """Beside a box, and moved as far as it must be to stay in the picture."""
    x, y, _, height = bbox
    text = text if len(text) <= _MAX_TRANSCRIPT else f"{text[: _MAX_TRANSCRIPT - 3]}..."
    baseline = min(max(y - 5 if above else y + height + _LETTERS + 2, _LETTERS), picture.height - 3)
    _write(ImageDraw.Draw(picture), max(0, min(x, picture.width - _width(text) - 2)), baseline, text, colour, _LETTERS)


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

    Enlarged pixels stay square. With `transcripts`, the first layer's stand above their boxes and the others' below.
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
    for number, (boxes, colours) in enumerate(layers):
        for row in np.flatnonzero(~boxes.outside & ~geometry.lies_outside(boxes.bbox * zoom, size)).tolist():
            bbox = (boxes.bbox[row] * zoom).tolist()
            if number == 0 and (key := int(boxes.instance_id[row])) != NO_ID:
                name = boxes.id_names.get(key, str(key))[:12]
                _write(pen, max(0, bbox[0] - 5 - _width(name)), max(0, bbox[1]) + 10, name, colours[row], _LETTERS)
            if transcripts and boxes.text[row]:
                _write_transcript(picture, bbox, boxes.text[row], colours[row], above=number == 0)
    return with_caption(picture, [(caption, WHITE)]) if caption else picture


def with_caption(picture: Image.Image, words: Sequence[tuple[str, Colour]]) -> Image.Image:
    """`picture` under a strip of coloured words."""
    framed = Image.new("RGB", (picture.width, picture.height + _CAPTION), _PAPER)
    framed.paste(picture, (0, _CAPTION))
    x = 6.0
    for text, colour in words:
        _write(ImageDraw.Draw(framed), x, 18, text, colour, _LETTERS)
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
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=quality)
    return out.getvalue()


def save(picture: Image.Image, path: Path) -> None:
    """As PNG or JPEG, with the mark that lets a command write it again."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("comment", MARK)
    with replacing(path) as partial:
        picture.save(partial, quality=90, comment=MARK, pnginfo=notes)
