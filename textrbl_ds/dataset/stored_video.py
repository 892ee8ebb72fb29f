"""One video of a built dataset, in one config, as a `Video`."""

from collections.abc import Iterator
from pathlib import Path

from textrbl_ds.dataset.manifest import VideoEntry
from textrbl_ds.dataset.reading import Dataset
from textrbl_ds.video.base import Video
from textrbl_ds.video.frames import Frame


class StoredVideo(Video):
    """Frames keep their numbers in the footage, so only those of `entry.frames` exist. Times are by the frame rate."""

    def __init__(self, dataset: Dataset, entry: VideoEntry, config: str) -> None:
        self._dataset, self._entry, self._config = dataset, entry, dataset.config(config)
        self.path, self.length = Path(entry.files[self._config.name].path), entry.frames.stop
        self.size, self.fps = self._config.size_of(entry.size), entry.fps
        self.timestamps = [index / entry.fps for index in range(self.length)]

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        wanted = range(self.length)[max(start, self._entry.start) : stop]
        return self._dataset.frames(self._entry, self._config.name, wanted) if wanted else iter(())
