"""`ServedLabels`: the test labels that a board ranks by, as they were at one moment."""

from dataclasses import dataclass, replace
from pathlib import Path

from textrbl_ds import __version__
from textrbl_ds._util.files import PathLike
from textrbl_ds.dataset import Dataset
from textrbl_ds.dataset.manifest import DIFFICULTIES, MANIFEST
from textrbl_ds.defaults import RAW
from textrbl_ds.eval.inputs.truth import Truth, dataset_truth
from textrbl_ds.eval.metrics.reading import has_transcripts
from textrbl_ds.leaderboard.entry import short_hash

SPLIT = "test"


def manifest_stamp(location: PathLike) -> tuple[int, int] | None:
    """Changes when a dataset folder is built again. None for a Hub id, or while there is no manifest."""
    try:
        status = (Path(location) / MANIFEST).stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino


@dataclass(frozen=True, eq=False)
class ServedLabels:
    """A dataset's test split, with what tells whether it has changed since."""

    dataset: Dataset
    truth: Truth
    stamp: tuple[int, int] | None
    # A hash of all that a result depends on: the fingerprint, and the manual subset, configs and release too.
    basis: str
    has_transcripts: bool

    @classmethod
    def load(cls, location: PathLike) -> "ServedLabels":
        """From a dataset folder or Hub id."""
        stamp, dataset = manifest_stamp(location), Dataset(location)
        # Messages go to strangers, so they do not say where the labels are.
        truth = replace(dataset_truth(dataset, SPLIT), source=f"the {SPLIT} split", fixed_split=True)
        manual = None if truth.manual is None else truth.manual.fingerprint()
        basis = short_hash(repr((truth.fingerprint, manual, truth.configs, truth.groups, __version__)).encode())
        return cls(dataset, truth, stamp, basis, has_transcripts(truth.boxes))

    @property
    def configs(self) -> list[str]:
        """Their names, with Raw first."""
        return list(self.truth.configs)

    @property
    def has_frames(self) -> bool:
        """Whether the dataset is a folder with its images, and not the labels alone."""
        return (self.dataset.folder / self.dataset.videos(SPLIT)[0].files[RAW].path).is_file()

    @property
    def difficulties(self) -> list[str]:
        """Those that a test video has, easiest first."""
        return [level for level in DIFFICULTIES if level in self.truth.groups["difficulty"]]
