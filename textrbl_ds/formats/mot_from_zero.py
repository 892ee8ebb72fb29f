"""MOT text whose frames count from 0. Only `--from` chooses it, since a file with no box on frame 0 cannot show it."""

from textrbl_ds.formats import mot
from textrbl_ds.formats.labels import Labels
from textrbl_ds.formats.parsing.lines import Lines

LINE, fits = mot.LINE, mot.fits


def read_lines(lines: Lines) -> Labels:
    """Each file is a video."""
    return mot.read_lines(lines, first_frame=0)
