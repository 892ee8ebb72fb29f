"""ICDAR MLT: ICDAR 2015's files, with each word's script before its transcript. The script is not kept."""

import re

import numpy as np

from textrbl_ds._util.arrays import Flags
from textrbl_ds.formats.icdar_image import described
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.lines import Lines, matching

LINE = "x1,y1,x2,y2,x3,y3,x4,y4,script,text"
_SCRIPT = re.compile(r" *[A-Za-z]+ *(?:,|$)")


def fits(lines: Lines) -> Flags:
    """Any word passes for a script."""
    return matching(_SCRIPT, lines.numbers.rests) & np.equal(lines.numbers.counts, 8)


def read_lines(lines: Lines) -> Labels:
    """Each file is an image."""
    tails = [rest.partition(",")[2] for rest in lines.numbers.rests]
    return lines.image_labels({"quad": lines.numbers.table(8), **described(lines, tails)})
