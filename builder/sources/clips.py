"""`Clip`: one piece of footage, with where its labels are and its settings."""

from dataclasses import dataclass, field
from pathlib import Path

from textrbl_ds._util.files import IMAGE_SUFFIXES
from textrbl_ds.builder.sources.settings import Settings
from textrbl_ds.errors import InputError
from textrbl_ds.formats import Labels, read_labels

LEAD_IN = 3  # frames before a clip's first, so that it is blurred as much as the rest


@dataclass(frozen=True)
class Clip:
    video_id: str
    path: Path  # a video, a folder of frames or a photograph
    label_files: tuple[Path, ...] = ()
    settings: Settings = field(default_factory=Settings)
    # Its labels, where they are not one file of its own: its part of a file for many, or a file for each frame.
    gathered: Labels | None = field(default=None, compare=False)

    @property
    def is_photograph(self) -> bool:
        return self.path.suffix.lower() in IMAGE_SUFFIXES and not self.path.is_dir()

    @property
    def label_file(self) -> Path:
        if len(self.label_files) > 1:
            names = " and ".join(
                file.name if file.parent == self.path.parent else str(file) for file in self.label_files
            )
            raise InputError(f"{self.path}: it has more than one label file ({names}). Keep one.")
        if not self.label_files:
            raise InputError(f"{self.path}: it has no label file. Write {self.video_id}.json, or use `textrbl label`.")
        return self.label_files[0]

    def read_labels(self) -> Labels:
        """As its file states them."""
        file = self.label_file
        return self.gathered or read_labels(file)
