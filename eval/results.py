"""What scoring returns. Its JSON is these fields; a figure that cannot be computed is None."""

import msgspec

Interval = tuple[float, float]


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def model_labelled(share: float) -> str:
    """The sentence that every report has on who made the truth.

    >>> model_labelled(0.0001)
    'Under 0.1% of the scored boxes are model-labelled.'
    """
    amount = "None" if share == 0 else "Under 0.1%" if share < 0.001 else f"{share:.1%}"
    return f"{amount} of the scored boxes are model-labelled."


class Counts(msgspec.Struct, frozen=True):
    precision: float | None
    recall: float | None
    f: float | None
    tp: int
    fp: int
    fn: int
    f_interval: Interval | None = None  # 95%, by resampling videos

    @classmethod
    def of(cls, tp: int, fp: int, fn: int, f_interval: Interval | None = None) -> "Counts":
        return cls(ratio(tp, tp + fp), ratio(tp, tp + fn), ratio(2 * tp, 2 * tp + fp + fn), tp, fp, fn, f_interval)


class Part(msgspec.Struct, frozen=True):
    """One row of a breakdown."""

    first: Counts
    all: Counts


class Tracking(msgspec.Struct, frozen=True):
    hota: float | None = None
    mota: float | None = None
    motp: float | None = None
    idf1: float | None = None
    ata: float | None = None
    switches: int | None = None
    false_positives: int | None = None
    misses: int | None = None


class ConfigScores(msgspec.Struct, frozen=True, kw_only=True):
    first: Counts
    all: Counts
    ap50: float | None = None
    ap: float | None = None
    tracking: Tracking = Tracking()
    end_to_end: Counts | None = None
    miou: float | None = None  # against the dataset's manual subset
    drop_from_raw: float | None = None  # in all-frame F
    f_by_iou: dict[str, float | None] = {}
    dropped: int = 0  # unmatched predictions inside ignored boxes
    # By "difficulty", "scene", "lighting", "height" and "video".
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
