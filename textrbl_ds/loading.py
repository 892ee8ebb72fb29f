"""`load`: a dataset through the `datasets` library."""

from hashlib import sha256
from typing import Any

from textrbl_ds.dataset import DEFAULT_FOLDER, Dataset
from textrbl_ds.files import PathLike
from textrbl_ds.manifest import Manifest


def content_hash(manifest: Manifest, config: str) -> str:
    """Changes whenever a row of the config does. `datasets` keys its cache on it, so that no old row is served."""
    files = (video.files[config] for video in manifest.videos)
    return sha256("".join(file.path + file.sha256 for file in files).encode()).hexdigest()[:32]


def load(
    config: str = "raw", split: str | None = None, dataset: PathLike = DEFAULT_FOLDER, streaming: bool = False
) -> Any:
    """One config of a dataset folder or Hub id: a `datasets.Dataset` for one split, else a `DatasetDict`.

    Only the split asked for is downloaded and prepared.
    """
    import datasets

    source = Dataset(dataset)
    source.config(config)
    splits = [split] if split else source.manifest.splits
    files = {name: [video.files[config].path for video in source.videos(name)] for name in splits}
    location = source.location if source.on_hub else str(source.folder.resolve())
    return datasets.load_dataset(location, config, split=split, data_files=files, streaming=streaming)
