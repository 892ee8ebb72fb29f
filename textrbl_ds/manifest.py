"""`manifest.json`: what a dataset folder holds and how it was made."""

from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from textrbl_ds.arrays import Ints, scramble
from textrbl_ds.errors import InputError
from textrbl_ds.geometry import Size

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SPLITS = ("train", "validation", "test")
DIFFICULTIES = ("easy", "general", "hard")


def difficulty_of(instances: int) -> str:
    return DIFFICULTIES[(instances > 3) + (instances > 8)]


def image_ids(video_id: str, frames: Ints) -> Ints:
    """A 53-bit hash of the video's name and each frame number, so that JavaScript and float64 hold it exactly."""
    seed = np.uint64(int.from_bytes(sha256(video_id.encode()).digest()[:8]))
    return (scramble(seed + frames.astype(np.uint64)) >> np.uint64(11)).astype(np.int64)


class Parameters(msgspec.Struct, frozen=True):
    """Everything that decides the pixels."""

    blur_n: int = 5
    scale: int = 4
    image_format: str = "jpeg"
    quality: int = 93

    @property
    def configs(self) -> tuple[str, str, str]:
        return "raw", "blur", f"lr{self.scale}x"

    @property
    def blur_reach(self) -> int:
        """How many frames on each side of its own a blurred frame reads."""
        return (self.blur_n + 1) // 2

    def scale_of(self, config: str) -> int:
        return 1 if config in ("raw", "blur") else self.scale

    def size_in(self, config: str, size: Size) -> Size:
        return size[0] // self.scale_of(config), size[1] // self.scale_of(config)


class StoredFile(msgspec.Struct, frozen=True):
    path: str  # relative to the dataset folder
    bytes: int
    sha256: str


class VideoEntry(msgspec.Struct, frozen=True, kw_only=True):
    video_id: str
    split: str
    start: int
    end: int  # the last frame
    width: int
    height: int
    fps: float
    difficulty: str
    scene: str | None = None
    lighting: str | None = None
    origin: str | None = None  # set for footage that `textrbl sample` rendered
    instances: int = 0
    boxes: int = 0
    lost_boxes: int = 0
    model_labelled: bool = False  # some keyframes are a detector's suggestions that nobody accepted
    tracker: str | None = None  # None where the label file was complete
    source: str = ""
    source_frames: int = 0
    source_sha256: str = ""
    recipe: str = ""  # a hash of all that the rows depend on
    files: dict[str, StoredFile] = {}

    @property
    def frames(self) -> range:
        return range(self.start, self.end + 1)

    @property
    def size(self) -> Size:
        return self.width, self.height


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: str
    format_version: int
    package_version: str
    parameters: Parameters
    videos: list[VideoEntry]
    labels: dict[str, StoredFile] = {}  # by split, and "manual"
    hidden_splits: list[str] = []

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
        return [video for video in self.videos if video.split == split]

    def stored_files(self) -> list[StoredFile]:
        return [*(file for video in self.videos for file in video.files.values()), *self.labels.values()]

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class _Header(msgspec.Struct):
    format: str
    format_version: int


def read_manifest(path: Path) -> Manifest:
    try:
        data = path.read_text("utf-8-sig")
        header = msgspec.json.decode(data, type=_Header)
        if header.format != "textrbl":
            raise InputError(f"{path}: this is not a textrbl manifest.")
        if header.format_version > FORMAT_VERSION:
            raise InputError(f"{path}: format version {header.format_version} needs a newer textrbl. Upgrade it.")
        manifest = msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"{path}: this is not a textrbl manifest, or it is damaged ({error}).") from None
    for file in manifest.stored_files():
        if Path(file.path).is_absolute() or ".." in Path(file.path).parts:
            raise InputError(f"{path}: it lists {file.path!r}, which is outside the dataset's folder.")
    return manifest
