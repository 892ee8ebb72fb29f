"""What scoring returns. Its JSON is these fields; a figure that cannot be computed is None."""

import msgspec

from textrbl_ds.dataset.configs import Step
from textrbl_ds.defaults import RAW

Interval = tuple[float, float]


def ratio(part: float, whole: float) -> float | None:
    """`part / whole`; None if there is no whole."""
    return part / whole if whole else None


def model_labelled(share: float) -> str:
    """The sentence that every report has on who made the truth.

    >>> model_labelled(0.0001)
    'Under 0.1% of the scored boxes are model-labelled.'
    """
    amount = "None" if share == 0 else "Under 0.1%" if share < 0.001 else f"{share:.1%}"
    return f"{amount} of the scored boxes are model-labelled."


class Counts(msgspec.Struct, frozen=True):
    """Precision, recall and F, and what they are made of: boxes, or under `cleval` characters."""

    precision: float | None
    recall: float | None
    f: float | None
    tp: int
    fp: int
    fn: int
    f_interval: Interval | None = None  # 95%, over videos
    # CLEval's penalties, which come off `tp`: the first for recall, the second for precision.
    splits: int | None = None
    merges: int | None = None

    @classmethod
    def of(cls, tp: int, fp: int, fn: int, splits: int | None = None, merges: int | None = None) -> "Counts":
        """The scores of these counts, without an interval."""
        precise, recalled = max(tp - (merges or 0), 0), max(tp - (splits or 0), 0)
        f = 2 * precise * recalled / max(precise * (tp + fn) + recalled * (tp + fp), 1) if tp + fp + fn else None
        return cls(ratio(precise, tp + fp), ratio(recalled, tp + fn), f, tp, fp, fn, None, splits, merges)

    @property
    def counts(self) -> tuple[int, ...]:
        """As `of` takes them."""
        return self.tp, self.fp, self.fn, *(() if self.splits is None else (self.splits, self.merges or 0))


class Reading(msgspec.Struct, frozen=True):
    """How well the matched boxes are read, of those whose truth has a transcript."""

    accuracy: float | None
    cer: float | None  # the character error rate, which can pass 1
    track_accuracy: float | None
    boxes: int
    right: int
    characters: int  # of the truth
    edits: int
    tracks: int
    right_tracks: int  # those whose most frequent reading is the true one
    accuracy_interval: Interval | None = None
    cer_interval: Interval | None = None
    track_accuracy_interval: Interval | None = None

    @classmethod
    def of(cls, boxes: int, right: int, characters: int, edits: int, tracks: int, right_tracks: int) -> "Reading":
        """The scores of these counts, without intervals."""
        figures = ratio(right, boxes), ratio(edits, characters), ratio(right_tracks, tracks)
        return cls(*figures, boxes, right, characters, edits, tracks, right_tracks)

    @property
    def counts(self) -> tuple[int, ...]:
        """As `of` takes them."""
        return self.boxes, self.right, self.characters, self.edits, self.tracks, self.right_tracks


class Part(msgspec.Struct, frozen=True):
    """One row of a breakdown. Where it holds no truth, its figures are None."""

    first: Counts
    all: Counts
    end_to_end: Counts | None = None
    reading: Reading | None = None


class Tracking(msgspec.Struct, frozen=True):
    """The figures that TrackEval gives. They are None unless both sides have IDs."""

    hota: float | None = None
    mota: float | None = None
    motp: float | None = None
    idf1: float | None = None
    ata: float | None = None
    switches: int | None = None
    false_positives: int | None = None
    misses: int | None = None


class ConfigScores(msgspec.Struct, frozen=True, kw_only=True):
    """All the figures of one config: `first` is on each video's first frame, and `all` on every frame."""

    first: Counts
    all: Counts
    ap50: float | None = None
    ap: float | None = None
    tracking: Tracking = Tracking()
    # These two need transcripts on both sides.
    end_to_end: Counts | None = None
    reading: Reading | None = None
    miou: float | None = None  # against the dataset's manual subset
    degradations: tuple[Step, ...] = ()  # what makes the config, with the doses
    drop_from_raw: float | None = None  # in all-frame F
    f_by_iou: dict[str, float | None] = {}
    dropped: int = 0  # unmatched predictions inside ignored boxes
    # By "difficulty", "scene", "lighting", "height", "smear" and "video".
    breakdowns: dict[str, dict[str, Part]] = {}


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """What `evaluate` returns: each config's scores, and the truth that they were measured on."""

    protocol: str
    split: str | None
    fingerprint: str  # of the truth
    version: str
    sample: bool  # the footage is rendered
    videos: int
    boxes: int
    ignored_boxes: int
    lost_boxes: int  # those of the ignored boxes whose instance the labeller had lost
    model_labelled: float | None = None  # the share of the scored boxes that a model made and nobody accepted
    configs: dict[str, ConfigScores]
    notes: list[str] = []


class Experiment(msgspec.Struct, frozen=True):
    """What `evaluate_methods` returns: several methods' scores on the same truth, by their names."""

    methods: dict[str, Evaluation]

    @property
    def configs(self) -> list[str]:
        """Those of any method, with Raw first."""
        names = dict.fromkeys(config for result in self.methods.values() for config in result.configs)
        return sorted(names, key=lambda name: name != RAW)

    @property
    def notes(self) -> list[str]:
        """Those of all methods, each once."""
        return list(dict.fromkeys(note for result in self.methods.values() for note in result.notes))
