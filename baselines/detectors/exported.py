"""A shipped network as a detector, through ONNX Runtime and with no torch."""

from textrbl_ds.baselines.detectors.heads import level_of
from textrbl_ds.baselines.detectors.heads.maps import detect
from textrbl_ds.baselines.detectors.shipped import WEIGHTS
from textrbl_ds.spotting.detection import Detections
from textrbl_ds.spotting.onnx_model import OnnxModel
from textrbl_ds.video.frames import Frame


class ExportedDetector:
    """The graph that `neural.export` wrote for `head`. `side` is the longer side at which it sees a frame."""

    thread_safe = True

    def __init__(self, head: str, device: str | None = None, side: int | None = None) -> None:
        self._head, self._side, self._model = head, side, OnnxModel(str(WEIGHTS / f"{head}.onnx"), device)

    def __call__(self, frame: Frame) -> Detections:
        head = self._head
        return detect(frame, level_of(head), self._side, lambda image: {head: self._model(image[None])[0]})[head]
