"""Opening footage: a video file, a folder of numbered frames, or a photograph (a one-frame video)."""

from pathlib import Path

from textrbl_ds._util.files import IMAGE_SUFFIXES, PathLike
from textrbl_ds.boxes.fields import name_of
from textrbl_ds.errors import InputError
from textrbl_ds.video.base import Video
from textrbl_ds.video.file import VideoFile
from textrbl_ds.video.sequence import ImageSequence


def video_id_of(path: Path) -> str:
    """The name that records give this footage: a file's stem, or a folder's name."""
    return name_of(path.absolute().name if path.is_dir() else path.stem)


def open_video(path: PathLike, threads: int = 0) -> Video:
    """Open footage, to read its frames as a player shows them.

    Args:
        path: A video file, a folder of numbered images, or one image.
        threads: The decoder's share of the cores; 0 lets it choose.

    Returns:
        A `Video` with `length`, `size`, `fps`, `timestamps`, `frames()` and `frame(index)`.

    Raises:
        InputError: If it is missing, cut off or not footage.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: there is no such file.")
    kind = ImageSequence if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES else VideoFile
    return kind(path, threads)
