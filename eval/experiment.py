"""`evaluate_methods`: several methods' predictions, each with its own conventions, scored on one truth."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import score, wanted_metrics
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.diagnosis import fit
from textrbl_ds.eval.inputs.loading import LabelSource, loaded
from textrbl_ds.eval.inputs.predictions import lined_up
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.results import Experiment

# A convention for every method; or one by each method's name or path, with None for the rest.
Declared = int | str | Mapping[str | None, int | str] | None
_CHANCE_FIT = 0.02  # the share of hits that boxes under a wrong convention may have by luck


def named_methods(files: Sequence[PathLike]) -> dict[str, PathLike]:
    """Each file under its stem, or as much of its path as tells it from the others. `NAME=FILE` gives it a name.

    >>> list(named_methods(["a/preds.json", "b/preds.json", "dbnet.csv", "Ours=c/preds.json"]))
    ['a/preds', 'b/preds', 'dbnet', 'Ours']
    """
    given = [
        str(file).partition("=") if "=" in str(file) and not Path(file).exists() else ("", "", file) for file in files
    ]
    choices = [
        [name] * 3 if name else [path.stem or path.name, (path.parent / path.stem).as_posix(), path.as_posix()]
        for name, path in ((name, Path(file)) for name, _, file in given)
    ]
    methods: dict[str, PathLike] = {}
    for own, (_, _, file) in zip(choices, given):
        unique = (name for level, name in enumerate(own) if [other[level] for other in choices].count(name) == 1)
        if (name := next(unique, None)) is None or name in methods:
            raise InputError(f"Two methods would be called {own[0]!r}. Give each file once, or name it as NAME=FILE.")
        methods[name] = Path(file)
    return methods


def _names_of(name: str, predictions: Any) -> list[str]:
    """All that a convention may call a method by. Messages use the first."""
    if not isinstance(predictions, str | os.PathLike):
        return [name]
    return [str(predictions), name, Path(predictions).name, Path(predictions).stem]


def for_each_method(methods: Mapping[str, Any], option: str, declared: Declared) -> dict[str, tuple[Any, Any]]:
    """By method: the value of an option that is given for it by name, if any, and the value that holds for it."""
    values = dict(declared) if isinstance(declared, Mapping) else {None: declared}
    shared, own = values.pop(None, None), {}
    for key, value in values.items():
        named = [name for name, given in methods.items() if Path(str(key)) in map(Path, _names_of(name, given))]
        if len(owners := [key] if key in methods else named) != 1:
            files = ", ".join(_names_of(*method)[0] for method in methods.items())
            raise InputError(f"{option} {key}={value}: {key!r} must name one of {files}.")
        own[owners[0]] = value
    return {name: (own.get(name), own.get(name, shared)) for name in methods}


def _conventions(methods: Mapping[str, Any], *declared: Declared) -> dict[str, list[Conventions]]:
    """By method: what is declared for it by name, and that together with what is declared for all."""
    options = [
        for_each_method(methods, *pair) for pair in zip(("--frame-base", "--box-format", "--coordinates"), declared)
    ]
    owners = {name: _names_of(name, given)[0] for name, given in methods.items() if len(methods) > 1}
    return {
        name: [
            Conventions(base, order, units, owners.get(name))
            for base, order, units in zip(*(option[name] for option in options))
        ]
        for name in methods
    }


def _fit(predictions: Mapping[str, Boxes], truth: Truth, declared: Conventions) -> float:
    """How well a file fits the truth when it is read this way; -1 if it is refused."""
    try:
        return sum(
            fit(lined_up(boxes, truth, config, declared, []), truth.in_config(truth.boxes, config))
            for config, boxes in predictions.items()
        )
    except InputError:
        return -1


def _fits_better(predictions: Mapping[str, Boxes], truth: Truth, a: Conventions, b: Conventions) -> bool:
    """Whether a file fits far better under `a`, or is refused only under `b`."""
    return (under_a := _fit(predictions, truth, a)) >= 0 and under_a > 2 * _fit(predictions, truth, b) + _CHANCE_FIT


def evaluate_methods(
    predictions: Mapping[str, Any] | Sequence[PathLike],
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    truth: Any = None,
    config: str | None = None,
    split: str = DEFAULT_SPLIT,
    protocol: str = DEFAULT_PROTOCOL,
    metrics: str | Collection[str] = METRICS,
    frames: str | None = None,
    frame_base: Declared = None,
    box_format: Declared = None,
    coordinates: Declared = None,
    format: Declared = None,
    truth_format: str | None = None,
) -> Experiment:
    """Score several methods on the same labels. The options are those of `evaluate`.

    `frame_base`, `box_format`, `coordinates` and `format` may be dicts by a method's name or path. A convention that is
    given for all is not applied to a method whose boxes fit far better without it, with a note.

    Args:
        predictions: What `evaluate` takes, by each method's name; or paths, which are named by their stems.
        dataset: A folder, or a Hub id.

    Returns:
        Each method's `Evaluation`.

    >>> box = {"video_id": "shop", "frame": 0, "bbox": [10, 10, 80, 20]}
    >>> study = evaluate_methods({"ours": [box], "blind": []}, truth=[box])
    >>> {name: result.configs["raw"].all.f for name, result in study.methods.items()}
    {'ours': 1.0, 'blind': 0.0}
    """
    methods = predictions if isinstance(predictions, Mapping) else named_methods(predictions)
    if not methods:
        raise InputError("There is no method to score. Give at least one file of predictions.")
    wanted = wanted_metrics(metrics)
    conventions = _conventions(methods, frame_base, box_format, coordinates)
    formats = {name: own for name, (_, own) in for_each_method(methods, "--from", format).items()}
    labels, read = loaded(LabelSource(dataset, split, truth, truth_format, frames, protocol), methods, config, formats)
    results = {}
    for (name, (own, declared)), (parts, notes) in zip(conventions.items(), read):
        if len(methods) > 1 and own != declared and _fits_better(parts, labels, own, declared):
            declared = own
            notes.append(f"{own.owner} fits the truth without the conventions given for all files, and is scored so.")
        results[name] = score(parts, labels, protocol, wanted, declared, notes)
    return Experiment(results)
