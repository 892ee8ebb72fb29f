"""`export`: a dataset's frames and labels, laid out for another trainer."""

from dataclasses import dataclass
from pathlib import Path

from textrbl_ds._util import parallel
from textrbl_ds._util.files import PathLike, creating_folder
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.tools import crops
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.configs import config_names_in
from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW
from textrbl_ds.errors import InputError, one_of, within
from textrbl_ds.formats import Labels, write_labels
from textrbl_ds.formats.mot import sequence_name

# Where each format's labels go in the export's folder.
LABELS = {
    "records": "labels.json",
    "coco": "annotations.json",
    "paddleocr": "Label.txt",
    "icdar-image": "labels",
    "icdar-video": "labels",
    "cvat": "labels",
    "mot": "labels",
    "mmocr": "annotations.json",
    "yolo-obb": "labels",
    "crops": crops.INDEX,
}
_YOLO_SPLITS = {"train": "train", "validation": "val", "test": "test"}


@dataclass(frozen=True)
class Export:
    """Where `export` put the labels, and how much it wrote."""

    labels: Path
    frames: int  # images written: frames, or crops
    boxes: int


def _export_crops(
    out: Path,
    source: Dataset,
    splits: list[str],
    config: str | None,
    height: int | None,
    images: bool,
    progress: Progress,
) -> Export:
    names = config_names_in(config or "") or source.configs
    configs = [source.config(name).name for name in dict.fromkeys(names)]
    if height is not None:
        within("--height", height, *crops.HEIGHTS)
    with creating_folder(out) as folder:
        boxes = crops.write_crops(folder, source, splits, configs, height, images, progress)
    return Export(out / crops.INDEX, boxes * len(configs) * images, boxes)


def _write_yolo_lists(folder: Path, labels: Labels, videos: dict[str, list[VideoEntry]]) -> None:
    """Ultralytics' `data.yaml`, and the list of each split's images that it names. It needs a train and a val."""
    for split, name in _YOLO_SPLITS.items():
        images = (labels.image_file(entry.video_id, frame) for entry in videos.get(split, ()) for frame in entry.frames)
        (folder / f"{name}.txt").write_text("".join(f"./{image}\n" for image in images), encoding="utf-8")
    lists = "".join(f"{name}: {name}.txt\n" for name in _YOLO_SPLITS.values())
    (folder / "data.yaml").write_text(f"{lists}names:\n  0: text\n")


def export(
    format: str,
    out: PathLike,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    config: str | None = None,
    split: str | None = None,
    images: bool = True,
    height: int | None = None,
    progress: Progress = silent,
) -> Export:
    """Write a dataset's labels and frames for another tool. A failed export leaves nothing, so it can be repeated.

    Args:
        format: One of `LABELS`.
        out: A new or empty folder.
        dataset: A folder, or a Hub id.
        config: Whose frames and pixels; by default Raw. `crops` takes several with commas, and by default all.
        split: By default all whose labels are not hidden.
        images: Copy the frames too, as they are stored and under their source numbers.
        height: Of `crops`, in pixels. By default each has the size of its text in its config.
        progress: Told of the frames that are written.
    """
    source, labels_name = Dataset(dataset), LABELS[one_of("format", format, LABELS)]
    splits = [split] if split else source.manifest.open_splits
    if format == "crops":
        return _export_crops(Path(out), source, splits, config, height, images, progress)
    if height is not None:
        raise InputError("--height goes with --format crops.")
    config = config or RAW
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
            mot_name = f"images/{sequence_name(entry.video_id)}/{index + 1:06}{labels.image_ending}"
            path = folder / (mot_name if format == "mot" else labels.image_file(entry.video_id, index))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image)
            advance(1)

    with creating_folder(Path(out)) as folder:
        write_labels(labels, folder / labels_name, format)
        if format == "yolo-obb":
            _write_yolo_lists(folder, labels, {name: source.videos(name) for name in splits})
        parallel.each(write_frames, entries if images else [])
    return Export(Path(out) / labels_name, total, int((~labels.boxes.outside).sum()))
