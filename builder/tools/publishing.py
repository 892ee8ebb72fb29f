"""`publish`: a dataset to the Hugging Face Hub, with or without its test labels."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from textrbl_ds._util.files import PathLike, file_sha256, write_atomically
from textrbl_ds._util.ledger import Ledger
from textrbl_ds._util.progress import Progress, silent, stepper
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.pipeline import footage
from textrbl_ds.builder.pipeline.card import CARD, card, read_card
from textrbl_ds.builder.pipeline.label_summary import LabelSummary
from textrbl_ds.builder.pipeline.output_folder import STATE, OutputFolder
from textrbl_ds.builder.pipeline.rows import write_rows
from textrbl_ds.builder.tools.verification import find_same_footage
from textrbl_ds.dataset import Dataset, hub
from textrbl_ds.dataset.images import stored_timestamps
from textrbl_ds.dataset.label_files import StoredLabels
from textrbl_ds.dataset.manifest import MANIFEST, MANUAL_SUBSET, Manifest, StoredFile, VideoEntry
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW
from textrbl_ds.errors import InputError
from textrbl_ds.formats import write_boxes

_PRIVATE = ("test", MANUAL_SUBSET)  # the label files that may hold test boxes


@dataclass(frozen=True)
class Publication:
    """What `publish` sent, or in a dry run would send."""

    repository: str
    private: bool
    uploaded: bool
    files: dict[str, int]  # bytes by name
    private_labels: Path | None
    configs: tuple[str, ...]


def _link(source: Path, target: Path) -> None:
    """Not a hard link, which would mark the file as changed, so that the next build would hash it again."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.symlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _without_labels(dataset: Dataset, entry: VideoEntry, stage: Path) -> VideoEntry:
    """The rows are written anew from the images alone, so that nothing of the boxes is in any byte."""
    paths = {config: stage / entry.files[name].path for name, config in dataset.configs.items()}
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    # Difficulty is a count of instances, and the recipe a hash of the label file.
    bare = msgspec.structs.replace(entry, difficulty=None, instances=0, boxes=0, lost_boxes=0, recipe="")
    timestamps = [0.0] * entry.start + stored_timestamps(dataset.rows_file(entry, RAW))
    images = ([image.data for image in row] for row in zip(*(dataset.images(entry, name) for name in dataset.configs)))
    nothing, version = StoredLabels(Boxes.empty()), dataset.manifest.format_version
    written = write_rows(paths, bare, images, timestamps, lambda frames: nothing, lambda steps: None, version)
    files = {name: msgspec.structs.replace(file, path=entry.files[name].path) for name, file in written.items()}
    return msgspec.structs.replace(bare, files=files)


def _check_no_leak(dataset: Dataset) -> None:
    """The labels of an open split would give away those of the same footage in the test."""
    manifest = dataset.manifest
    pairs = manifest.same_footage if manifest.format_version > 1 else find_same_footage(dataset, manifest.videos)
    if leaked := [pair for pair in footage.leaks(manifest.videos, pairs) if "test" in (pair[0].split, pair[1].split)]:
        raise InputError(
            f"{footage.describe_leak(*leaked[0])} The open labels would reveal the hidden ones. Give them one split,"
            " and build again."
        )


def _with_test_hidden(dataset: Dataset, stage: Path, progress: Progress) -> Manifest:
    _check_no_leak(dataset)
    manifest, hidden = dataset.manifest, {}
    advance = stepper(progress, "Removing test labels", len(dataset.videos("test")))
    for entry in dataset.videos("test"):
        hidden[entry.video_id] = _without_labels(dataset, entry, stage)
        advance(1)
    labels = {name: file for name, file in manifest.labels.items() if name not in _PRIVATE}
    if (manual := dataset.manual()) and (kept := manual.of_videos(dataset.entries.keys() - hidden.keys())):
        write_boxes(kept, path := stage / manifest.labels[MANUAL_SUBSET].path)
        labels[MANUAL_SUBSET] = StoredFile(manifest.labels[MANUAL_SUBSET].path, path.stat().st_size, file_sha256(path))
    videos = [hidden.get(entry.video_id, entry) for entry in manifest.videos]
    return msgspec.structs.replace(manifest, videos=videos, labels=labels, hidden_splits=["test"])


