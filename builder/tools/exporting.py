"""`export`: a dataset's frames and labels, laid out for another trainer."""

from dataclasses import dataclass
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike, creating_folder, safe_stem
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW
from textrbl_ds.errors import one_of
from textrbl_ds.formats import Labels, write_labels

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
    config: str = RAW,
    split: str | None = None,
    images: bool = True,
    progress: Progress = silent,
) -> Export:
    """Write a dataset's labels and frames for another tool. A failed export leaves nothing, so it can be repeated.

    Args:
        format: One of `LABELS`.
        out: A new or empty folder.
        dataset: A folder, or a Hub id.
        config: Whose frames and pixels.
        split: By default all whose labels are not hidden.
        images: Copy the frames too, as they are stored and under their source numbers.
        progress: Told of the frames that are written.
    """
    source, labels_name = Dataset(dataset), LABELS[one_of("format", format, LABELS)]
    splits = [split] if split else source.manifest.open_splits
    entries = [entry for name in splits for entry in source.videos(name)]
    labels = Labels(
        source.in_config(Boxes.concat([source.labels(name) for name in splits]), config),
        whole_tracks=True,
        frames={entry.video_id: entry.frames for entry in entries},
        sizes={entry.video_id: source.config(config).size_of(entry.size) for entry in entries},
        image_ending=".jpg" if source.manifest.parameters.image_format == "jpeg" else ".png",
    )
    total = sum(len(entry.frames) for entry in entries) * images
    advance = stepper(progress, "Writing frames", total)

    def write_frames(entry: VideoEntry) -> None:
        for index, _, image in source.images(entry, config):
            mot_name = f"images/{safe_stem(entry.video_id)}/{index + 1:06}{labels.image_ending}"
            path = folder / (mot_name if format == "mot" else labels.image_file(entry.video_id, index))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image)
            advance(1)

    with creating_folder(Path(out)) as folder:
        write_labels(labels, folder / labels_name, format)
        parallel.each(write_frames, entries if images else [])
    return Export(Path(out) / labels_name, total, int((~labels.boxes.outside).sum()))
