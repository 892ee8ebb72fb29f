"""ONNX models, and a DB-style one as a detector, with PP-OCR's own rules for turning its map into boxes."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Array, Floats
from textrbl_ds.dataset import hub
from textrbl_ds.errors import InputError
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.resizing import fitted
from textrbl_ds.video.frames import Frame

# PP-OCR applies ImageNet's statistics to BGR.
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[:, :, None, None]
MIN_KERNEL_SIDE = 3  # map pixels
MAX_CANDIDATES = 3000
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@dataclass(frozen=True)
class BoxRules:
    """PP-OCRv6's `PostProcess`."""

    thresh: float = 0.2  # the probability from which a pixel is text
    box_thresh: float = 0.45  # the least mean probability in a kernel's rectangle
    unclip_ratio: float = 1.4  # a rectangle grows by this times its area over its perimeter


def _mean_inside(probability: Array, corners: Array) -> float:
    left, top, width, height = cv2.boundingRect(corners)
    left, top = max(left, 0), max(top, 0)
    window = probability[top : top + height, left : left + width]
    mask = np.zeros(window.shape, np.uint8)
    cv2.fillConvexPoly(mask, (corners - (left, top)).astype(np.int32), (1,))
    return float(cv2.mean(window, mask)[0])


def boxes_in(probability: Array, rules: BoxRules) -> Detections:
    """The grown rectangle of each region of a text map, clockwise from the top left, in the map's pixels."""
    found: list[tuple[Floats, float]] = []
    outlines, _ = cv2.findContours((probability > rules.thresh).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    for centre, (width, height), degrees in map(cv2.minAreaRect, outlines[:MAX_CANDIDATES]):
        if min(width, height) < MIN_KERNEL_SIDE:
            continue
        if (score := _mean_inside(probability, cv2.boxPoints((centre, (width, height), degrees)))) >= rules.box_thresh:
            quarters = round(degrees / 90)
            sides = np.roll([width, height], quarters) + rules.unclip_ratio * width * height / (width + height)
            found.append(
                (geometry.rotated(np.concatenate([centre - sides / 2, sides]), degrees - 90 * quarters), score)
            )
    return Detections.of(found)


def _model_file(name: str) -> str:
    """A path, `OWNER/REPOSITORY/FILE` on the Hub, or `OWNER/REPOSITORY` for its inference.onnx."""
    parts = name.split("/")
    if Path(name).is_file():
        return name
    if len(parts) < 2 or Path(parts[0]).exists():
        raise InputError(f"{name}: there is no such file.")
    from huggingface_hub import hf_hub_download

    try:
        return str(hf_hub_download("/".join(parts[:2]), "/".join(parts[2:]) or "inference.onnx"))
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: no such file, and the Hub did not give it ({hub.cause_of(error)}).") from None


def _providers(device: str | None, available: list[str]) -> list[Any]:
    if not (match := re.fullmatch(r"cpu|cuda(?::(\d+))?", device or "cuda")):
        raise InputError(f"--device is {device!r}; give cpu, cuda or cuda:N.")
    if device != "cpu" and _CUDA in available:
        # Every size of input would otherwise be benchmarked anew.
        return [(_CUDA, {"device_id": int(match[1] or 0), "cudnn_conv_algo_search": "HEURISTIC"}), _CPU]
    if device not in (None, "cpu"):
        logging.getLogger(__name__).info("ONNX models run on the CPU. For CUDA, install onnxruntime-gpu.")
    return [_CPU]


class OnnxModel:
    """A network's first output for one input, on a GPU if ONNX Runtime has one. Several threads may call it."""

    def __init__(self, name: str, device: str | None = None) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        file, providers = _model_file(name), _providers(device, onnxruntime.get_available_providers())
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = parallel.cores()
        options.enable_mem_pattern = False  # it would plan a further block of memory for every size of input
        # Idle threads that spin would take the cores from decoding and tracking.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(file, options, providers=providers)
        except Exception as error:  # its errors share no other base
            raise InputError(f"{name}: this is not an ONNX model that can be run ({error}).") from None
        self._input = self._session.get_inputs()[0].name

    def __call__(self, planes: Array) -> Array:
        return np.asarray(self._session.run(None, {self._input: planes})[0])


class OnnxDetector:
    """`side` is the longer side at which it sees a frame, or a function of the frame's size that gives it."""

    thread_safe = True

    def __init__(
        self,
        name: str,
        side: int | Callable[[geometry.Size], int] | None = None,
        rules: BoxRules | None = None,
        device: str | None = None,
    ) -> None:
        self._name, self._side, self._rules, self._model = name, side, rules or BoxRules(), OnnxModel(name, device)

    def __call__(self, frame: Frame) -> Detections:
        image, back = fitted(frame.rgb, self._side(frame.size) if callable(self._side) else self._side, 32)
        planes = (np.ascontiguousarray(image.transpose(2, 0, 1)[::-1]) - _MEAN) / _DEVIATION
        try:
            probability = self._model(planes[None]).reshape(image.shape[:2])
        except Exception as error:
            raise InputError(
                f"{self._name}: it does not map an image of any size to a text map of that size ({error})."
            ) from None
        return boxes_in(probability, self._rules).scaled(back)
