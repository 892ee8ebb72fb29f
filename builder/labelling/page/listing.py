"""`ClipListing`: a source folder's clips, looked up for every request without searching the folder each time."""

import os
from pathlib import Path

from textrbl_ds.builder.sources.clips import Clip
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.builder.sources.settings import settings_file
from textrbl_ds.errors import InputError


class ClipListing:
    """The videos and folders of frames of `source`, as they are now."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self._found: tuple[object, dict[str, Clip]] = None, {}  # under the `_stamp` that the folder had

    def _stamp(self) -> object:
        """All that a clip depends on whose label file lies beside it."""
        if not self.source.is_dir():
            return None
        settings = settings_file(self.source)
        return set(os.listdir(self.source)), settings.read_bytes() if settings.is_file() else None  # noqa: PTH208

    def all(self) -> dict[str, Clip]:
        """Search the folder, and give its clips by name."""
        stamp = self._stamp()
        clips = {clip.video_id: clip for clip in find_clips(self.source)[0] if not clip.is_photograph}
        self._found = stamp, clips
        return clips

    def named(self, name: str) -> Clip:
        """One clip. Raises `InputError` if it is gone."""
        stamp, clips = self._found
        clip = clips.get(name)
        if not (clip and self._has_own_file(clip) and stamp == self._stamp()):
            clip = self.all().get(name)
        if clip is None:
            raise InputError(f"There is no clip {name!r} in {self.source} any more.")
        return clip

    def _has_own_file(self, clip: Clip) -> bool:
        return not clip.gathered and [file.parent for file in clip.label_files] == [self.source]
