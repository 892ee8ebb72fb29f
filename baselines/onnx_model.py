"""A DB-style ONNX model, such as PP-OCR's, as a detector: an image in, a probability map of shrunk text out."""

from pathlib import Path

import numpy as np

from textrbl_ds import hub
from textrbl_ds.baselines.detection import Detections
from textrbl_ds.baselines.heads import dbnet
from textrbl_ds.baselines.resizing import fitted
from textrbl_ds.errors import InputError
from textrbl_ds.frames import Frame

# PP-OCR applies ImageNet's statistics to BGR.
_MEAN, _DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[:, :, None, None]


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
        try:
            import onnxruntime
        except ImportError:
            raise InputError("onnx: detectors need ONNX Runtime. Install it with: pip install onnxruntime") from None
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
        quads, scores = dbnet.decode_probability(probability)
        return Detections(quads * np.tile(back, 4), scores)
