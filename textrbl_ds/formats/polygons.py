"""ICDAR's image files with any number of points, as Total-Text, CTW1500 and ArT are passed around and scored."""

import numpy as np

from textrbl_ds._util.arrays import Flags, Ints
from textrbl_ds.formats.icdar_image import described
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing import shapes
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.numbers import Numbers
from textrbl_ds.formats.parsing.resemblance import after_a_quad

LINE = "x1,y1,...,xn,yn,text with three points or more"


def fits(lines: Lines) -> Flags:
    """A number that is left over is a score or a transcript, unless the line has one of those already."""
    numbers = lines.numbers
    if (numbers.counts % 2).all():
        return numbers.counts >= 6
    misplaced: Flags = np.array([rest.startswith("###") for rest in numbers.rests]) & (numbers.counts % 2 == 1)
    return (numbers.counts >= 6) & ~misplaced


def _coordinates(numbers: Numbers) -> Ints:
    """How many of each line's numbers are its points."""
    counts = numbers.counts - numbers.counts % 2
    worded = [bool(rest.strip("#")) for rest in numbers.rests]
    if 2 * sum(worded) > len(worded):
        # Where lines have transcripts, one of numbers alone ends in its own, such as 1,000.
        counts[(counts == numbers.counts) & ~numbers.has_rest & (counts >= 10)] -= 2
    return np.where(after_a_quad(numbers)[1] | (counts < 8), counts, 8)


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    counts = _coordinates(lines.numbers)
    columns = shapes.outlines(lines.numbers.between(0, counts), counts // 2)
    return lines.image_labels(columns | described(lines, lines.numbers.after(counts)))
