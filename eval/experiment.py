"""`evaluate_methods`: several methods' predictions, each with its own conventions, scored on one truth."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from textrbl_ds._util.files import PathLike
from textrbl_ds.boxes import Boxes
from textrbl_ds.defaults import DEFAULT_FOLDER, DEFAULT_PROTOCOL, DEFAULT_SPLIT, METRICS
from textrbl_ds.errors import InputError
from textrbl_ds.eval.evaluation import load_truth, score, wanted_metrics
from textrbl_ds.eval.inputs.conventions import Conventions
from textrbl_ds.eval.inputs.diagnosis import CONVINCING, fit
from textrbl_ds.eval.inputs.predictions import by_config, lined_up
from textrbl_ds.eval.inputs.truth import Truth
from textrbl_ds.eval.results import Experiment

# A convention for every method; or one by each method's name or path, with None for the rest.
Declared = int | str | Mapping[str | None, int | str] | None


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


def conventions_of(methods: Mapping[str, Any], **options: Declared) -> dict[str, tuple[Conventions, Conventions]]:
    """For each method, what is declared for it by name, and that together with what is declared for all."""
    own: dict[str, dict[str, Any]] = {name: {} for name in methods}
    shared: dict[str, Any] = {}
    for option, declared in options.items():
        for key, value in (declared if isinstance(declared, Mapping) else {None: declared}).items():
            if key is None:
                shared[option] = value
                continue
            typed = Path(key).as_posix()
            owners = (
                [key]
                if key in methods
                else [
                    name
                    for name in methods
                    if typed in (Path(each).as_posix() for each in _names_of(name, methods[name]))
                ]
            )
            if len(owners) != 1:
                files = ", ".join(_names_of(*method)[0] for method in methods.items())
                raise InputError(f"--{option.replace('_', '-')} {key}={value}: {key!r} must name one of {files}.")
            own[owners[0]][option] = value
    owners_of = {name: _names_of(name, given)[0] if len(methods) > 1 else None for name, given in methods.items()}
    return {
        name: (Conventions(**own[name], owner=owner), Conventions(**shared | own[name], owner=owner))
        for name, owner in owners_of.items()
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
    return (under_a := _fit(predictions, truth, a)) >= 0 and under_a > 2 * _fit(predictions, truth, b) + CONVINCING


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
) -> Experiment:
    """Score several methods on the same labels. The options are those of `evaluate`.

    `frame_base`, `box_format` and `coordinates` may be dicts by a method's name or path. One that is given for all is
    not applied to a method whose boxes fit far better without it, and a note says so.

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
    conventions = conventions_of(methods, frame_base=frame_base, box_format=box_format, coordinates=coordinates)
    labels, results = load_truth(dataset, truth, split, protocol, frames), {}
    for name, given in methods.items():
        parts, (own, declared), notes = by_config(given, config, name), conventions[name], []
        if len(methods) > 1 and own != declared and _fits_better(parts, labels, own, declared):
            declared = own
            notes.append(f"{own.owner} fits the truth without the conventions given for all files, and is scored so.")
        result = score(parts, labels, protocol, wanted, declared)
        results[name] = msgspec.structs.replace(result, notes=notes + result.notes)
    return Experiment(results)
