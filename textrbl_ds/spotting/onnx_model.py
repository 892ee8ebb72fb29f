"""A DB-style ONNX model as a detector, with PP-OCR's own rules for turning its map into boxes."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from textrbl_ds import geometry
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


class OnnxDetector:
    def __init__(self, name: str, side: int | None = None) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self._name, self._side, file = name, side, _model_file(name)
        try:
            self._session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise InputError(f"{name}: this is not an ONNX model that can be run ({error}).") from None

    def __call__(self, frame: Frame) -> Detections:
        image, back = fitted(frame.rgb, self._side, 32)
        planes = (np.ascontiguousarray(image.transpose(2, 0, 1)[::-1]) - _MEAN) / _DEVIATION
        try:
            output = self._session.run(None, {self._session.get_inputs()[0].name: planes[None]})[0]
            probability = output.reshape(image.shape[:2])
        except Exception as error:
            raise InputError(
                f"{self._name}: it does not map an image of any size to a text map of that size ({error})."
            ) from None
        return boxes_in(probability, BoxRules()).scaled(back)
