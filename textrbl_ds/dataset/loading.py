"""`load`: a dataset through the `datasets` library."""

import glob
from hashlib import sha256
from typing import Any

from textrbl_ds._util.files import PathLike
from textrbl_ds.dataset.manifest import Manifest
from textrbl_ds.dataset.reading import Dataset
from textrbl_ds.defaults import DEFAULT_FOLDER, RAW


def content_hash(manifest: Manifest, config: str) -> str:
    """Changes whenever a row of the config does. `datasets` keys its cache on it, so that no old row is served."""
    files = (video.files[config] for video in manifest.videos)
    return sha256("".join(file.path + file.sha256 for file in files).encode()).hexdigest()[:32]


def load(
    config: str = RAW, split: str | None = None, dataset: PathLike = DEFAULT_FOLDER, streaming: bool = False
) -> Any:
    """One config of a dataset folder or Hub id: a `datasets.Dataset` for one split, else a `DatasetDict`.

    Args:
        config: Such as `raw`, `blur` or `lr4x`.
        split: Only this one is downloaded and prepared.
        dataset: A folder, or `OWNER/NAME` on the Hub.
        streaming: Read the rows as they are asked for, with no copy in the cache.
    """
    import datasets

    source = Dataset(dataset)
    source.config(config)
    splits = [split] if split else source.manifest.splits
    root = "" if source.on_hub else glob.escape(source.folder.resolve().as_posix()) + "/"
    files = {name: [root + video.files[config].path for video in source.videos(name)] for name in splits}
    location = source.location if source.on_hub else str(source.folder.resolve())
    return datasets.load_dataset(location, config, split=split, data_files=files, streaming=streaming)