def _write_private_labels(dataset: Dataset, folder: Path) -> None:
    names = [MANIFEST, *(file.path for name, file in dataset.manifest.labels.items() if name in _PRIVATE)]
    with Ledger(folder, "publish").writing(names):
        for name in names:
            write_atomically(folder / name, dataset.file(name).read_bytes())


def _write_front(
    dataset: Dataset, manifest: Manifest, stage: Path, name: str, licence: str | None, remote_card: str = ""
) -> None:
    """The card and the manifest. What someone wrote into the card, here or on the Hub, stays."""
    summary = LabelSummary.of([dataset.labels_with_smear(split, quads=False) for split in manifest.open_splits])
    (stage / CARD).write_text(card(manifest, summary, name, [remote_card, read_card(dataset.folder)], licence), "utf-8")
    (stage / MANIFEST).write_bytes(manifest.encode())


def _upload(dataset: Dataset, manifest: Manifest, stage: Path, name: str, public: bool, licence: str | None) -> None:
    from textrbl_ds.builder.tools.hub_history import Repository, shown_footage

    try:
        repository = Repository(name, public)
        published = repository.ever_published()
        repository.check_hidden(manifest, published)
        manifest = msgspec.structs.replace(manifest, ever_published=sorted(published | shown_footage(manifest)))
        _write_front(dataset, manifest, stage, name, licence, repository.card())
        repository.record(manifest)
        repository.upload(stage, manifest)
    except InputError:
        raise
    except Exception as error:  # the client's network errors are those of its HTTP library
        cause = hub.cause_of(error)
        raise InputError(
            f"{name}: the upload failed ({cause}). Check `hf auth login`, and run this again to resume."
        ) from error


def publish(
    repository: str,
    dataset: PathLike = DEFAULT_FOLDER,
    *,
    public: bool = False,
    licence: str | None = None,
    hide_test_labels: bool = False,
    private_labels: PathLike | None = None,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Publication:
    """Upload a dataset's card, its manifest and the files that it lists. A rerun skips what the Hub already has.

    Args:
        repository: `OWNER/NAME`. It must be new, empty or an earlier publication.
        dataset: The dataset folder.
        public: Let anyone read it.
        licence: For the card, such as `cc-by-4.0`.
        hide_test_labels: Send the test frames without their labels, which go to `private_labels`.
        private_labels: By default `DATASET-private-labels`.
        dry_run: Only list the files.
        progress: Told of the videos whose labels are removed.
    """
    hub.check_repository(repository)
    if not (Path(dataset) / MANIFEST).is_file():
        raise InputError(f"{dataset}: there is no dataset folder here. Name one with --dataset.")
    home = Path(dataset).resolve()
    apart = (Path(private_labels or home.with_name(f"{home.name}-private-labels"))) if hide_test_labels else None
    with OutputFolder.locked(home) as folder, tempfile.TemporaryDirectory(dir=home / STATE) as scratch:
        source, stage = Dataset(home), Path(scratch)
        if damaged := [file.path for file in source.manifest.stored_files() if not folder.is_intact(file)]:
            raise InputError(f"{home / damaged[0]}: it is missing or differs from the manifest. Build again.")
        manifest = _with_test_hidden(source, stage, progress) if hide_test_labels else source.manifest
        for file in manifest.stored_files():
            if not (stage / file.path).exists():
                _link(home / file.path, stage / file.path)
        _write_front(source, manifest, stage, repository, licence)
        files = {
            path.relative_to(stage).as_posix(): path.stat().st_size
            for path in sorted(stage.rglob("*"))
            if path.is_file()
        }
        if apart and not dry_run:
            _write_private_labels(source, apart)
        if not dry_run:
            _upload(source, manifest, stage, repository, public, licence)
    return Publication(repository, not public, not dry_run, files, apart, manifest.config_names)
