"""The detectors by name."""

import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from textrbl_ds._util.files import PathLike
from textrbl_ds.baselines.detectors.heads import NEURAL_DETECTORS, head_for
from textrbl_ds.baselines.detectors.shipped import SHIPPED, has_torch
from textrbl_ds.defaults import LEVELS, LINE, WORD
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.spotting import models
from textrbl_ds.spotting.detection import Detector


@dataclass(frozen=True)
class DetectorOptions:
    weights: Path | None = None
    device: str | None = None
    side: int | None = None
    level: str = LINE


def _has_cuda_driver() -> bool:
    """Asking torch would cost every machine without a GPU the seconds of its import."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _torch_has_the_device(device: str | None) -> bool:
    """Whether a device other than the CPU is named, or is there by default, and torch can be asked for it."""
    if device == "cpu" or not has_torch():
        return False
    return device is not None or (_has_cuda_driver() and import_module("torch").cuda.is_available())


def _neural(name: str, options: DetectorOptions) -> Detector:
    """The shipped weights run through ONNX Runtime, unless torch has a GPU for them."""
    head = head_for(name, options.level)
    if options.weights is None and not _torch_has_the_device(options.device):
        from textrbl_ds.baselines.detectors.exported import ExportedDetector

        return ExportedDetector(head, options.device, options.side)
    from textrbl_ds.baselines.detectors.neural.detector import NeuralDetector
    from textrbl_ds.baselines.detectors.neural.network import Network, device_named

    network = Network.load(options.weights or SHIPPED, [head])
    return NeuralDetector(network, device_named(options.device), options.side)


def _stroke(options: DetectorOptions) -> Detector:
    from textrbl_ds.baselines.detectors.stroke.detector import StrokeDetector

    return StrokeDetector.load(options.weights)


DETECTORS: dict[str, Callable[[DetectorOptions], Detector]] = {
    **{name: partial(_neural, name) for name in NEURAL_DETECTORS},
    "stroke": _stroke,
}


def installed_detectors() -> dict[str, Callable[[], Detector]]:
    """A loader for each shipped detector, the best first."""
    return {name: partial(load_detector, name) for name in ("dbnet", "jiang", "psenet", "stroke")}


def finds_words(detector: str | Callable[..., Any], weights: PathLike | None) -> bool:
    """Whether `load_detector` can give it at the word level: a neural detector whose weights have a head for words."""
    if not isinstance(detector, str) or detector not in NEURAL_DETECTORS:
        return False
    if weights is None:
        return True
    from textrbl_ds.baselines.detectors.neural.network import Network

    return not Network.load(Path(weights), [head_for(detector, WORD)], complete=False).untrained


def load_detector(
    detector: str | Callable[..., Any],
    weights: PathLike | None = None,
    device: str | None = None,
    side: int | None = None,
    level: str = LINE,
) -> Detector:
    """A function from a `Frame` to its `Detections`.

    Args:
        detector: A name in `DETECTORS`, `ppocr`, `onnx:PATH_OR_HUB_FILE`, `module:function`, or such a function itself.
        weights: For a named detector, a file from `train` in place of the shipped one.
        device: For a network: `cpu`, `cuda` or `cuda:N`.
        side: The longer side at which a network sees frames.
        level: `word` is for the neural detectors, which find lines by default.
    """
    within("--side", side or 32, 32, 8192)
    if one_of("level", level, LEVELS) == WORD and detector not in NEURAL_DETECTORS:
        raise InputError(f"Only {', '.join(NEURAL_DETECTORS)} can be loaded at the word level.")
    if isinstance(detector, str) and detector in DETECTORS:
        return DETECTORS[detector](DetectorOptions(None if weights is None else Path(weights), device, side, level))
    loaded = models.load_detector(detector, side, device, others=[*DETECTORS, "truth"])
    if weights is not None:
        raise InputError(f"--weights is for {', '.join(DETECTORS)}; this detector brings its own.")
    return loaded
