"""`manifest.json`: what a dataset folder holds and how it was made."""

from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from textrbl_ds._util.arrays import Ints, scramble
from textrbl_ds.dataset import migration
from textrbl_ds.dataset.configs import Config
from textrbl_ds.defaults import DEFAULT_TRACKER
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SPLITS = ("train", "validation", "test")
MANUAL_SUBSET = "manual"  # its name among the splits' label files
DIFFICULTIES = ("easy", "general", "hard")


def difficulty_of(instances: int) -> str:
    """The paper's levels: easy up to 3 instances, general up to 8, and hard beyond."""
    return DIFFICULTIES[(instances > 3) + (instances > 8)]


def image_ids(video_id: str, frames: Ints) -> Ints:
    """A 53-bit hash of the video's name and each frame number, so that JavaScript and float64 hold it exactly."""
    seed = np.uint64(int.from_bytes(sha256(video_id.encode()).digest()[:8]))
    return (scramble(seed + frames.astype(np.uint64)) >> np.uint64(11)).astype(np.int64)


class Labelling(msgspec.Struct, frozen=True):
    """The options that make a clip's labels of its label file."""

    tracker: str = DEFAULT_TRACKER
    retrack: bool = False
    detect_failure: bool = True


class Parameters(msgspec.Struct, frozen=True):
    """The options that a later build keeps unless it is given others."""

    image_format: str = "jpeg"
    quality: int = 93
    blur_n: int | None = None  # if set, `blur` is the paper's Eq. 1 with this N
    labelling: Labelling = Labelling()  # for videos that are added; each video keeps its own


class StoredFile(msgspec.Struct, frozen=True):
    """One file of a dataset, with what tells that it is whole."""

    path: str  # relative to the dataset folder
    bytes: int
    sha256: str


class VideoEntry(msgspec.Struct, frozen=True, kw_only=True):
    """One video of a dataset: its frames, where they came from, and its file in each config."""

    video_id: str
    split: str
    split_chosen: bool = False  # by the user, so that no automatic choice moves it
    start: int
    end: int  # the last frame
    width: int
    height: int
    fps: float
    difficulty: str | None  # None where the labels are hidden
    scene: str | None = None
    lighting: str | None = None
    origin: str | None = None  # set for footage that `textrbl sample` rendered
    instances: int = 0
    boxes: int = 0
    lost_boxes: int = 0
    tracker: str | None = None  # None where the label file was complete
    source: str = ""
    source_frames: int = 0
    source_sha256: str = ""
    corrections: tuple[str, ...] = ()  # as in `Video`
    cuts: tuple[int, ...] = ()  # the first frames of new shots, from `start` to the frame after `end`
    labelling: Labelling | None = None
    recipe: str = ""  # a hash of all that the labels depend on
    format_1_parameters: dict[str, Any] | None = None  # where `recipe` is still that format's, what went into it
    files: dict[str, StoredFile] = {}

    @property
    def frames(self) -> range:
        return range(self.start, self.end + 1)

    @property
    def size(self) -> Size:
        return self.width, self.height


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """A whole dataset, as `read_manifest` gives it."""

    format: str
    format_version: int
    package_version: str
    parameters: Parameters
    configs: tuple[Config, ...]  # Raw is the first
    descriptions: dict[str, str] = {}  # of the configs, by name, for readers that do not know the degradations
    videos: list[VideoEntry]
    labels: dict[str, StoredFile] = {}  # by split, and `MANUAL_SUBSET`
    hidden_splits: list[str] = []
    # The rest name footage by its `source_sha256`.
    same_footage: list[tuple[str, str]] = []  # pairs that show the same pictures
    former_splits: dict[str, str] = {}  # of footage that has left the dataset
    ever_published: list[str] | None = None  # on the Hub: all whose labels the repository's history may hold

    @property
    def config_names(self) -> tuple[str, ...]:
        return tuple(config.name for config in self.configs)

    @property
    def splits(self) -> list[str]:
        """Those that have videos."""
        return [split for split in SPLITS if self.in_split(split)]

    @property
    def open_splits(self) -> list[str]:
        """Those that have videos and show their labels."""
        return [split for split in self.splits if split not in self.hidden_splits]

    @property
    def is_sample(self) -> bool:
        return any(video.origin for video in self.videos)

    def in_split(self, split: str) -> list[VideoEntry]:
        """The videos of one split."""
        return [video for video in self.videos if video.split == split]

    def stored_files(self) -> list[StoredFile]:
        """Every file of rows, and then those of labels."""
        return [*(file for video in self.videos for file in video.files.values()), *self.labels.values()]

    def encode(self) -> bytes:
        """As `manifest.json`."""
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class _Header(msgspec.Struct):
    format: str
    format_version: int
    configs: object = None  # format 1 has none, unless this release published it


def read_manifest(path: Path) -> Manifest:
    """Of this or any earlier format. `format_version` stays the stored one, which the other files follow."""
    try:
        data = path.read_text("utf-8-sig")
        header = msgspec.json.decode(data, type=_Header)
        if header.format != "textrbl":
            raise InputError(f"{path}: this is not a textrbl manifest.")
        if header.format_version > FORMAT_VERSION:
            raise InputError(f"{path}: format version {header.format_version} needs a newer textrbl. Upgrade it.")
        if header.configs is None:
            manifest = msgspec.convert(migration.manifest_from_format_1(msgspec.json.decode(data)), Manifest)
        else:
            manifest = msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, UnicodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: this is not a textrbl manifest, or it is damaged ({error}).") from None
    if not manifest.configs or any(set(video.files) != set(manifest.config_names) for video in manifest.videos):
        raise InputError(f"{path}: it is damaged: its videos do not have a file for each of its configs.")
    for file in manifest.stored_files():
        if Path(file.path).is_absolute() or ".." in Path(file.path).parts:
            raise InputError(f"{path}: it lists {file.path!r}, which is outside the dataset's folder.")
    return manifest
