"""`Surroundings`: the other files of a label file's folder or zip, for formats that leave something to them."""

import os
import posixpath
import re
import zipfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from textrbl_ds._util.files import IMAGE_SUFFIXES
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.geometry import Size


class Surroundings:
    """Files are named as messages show them. Of what is not `trusted`, no image and nothing on the disk is opened."""

    def __init__(self, name: str, archive: zipfile.ZipFile | None = None, trusted: bool = True) -> None:
        self.name = name  # of the file, folder or zip that the user gave
        self._archive, self._trusted = archive, trusted
        self._images: dict[str, dict[str, str]] = {}

    def _member(self, name: str) -> str:
        return name.removeprefix(f"{self.name}/")

    def read(self, name: str) -> bytes | None:
        """A file's content, if it is there."""
        with suppress(KeyError, OSError):
            if self._archive:
                return self._archive.read(self._member(name))
            return Path(name).read_bytes() if self._trusted else None
        return None

    @cached_property
    def _archived(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for member in self._archive.namelist() if self._archive else ():
            folder, name = posixpath.split(member)
            folders.setdefault(folder, []).append(name)
        return folders

    def _images_for(self, folder: str) -> dict[str, str]:
        """By stem: those beside the labels, in the `images` that mirrors `labels`, or just above `labels`."""
        here = self._member(f"{folder}/").rstrip("/") if self._archive else Path(folder).absolute().as_posix()
        mirrored = re.sub(r"(?i)^(.*/|)labels(?=/|$)", r"\1images", here)
        found = {}
        for place in dict.fromkeys([*([posixpath.dirname(here)] if mirrored != here else []), mirrored, here]):
            with suppress(OSError):
                for name in self._archived.get(place, ()) if self._archive else os.listdir(place):  # noqa: PTH208
                    if name.lower().endswith(IMAGE_SUFFIXES):
                        found[name_of(name.rpartition(".")[0])] = posixpath.join(place, name)
        return found

    def image_size(self, label_file: str, stem: str) -> Size | None:
        """That of the image with this stem, where YOLO's layouts put it; None if there is none."""
        from textrbl_ds.video.frames import image_size

        if (folder := posixpath.dirname(label_file.replace(os.sep, "/"))) not in self._images:
            self._images[folder] = self._images_for(folder) if self._trusted else {}
        if (image := self._images[folder].get(stem)) is None:
            return None
        if not self._archive:
            return image_size(Path(image))
        with self._archive.open(image) as file:
            return image_size(file)  # type: ignore[arg-type]
