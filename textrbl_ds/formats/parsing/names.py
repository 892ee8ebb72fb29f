"""A video's name as part of a file name, and back."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat

from textrbl_ds._util.files import IMAGE_SUFFIXES
from textrbl_ds.boxes.fields import name_of

Place = tuple[str, int]  # a video and a frame

# What a file system forbids or hides, and what would read as an escape or a frame number.
_UNSAFE = r'[\x00-\x1f\x7f/\\:*?"<>|]|~(?=x[0-9a-f]{2})|^[.~]|^_(?=_macosx)|\.(?=frame[0-9]{6,8}$)|\.$'
_ESCAPE = re.compile(r"~x([0-7][0-9A-F])")
_FRAME = re.compile(r"(.+)\.frame([0-9]{6,8})", re.DOTALL)
_ENDING = re.compile(r"(?<=.)\.[A-Za-z3][A-Za-z0-9]{1,4}$")
BEFORE_IMAGE_ENDING = rf"\.(?=(?:{'|'.join(suffix[1:] for suffix in IMAGE_SUFFIXES)})$)"


def file_stem(video: str, reserved: str = "") -> str:
    """The name as it is, but for the characters that a file name cannot hold. `video_of` reads it back.

    Args:
        video: Any name.
        reserved: A pattern for single ASCII characters that one format's file names would give a meaning.

    >>> file_stem("my clip"), file_stem("../x"), video_of(file_stem("../x"))
    ('my clip', '~x2E.~x2Fx', '../x')
    """
    unsafe = f"{_UNSAFE}|{reserved}" if reserved else _UNSAFE
    return re.sub(unsafe, lambda match: f"~x{ord(match[0]):02X}", video, flags=re.IGNORECASE | re.ASCII)


def video_of(stem: str) -> str:
    """The video that a file's stem names."""
    return name_of(_ESCAPE.sub(lambda match: chr(int(match[1], 16)), stem) if "~x" in stem else stem)


def place_of(image_stem: str) -> Place:
    """An image's video and frame: a photograph is frame 0 of its own.

    >>> place_of("shop.frame000012"), place_of("door")
    (('shop', 12), ('door', 0))
    """
    if ".frame" in image_stem and (match := _FRAME.fullmatch(image_stem)):
        return video_of(match[1]), int(match[2])
    return video_of(image_stem), 0


def stem_of(path: object) -> str:
    """Of a path as any system writes it, with or without its ending."""
    name = name_of(path).rpartition("/")[2].rpartition("\\")[2]
    return name[:-4] if name.endswith((".jpg", ".png")) else _ENDING.sub("", name) if "." in name else name


def in_folder(folder: str, stem: str) -> str:
    """The name of an image whose stem is also that of one in another folder."""
    return f"{folder}_{stem}"


def places_in_order(paths: Sequence[str]) -> list[Place]:
    """The place of each image that one file lists. Those that share a stem are told apart by their folders."""
    stems = list(map(stem_of, paths))
    if len(set(stems)) < len(stems):
        uses = Counter(stems)
        for row, (path, stem) in enumerate(zip(paths, stems)):
            if uses[stem] > 1 and (folders := re.split(r"[/\\]+", path)[:-1]):
                stems[row] = in_folder(folders[-1], stem)
    # Most lists are of plain photographs, whose stems are their names.
    if (joined := "/".join(stems)).isascii() and ".frame" not in joined and "~x" not in joined:
        return list(zip(map(str.strip, stems), repeat(0)))
    return list(map(place_of, stems))


def places_of(paths: Iterable[str]) -> dict[str, Place]:
    """`places_in_order` by path, where a path may come several times.

    >>> places_of(["a/1.jpg", "b/1.jpg", "b/2.jpg"])
    {'a/1.jpg': ('a_1', 0), 'b/1.jpg': ('b_1', 0), 'b/2.jpg': ('2', 0)}
    """
    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, places_in_order(distinct)))
