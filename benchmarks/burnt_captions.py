"""Clips of captions that share nothing with the stroke detector's training: other fonts, renderer and footage.

The fonts are Debian's fonts-open-sans and fonts-freefont-ttf. Tune on other fonts and footage, so that these stay a
fair test.
"""

from itertools import cycle, islice
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from textrbl_ds import Boxes, open_video
from textrbl_ds.builder.sample.captions import given_footage
from textrbl_ds.video.frames import read_image

FONTS = [Path("/usr/share/fonts/truetype", family) for family in ("open-sans", "freefont")]
FOOTAGE = [
    "odd/header_overcounts.mp4",
    "unlabelled/sign_defocus.mp4",
    "sequences/coupon.mp4",
    "odd/phone_variable_rate.mp4",
    *["icdar2015/images"] * 4,  # none of those clips is as busy as a street, so these are panned over
]
STYLES = ("outlined", "shadowed", "boxed")
SIZES = ((352, 288), (352, 288), (640, 360), (352, 288), (960, 540))
FPS, FRAMES, SPAN = 25, 110, 55
WORDS = (  # noqa: SIM905
    "harbour election minister flooding museum quietly village airport doctors football concert budget journey "
    "yesterday why did you say that it was over they found nothing 47 injured highway closed until Friday"
).split()


def panned(random, folder, size):
    photos = sorted(folder.iterdir())
    zoom = 1.3 * size[1] / (photo := read_image(photos[random.integers(len(photos))])).shape[0]
    photo = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    for x, y in np.linspace((0, 0), np.array(photo.shape[1::-1]) - size, FRAMES).astype(int):
        yield photo[y : y + size[1], x : x + size[0]]


def caption(random, fonts, style, size, top, lines):
    """A transparent picture with a caption of some `lines` that starts at the height `top`, and each one's ink box."""
    font = ImageFont.truetype(fonts[random.integers(len(fonts))], round(size[1] * random.uniform(0.045, 0.085)))
    case, centre = (str.capitalize, str.title, str.upper)[random.integers(3)], random.uniform(0.44, 0.56) * size[0]
    colour, edge = (
        ("white", "white", "yellow")[random.integers(3)],
        max(1, round(font.size * random.uniform(0.04, 0.11))),
    )
    outline, opacity, boxes = edge * (style == "outlined"), int(random.integers(130, 256)), []
    draw = ImageDraw.Draw(layer := Image.new("RGBA", size))
    for line in range(lines):
        words = list(random.choice(WORDS, random.integers(2, 7)))
        while font.getlength(text := case(" ".join(words))) > 0.84 * size[0]:
            words.pop()
        x, y = int(centre - font.getlength(text) / 2), int(top * size[1] + 1.3 * font.size * line)
        left, upper, right, lower = draw.textbbox((x, y), text, font, stroke_width=outline)
        if style == "boxed":
            draw.rectangle((left - 5, y - 0.1 * font.size, right + 5, y + 1.2 * font.size), (0, 0, 0, opacity))
        if style == "shadowed":
            draw.text((x + edge, y + edge), text, "black", font)
        draw.text((x, y), text, colour, font, stroke_width=outline, stroke_fill="black")
        boxes.append((left, upper, right - left, lower - upper))
    return layer, boxes


def write_clips(folder, data, count, seed):
    """Write `count` H.264 clips, whose styles take turns, and return their truth."""
    random, truths = np.random.default_rng(seed), []
    fonts = [path for family in FONTS for path in sorted(family.glob("*.ttf")) if "Light" not in path.stem]
    folder.mkdir(parents=True)
    for number, (style, size, source) in enumerate(islice(zip(cycle(STYLES), cycle(SIZES), cycle(FOOTAGE)), count)):
        name, source = f"{number:02}_{style}", data / source
        footage = (
            panned(random, source, size) if source.is_dir() else given_footage(random, open_video(source), size, FRAMES)
        )
        with av.open(folder / f"{name}.mp4", "w") as file:
            stream = file.add_stream(
                "libx264", FPS, {"crf": "23", "preset": "superfast"}, width=size[0], height=size[1]
            )
            for index, rgb in enumerate(footage):
                if index % SPAN == 0:
                    headline, first = caption(random, fonts, style, size, random.uniform(0.04, 0.4), 1)
                    subtitle, rest = caption(
                        random, fonts, style, size, random.uniform(0.55, 0.77), random.integers(1, 3)
                    )
                    layer, boxes = Image.alpha_composite(headline, subtitle), first + rest
                    frames = np.repeat(np.arange(index, index + SPAN), len(boxes))
                    truths.append(Boxes.of([name], frames, bbox=np.tile(np.array(boxes, float), (SPAN, 1))))
                (picture := Image.fromarray(rgb)).paste(layer, mask=layer)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
            file.mux(stream.encode())
    return Boxes.concat(truths)
