"""`export`: a dataset's frames and labels, laid out for another trainer."""

from dataclasses import dataclass
from pathlib import Path

from textrbl_ds import parallel
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import one_of
from textrbl_ds.files import PathLike, new_folder, safe_stem
from textrbl_ds.formats import Labels, write_labels
from textrbl_ds.manifest import VideoEntry
from textrbl_ds.progress import Progress, silent, stepper

# Where each format's labels go in the export's folder.
LABELS = {
    "records": "labels.json",
    "coco": "annotations.json",
    "paddleocr": "Label.txt",
    "icdar-image": "labels",
    "icdar-video": "labels",
    "cvat": "labels",
    "mot": "labels",
}


@dataclass(frozen=True)
class Export:
    labels: Path
    frames: int
    boxes: int


def export(
    format: str,
    out: PathLike,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    config: str = "raw",
    split: str | None = None,
    images: bool = True,
    progress: Progress = silent,
) -> Export:
    """Into a new or empty folder. Images are copied as they are stored, and frames keep their source numbers."""
    source, folder = Dataset(dataset), new_folder(out)
    target = folder / LABELS[one_of("format", format, LABELS)]
    splits = [split] if split else source.manifest.open_splits
    entries = [entry for name in splits for entry in source.videos(name)]
    labels = Labels(
        source.in_config(Boxes.concat([source.labels(name) for name in splits]), source.config(config)),
        whole_tracks=True,
        frames={entry.video_id: entry.frames for entry in entries},
        sizes={entry.video_id: source.parameters.size_in(config, entry.size) for entry in entries},
        image_ending=".jpg" if source.parameters.image_format == "jpeg" else ".png",
    )
    write_labels(labels, target, format)
    total = sum(len(entry.frames) for entry in entries) * images
    advance = stepper(progress, "Writing frames", total)

    def write_frames(entry: VideoEntry) -> None:
        for index, _, image in source.images(entry, config):
            mot_name = f"images/{safe_stem(entry.video_id)}/{index + 1:06}{labels.image_ending}"
            path = folder / (mot_name if format == "mot" else labels.image_file(entry.video_id, index))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image)
            advance(1)

    parallel.each(write_frames, entries if images else [])
    return Export(target, total, int((~labels.boxes.outside).sum()))
