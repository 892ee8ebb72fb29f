"""Running a method, from restoration to reading, on each of some videos."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np

from textrbl_ds import geometry
from textrbl_ds._util import parallel
from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.progress import Progress, stepper
from textrbl_ds.baselines.restoration import Fidelity, Reference, RestoredVideo
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import RAW
from textrbl_ds.spotting import detect_and_track
from textrbl_ds.spotting.detection import Detections, Detector
from textrbl_ds.spotting.reading import DetectAndRead, Reader, read_as_given
from textrbl_ds.video.frames import Frame


@dataclass(frozen=True)
class Source:
    video_id: str
    length: int
    frames: Callable[[], Iterable[Frame]]
    config: str = RAW


@dataclass(frozen=True)
class Method:
    """What `predict` runs on each video."""

    detector: Detector | None  # None for the control that gives the labels
    tracker: str | None
    reader: Reader | None
    split_lines: bool  # into words, where the reader finds a space
    restore: Callable[[Frame], Frame] | None
    captions: bool
    detect_failure: bool
    redetect: int | None

    def _truth_detector(self, labels: Boxes, factors: Callable[[], tuple[float, float]]) -> Detector:
        """The labels' own quads and IDs; a reader gets each quad as it is given."""
        by_frame = dict(labels.by_frame())

        def detect(frame: Frame) -> Detections:
            boxes = by_frame.get(frame.index, Boxes.empty()).scaled(*factors())
            if self.reader is None:
                return Detections(boxes.outlines, np.ones(len(boxes)), ids=boxes.instance_id)
            readings = read_as_given(frame.rgb, list(boxes.outlines), self.reader)
            scores, texts = [each.confidence for each in readings], [each.text for each in readings]
            return Detections(boxes.outlines, np.array(scores), texts, boxes.instance_id)

        return detect

    def _found(self, source: Source, frames: Iterable[Frame], detect: Detector) -> Boxes:
        if self.captions:
            from textrbl_ds.baselines.detectors.stroke.temporal import find_captions

            return find_captions(source.video_id, frames, detect)
        if self.tracker is None:
            return detect_and_track.detect_only(source.video_id, frames, detect)
        return detect_and_track.detect_and_track(
            source.video_id, frames, detect, self.tracker, self.detect_failure, self.redetect
        )

    def run(
        self, source: Source, frames: Iterator[Frame], labels: Boxes, reference: Reference | None
    ) -> tuple[Boxes, Floats]:
        """One video's predictions, and the sums for its `Fidelity`. `labels` are the scored ones, in its config."""
        video = RestoredVideo(source.video_id, self.restore or (lambda frame: frame), reference)
        if self.detector is None:
            detect = self._truth_detector(labels, lambda: video.factors)
        else:
            detect = DetectAndRead(self.detector, self.reader, self.split_lines) if self.reader else self.detector
        boxes = self._found(source, restored := video.frames(frames), detect)
        if reference is not None:
            deque(restored, 0)  # tracking may end before the video does
        if self.restore:
            boxes = video.mapped_back(boxes)
        if self.detector is None and self.tracker is None:
            exact = labels[np.argsort(labels.frame, kind="stable")]
            boxes = replace(boxes, bbox=exact.bbox, quad=exact.outlines, id_names=labels.id_names)
        if self.reader is not None:
            # An empty transcript says that the reader failed, which scores 0; none would say that nothing read.
            boxes = replace(boxes, text=np.array([text or "" for text in boxes.text], dtype=object))
        return boxes, video.sums


class Predictions(dict[str, Boxes]):
    """Boxes by config."""

    restoration: Mapping[str, Fidelity] = MappingProxyType({})  # by config, after `restore` on a dataset with labels


def run_all(
    sources: list[Source], method: Method, dataset: Dataset | None, labels: Boxes, progress: Progress
) -> Predictions:
    """`labels` are the scored ones of the dataset's split, if they are needed."""
    advance = stepper(progress, "Predicting frames", sum(source.length for source in sources))
    of_video, outside = dict(labels.by_video()), list[int]()

    def run(source: Source) -> tuple[Boxes, Floats]:
        done, size = 0, (0, 0)

        def frames() -> Iterator[Frame]:
            nonlocal done, size
            for frame in source.frames():
                size = frame.size
                yield frame
                done += 1
                advance(1)

        own, reference = of_video.get(source.video_id, Boxes.empty()), None
        if dataset is not None and len(own):
            if method.restore:
                raw = dataset.frames(dataset.video(source.video_id), RAW)
                reference = Reference(raw, own, dataset.config(source.config).scale)
            own = dataset.in_config(own, source.config)
        boxes, sums = method.run(source, frames(), own[own.scored], reference)
        outside.append(int(geometry.lies_outside(boxes.bbox, size).sum()))
        advance(source.length - done)
        return boxes, sums

    results, predictions, restoration = parallel.each(run, sources), Predictions(), {}
    for config in dict.fromkeys(source.config for source in sources):
        parts, sums = zip(*(result for source, result in zip(sources, results) if source.config == config))
        predictions[config] = Boxes.concat(parts)
        if (total := np.sum(sums, axis=0)).any():
            restoration[config] = Fidelity.of(total)
    predictions.restoration = restoration
    if sum(outside):
        logging.getLogger(__name__).warning(
            f"{sum(outside):,} of {sum(map(len, predictions.values())):,} boxes lie outside their frame. They are kept,"
            " and count as false alarms. A detector must return the pixels of the array that it is given."
        )
    return predictions
