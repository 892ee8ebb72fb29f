"""Defaults that a command and its Python function share. It imports nothing, so `--help` stays quick."""

DEFAULT_FOLDER = "textrbl"
RAW = "raw"  # the frames as filmed: every dataset's first config, in whose pixels the labels are stored
DEFAULT_SPLIT = "test"
DEFAULT_TRACKER = "planar"
PPOCR = "ppocr"  # the detector and reader of `spot` and `autolabel`
LEVELS = LINE, WORD = "line", "word"
DEFAULT_PROTOCOL = "textrbl"
METRICS = ("detection", "ap", "tracking")
SAMPLE_FRAMES = 60
SHOW_FILE = "show.png"
DEFAULT_STORE = "textrbl-leaderboard"
DAILY_SUBMISSIONS = 100
LOOPBACK = "127.0.0.1"


class Training:
    DATA = "mix"
    STEPS = 2000
    BATCH = 8
    CROP = 288
    RATE = 1.5e-3
    START = "imagenet"


class FineTuning:
    """In place of `Training`'s, from weights that already find text."""

    STEPS = 400
    RATE = 5e-5  # Adam moves every weight by about the rate a step, and ten at `Training.RATE` can undo a detector


class Reproducing:
    OUT = "textrbl-tables"
    TABLES = (2, 3, 4, 5, 6, 7)
    STEPS = 300
    START = "sharp"
