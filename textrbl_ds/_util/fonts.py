"""Fonts for users' text: the system's are searched for each character that Pillow's own font lacks."""

from functools import cache, lru_cache
from itertools import groupby

from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont
_PLAIN_NAMES = ("dejavusans.", "notosans", "arial", "msyh", "pingfang", "sans")  # in file names, the best first


@cache
def _system_fonts() -> list[str]:
    """Font files, with the plain and widely written ones first."""
    from matplotlib.font_manager import findSystemFonts

    def rank(file: str) -> tuple[bool, int, str]:
        name = file.lower().replace("\\", "/").rpartition("/")[2]
        styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin", "mono", "serif"))
        return styled, next((n for n, part in enumerate(_PLAIN_NAMES) if part in name), len(_PLAIN_NAMES)), file

    # A last-resort font has a box for every character.
    return sorted((file for file in findSystemFonts() if "lastresort" not in file.lower()), key=rank)


@lru_cache(1024)
def _characters_in(file: str) -> frozenset[int]:
    """Empty for a file that cannot be drawn from at any size, such as one of coloured pictures."""
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(file)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap()) if font.scalable else frozenset()


@cache
def font_file_for(char: str) -> str | None:
    """A font of the system's that has this character, or None."""
    return next((file for file in _system_fonts() if ord(char) in _characters_in(file)), None)


@cache
def font(size: int, file: str | None = None) -> Font:
    """By default Pillow's own, which is sure to have only ASCII."""
    return ImageFont.load_default(size) if file is None else ImageFont.truetype(file, size)


def runs(text: str, size: int) -> list[tuple[str, Font]]:
    """`text` on one line, in pieces that each have a font. A character that no font has becomes a question mark.

    >>> [piece for piece, _ in runs("Exit\\n\\U0010ffff", 12)]
    ['Exit ?']
    """
    chars = [
        char if char.isprintable() and (char.isascii() or font_file_for(char)) else "?"
        for char in " ".join(text.split())
    ]
    pieces = groupby(chars, lambda char: None if char.isascii() else font_file_for(char))
    return [("".join(piece), font(size, file)) for file, piece in pieces]
