"""`train`: a detector's weights from a built dataset or labelled photographs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from textrbl_ds._util.files import PathLike
from textrbl_ds._util.progress import Progress, silent
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS, head_for
from textrbl_ds.baselines.detectors.registry import DETECTORS
from textrbl_ds.baselines.detectors.shipped import STARTS, require_torch
from textrbl_ds.baselines.training.examples import (
    MAX_VALIDATION_FRAMES,
    Example,
    Examples,
    find_examples,
    has_text,
    is_photographs,
)
from textrbl_ds.baselines.training.history import Measurement, best_of
from textrbl_ds.defaults import DEFAULT_FOLDER, LEVELS, LINE, RAW, WORD, FineTuning, Training
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.outputs import check_output, starts_with

_T = TypeVar("_T")


@dataclass(frozen=True)
class Trained:
    """What `train` wrote, and how it did. Only the neural detectors have the last three fields."""

    weights: Path
    validation_f: dict[str, float | None]  # of the written weights; None without validation examples
    before: Measurement | None = None  # of the starting weights, in a fine-tuning
    after: Measurement | None = None  # of the written weights, which are the best of `history`
    history: tuple[Measurement, ...] = ()


def _or(given: _T | None, default: _T) -> _T:
    return default if given is None else given


def _check_stroke_options(
    for_networks: dict[str, object], data: str | None, dataset: PathLike | None, rendered: float | None
) -> None:
    """Refuse each option that would have no effect on the SVM."""
    if given := [f"--{name}" for name, value in for_networks.items() if value is not None]:
        raise InputError(
            f"--detector stroke takes no {', '.join(given)}: it is an SVM, fitted afresh and in one go on the CPU."
        )
    if dataset is None and (data is not None or rendered not in (None, 1)):
        raise InputError(
            f"{'--rendered' if data is None else '--data'} needs --dataset: without one, --detector stroke learns from"
            " rendered text alone."
        )
    if dataset is not None and is_photographs(dataset) and data not in (None, RAW):
        raise InputError(
            f"--detector stroke learns from photographs as they are, so --data {data} needs a built dataset."
        )


def _all_examples(dataset: PathLike, level: str, words: Sequence[PathLike], data: str, hold_out: int) -> Examples:
    examples = find_examples(dataset, data, hold_out).at_level(level)
    for folder in words:
        if not (is_photographs(dataset) and is_photographs(folder)):
            raise InputError(
                f"--words {folder}: it and --photos must both be folders of labelled photographs. For a built dataset"
                " of words, use --dataset with --level word."
            )
        examples = examples.with_more(find_examples(folder, data, hold_out).at_level(WORD))
    return examples


def _of_level(examples: list[Example], level: str) -> list[Example]:
    return [example for example in examples if example.level == level]


def _stand_ins(train: list[Example]) -> list[Example]:
    """Evenly spaced training examples with text, to judge by when there are no others."""
    with_text = [example for example in train if has_text([example])]
    return with_text[:: len(with_text) // MAX_VALIDATION_FRAMES + 1]


def _holds_our_network(path: Path) -> bool:
    from textrbl_ds.baselines.detectors.neural.network import Network

    return bool(Network.load(path, heads=()))


def train(
    detector: str,
    data: str | None = None,
    dataset: PathLike | None = None,
    out: PathLike | None = None,
    *,
    level: str = LINE,
    words: Sequence[PathLike] = (),
    steps: int | None = None,
    batch: int | None = None,
    crop: int | None = None,
    rate: float | None = None,
    rendered: float | None = None,
    fonts: PathLike | None = None,
    start: PathLike | None = None,
    backbone: str | None = None,
    hold_out: int = 0,
    seed: int = 0,
    device: str | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = lambda note: None,
) -> Trained:
    """Train a detector. An interrupted run resumes when it is repeated.

    A neural detector is measured on the validation examples as it trains, and its best weights are written. A run from
    weights that already find text is a fine-tuning: they are measured first, so it never ends below them. The stroke
    detector finds lines, and takes none of `words`, `steps`, `batch`, `crop`, `rate`, `fonts`, `start`, `backbone` and
    `device`.

    Args:
        detector: A name in `DETECTORS`, or `all` for the three neural heads on one trunk.
        data: A config, or `mix`, the default, for all in turn.
        dataset: A built dataset or labelled photographs. By default the neural detectors learn from ./textrbl, and
            the stroke detector from rendered captions.
        out: The weights file; by default named after the detector.
        level: Whether the boxes of `dataset` hold lines or words, which is what the detector then finds.
        words: More folders of photographs, labelled by word. With a `dataset` of lines, both levels are trained.
        steps: Of the optimiser: by default 2,000, or 400 in a fine-tuning.
        batch: Crops in a step; 8 by default.
        crop: Their side; 288 pixels by default.
        rate: The peak learning rate: by default 0.0015, or 0.00005 in a fine-tuning. At that or less, a fine-tuning
            keeps the starting weights' normalisation statistics.
        rendered: The share of examples that show rendered text; none by default.
        fonts: A folder of fonts for that text, beside the sample's.
        start: `imagenet`, the default, or `random`; or, to fine-tune, `shipped`, `sharp` (shipped weights that saw no
            degraded frame) or a file.
        backbone: `mobilenet`, the default, or `resnet18`.
        hold_out: Leave out every Nth photograph by sorted name.
        seed: The same seed gives the same crops.
        device: By default CUDA if there is one.
        progress: Told of the steps.
        notify: Told the loss and the validation score now and then.

    Returns:
        The file, and the loss and each head's F on the validation examples, before and after.
    """
    one_of("trainable detector", detector, (*DETECTORS, "all"))
    one_of("level", level, LEVELS)
    if fonts is not None and not rendered:
        raise InputError("--fonts is for rendered text. Add --rendered 0.3.")
    within("--seed", seed, 0, 2**63)
    if hold_out and not (dataset and is_photographs(dataset)):
        raise InputError("--hold-out is for a folder of --photos. A built dataset has its own splits.")
    if detector == "stroke":
        from textrbl_ds.baselines.training.stroke import train_stroke

        for_networks: dict[str, object] = {"steps": steps, "batch": batch, "crop": crop, "rate": rate, "start": start}
        for_networks |= {"level": None if level == LINE else level, "words": words or None, "fonts": fonts}
        _check_stroke_options(for_networks | {"backbone": backbone, "device": device}, data, dataset, rendered)
        path = Path(out or "stroke.npz")
        check_output(path, "a stroke detector's weights", starts_with(b"mean.npy"))
        examples = None if dataset is None else find_examples(dataset, _or(data, Training.DATA), hold_out)
        return Trained(path, {"stroke": train_stroke(examples, path, rendered or 0.0, seed, progress)})
    require_torch()
    from textrbl_ds.baselines.training.fitting import Schedule
    from textrbl_ds.baselines.training.neural import starting_point, train_network
    from textrbl_ds.baselines.training.rendered_text import font_files

    path, detectors = Path(out or f"{detector}.safetensors"), NEURAL_DETECTORS if detector == "all" else (detector,)
    levels = dict.fromkeys([level, WORD] if words else [level])
    heads = [head_for(name, each) for each in levels for name in detectors]
    check_output(path, "a neural detector's weights", _holds_our_network, [start, *STARTS.values()])
    examples = _all_examples(dataset or DEFAULT_FOLDER, level, words, _or(data, Training.DATA), hold_out)
    first = starting_point(heads, str(_or(start, Training.START)), backbone, seed)
    usual = FineTuning if first.finds_text else Training
    rate = _or(rate, usual.RATE)
    schedule = Schedule(
        steps=_or(steps, usual.STEPS),
        batch=_or(batch, Training.BATCH),
        crop=_or(crop, Training.CROP),
        rate=rate,
        rendered=rendered or 0.0,
        fonts=font_files(None if fonts is None else Path(fonts)),
        seed=seed,
        # The statistics of a few crops of new footage shift every layer's input at once. Only larger steps need them.
        keep_statistics=first.finds_text and rate <= FineTuning.RATE,
    )
    if not (validated := all(has_text(_of_level(examples.validation, each)) for each in levels)):
        stand_ins = [example for each in levels for example in _stand_ins(_of_level(examples.train, each))]
        examples = replace(examples, validation=stand_ins if first.finds_text else [])
        if examples.validation:
            notify("There is no labelled validation frame, so training frames stand in. They flatter the scores.")
    history = train_network(first, examples, path, schedule, device, progress, notify)
    after = best_of(history) if history else None
    scores = {head: after.f[head] if after and validated else None for head in heads}
    return Trained(path, scores, history[0] if history and first.finds_text else None, after, tuple(history))
