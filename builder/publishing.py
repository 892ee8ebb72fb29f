"""`publish`: a dataset to the Hugging Face Hub, with or without its test labels."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import msgspec

from textrbl_ds import hub
from textrbl_ds.boxes import Boxes
from textrbl_ds.builder.card import card
from textrbl_ds.builder.folder import CARD, STATE, OutputFolder
from textrbl_ds.builder.ledger import Ledger
from textrbl_ds.builder.rows import write_rows
from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.errors import InputError
from textrbl_ds.files import PathLike, file_sha256, write_atomically
from textrbl_ds.formats import write_boxes
from textrbl_ds.manifest import MANIFEST, SPLITS, Manifest, StoredFile, VideoEntry, read_manifest
from textrbl_ds.progress import Progress, silent, stepper

_OURS = [f"{folder}/{split}/*.parquet" for folder in ("raw", "blur", "lr*x") for split in SPLITS]


@dataclass(frozen=True)
class Publication:
    repository: str
    private: bool
    uploaded: bool
    files: dict[str, int]  # bytes by name
    private_labels: Path | None


def _link(source: Path, target: Path) -> None:
    """Not a hard link, which would mark the file as changed, so that the next build would hash it again."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.symlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _without_labels(dataset: Dataset, entry: VideoEntry, stage: Path) -> VideoEntry:
    """The rows are written anew from the images alone, so that nothing of the boxes is in any byte."""
    configs = dataset.parameters.configs
    paths = [stage / entry.files[config].path for config in configs]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    timestamps = [0.0] * entry.start + [timestamp for _, timestamp, _ in dataset.images(entry, configs[2])]
    images = ([image for _, _, image in row] for row in zip(*(dataset.images(entry, config) for config in configs)))
    hashes = write_rows(
        paths, entry, dataset.parameters, images, timestamps, lambda frames: Boxes.empty(), lambda steps: None
    )
    files = {
        c: StoredFile(entry.files[c].path, path.stat().st_size, digest)
        for c, path, digest in zip(configs, paths, hashes)
    }
    return msgspec.structs.replace(entry, files=files, instances=0, boxes=0, lost_boxes=0, recipe="")


def _with_test_hidden(dataset: Dataset, stage: Path, progress: Progress) -> Manifest:
    manifest, hidden = dataset.manifest, {}
    advance = stepper(progress, "Removing test labels", len(dataset.videos("test")))
    for entry in dataset.videos("test"):
        hidden[entry.video_id] = _without_labels(dataset, entry, stage)
        advance(1)
    labels = {name: file for name, file in manifest.labels.items() if name not in ("test", "manual")}
    if (manual := dataset.manual()) and (kept := manual.of_videos(dataset.entries.keys() - hidden.keys())):
        write_boxes(kept, path := stage / manifest.labels["manual"].path)
        labels["manual"] = StoredFile(manifest.labels["manual"].path, path.stat().st_size, file_sha256(path))
    videos = [hidden.get(entry.video_id, entry) for entry in manifest.videos]
    return msgspec.structs.replace(manifest, videos=videos, labels=labels, hidden_splits=["test"])


def _write_private_labels(dataset: Dataset, folder: Path) -> None:
    names = [MANIFEST, *(file.path for name, file in dataset.manifest.labels.items() if name in ("test", "manual"))]
    with Ledger(folder, "publish").writing(names):
        for name in names:
            write_atomically(folder / name, dataset.file(name).read_bytes())


def _check_remote(repository: str, public: bool, manifest: Manifest) -> None:
    """A repository's history keeps every file that it ever had."""
    from huggingface_hub import HfApi

    api = HfApi()
    api.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True)
    if api.dataset_info(repository).private == public:
        if public:
            raise InputError(
                f"{repository}: it exists and is private. Make it public on the Hub, or leave out --public."
            )
        raise InputError(f"{repository}: it exists and is public. Pass --public, or use another name.")
    names = api.list_repo_files(repository, repo_type="dataset")
    if MANIFEST not in names:
        if foreign := [
            name for name in names if name != ".gitattributes" and not name.endswith(".parquet") and name != CARD
        ]:
            raise InputError(f"{repository}: it holds other files, such as {foreign[0]}. Use a new repository.")
        return
    earlier = read_manifest(Path(api.hf_hub_download(repository, MANIFEST, repo_type="dataset")))
    open_footage = {video.source_sha256 for video in earlier.videos if video.split not in earlier.hidden_splits}
    if manifest.hidden_splits and any(video.source_sha256 in open_footage for video in manifest.in_split("test")):
        raise InputError(f"{repository}: its history holds labels of these test videos. Publish to a new repository.")
    if not manifest.hidden_splits and earlier.hidden_splits:
        raise InputError(
            f"{repository}: its test labels are hidden, and this would reveal them. Pass --hide-test-labels, or"
            " use a new repository."
        )


def _upload(stage: Path, repository: str, public: bool, manifest: Manifest) -> None:
    from huggingface_hub import HfApi

    try:
        _check_remote(repository, public, manifest)
        HfApi().upload_folder(
            repo_id=repository,
            repo_type="dataset",
            folder_path=stage,
            commit_message="Publish with textrbl",
            delete_patterns=[*_OURS, "labels/*.parquet"],
        )
    except InputError:
        raise
    except Exception as error:  # the client's network errors are those of its HTTP library
        cause = hub.cause_of(error)
        raise InputError(
            f"{repository}: the upload failed ({cause}). Check `hf auth login`, and run this again to resume."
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
    """Only the card, the manifest and the files that it lists are sent. A rerun skips what the Hub already has."""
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
        earlier = (home / CARD).read_text("utf-8-sig", errors="replace") if (home / CARD).is_file() else ""
        (stage / CARD).write_text(card(manifest, repository, earlier, licence), "utf-8")
        (stage / MANIFEST).write_bytes(manifest.encode())
        files = {
            path.relative_to(stage).as_posix(): path.stat().st_size
            for path in sorted(stage.rglob("*"))
            if path.is_file()
        }
        if apart and not dry_run:
            _write_private_labels(source, apart)
        if not dry_run:
            _upload(stage, repository, public, manifest)
    return Publication(repository, not public, not dry_run, files, apart)
