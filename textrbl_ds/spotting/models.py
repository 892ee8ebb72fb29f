"""The detectors and readers that need no torch, from what a user calls them."""

from collections.abc import Callable, Collection
from functools import wraps
from threading import Lock
from typing import Any, TypeVar

from textrbl_ds.defaults import PPOCR
from textrbl_ds.errors import InputError, did_you_mean, within
from textrbl_ds.spotting.detection import Detector
from textrbl_ds.spotting.plugin import PluginDetector, PluginReader
from textrbl_ds.spotting.reading import Reader

# A model's name, `module:function`, or such a function itself.
ModelChoice = str | Callable[..., Any]
_In = TypeVar("_In")
_Out = TypeVar("_Out")


def _refuse_unknown(kind: str, name: ModelChoice, names: Collection[str], patterns: str) -> None:
    if isinstance(name, str) and ":" not in name:
        raise InputError(
            f"There is no {kind} {name!r}.{did_you_mean(name, names)} Choose from: {', '.join(names)}, {patterns}."
        )


def load_detector(
    detector: ModelChoice = PPOCR, side: int | None = None, device: str | None = None, others: Collection[str] = ()
) -> Detector:
    """A function from a `Frame` to its `Detections`.

    Args:
        detector: `ppocr`, `onnx:PATH_OR_HUB_FILE`, `module:function`, or such a function itself.
        side: The longer side at which a network sees frames.
        device: `cpu`, `cuda` or `cuda:N`; by default CUDA if ONNX Runtime has it.
        others: Names that the caller knows, for the message about an unknown one.
    """
    within("--side", side or 32, 32, 8192)
    if detector == PPOCR:
        from textrbl_ds.spotting import ppocr

        return ppocr.detector(side, device)
    _refuse_unknown("detector", detector, [*others, PPOCR], "onnx:MODEL, module:function")
    if isinstance(detector, str) and detector.startswith("onnx:"):
        from textrbl_ds.spotting.onnx_model import OnnxDetector

        return OnnxDetector(detector.removeprefix("onnx:"), side, device=device)
    return PluginDetector(detector)


def load_reader(reader: ModelChoice = PPOCR, device: str | None = None) -> Reader:
    """A function from upright RGB crops to a `Reading` of each.

    Args:
        reader: `ppocr`, `module:function`, or such a function itself. It takes one crop, and returns its text, or the
            text and a confidence from 0 to 1.
        device: As for `load_detector`.
    """
    if reader == PPOCR:
        from textrbl_ds.spotting.ppocr import PpocrReader

        return PpocrReader(device)
    _refuse_unknown("reader", reader, [PPOCR], "module:function")
    return PluginReader(reader)


def one_at_a_time(model: Callable[[_In], _Out]) -> Callable[[_In], _Out]:
    """`model` for several threads. A torch network uses every core itself, and a user's function need not be safe."""
    if getattr(model, "thread_safe", False):
        return model
    lock = Lock()

    @wraps(model, updated=())
    def locked(given: _In) -> _Out:
        with lock:
            return model(given)

    return locked
