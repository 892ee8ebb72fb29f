"""`labels/SPLIT.parquet`: records in Raw pixels, with one more column for each smeared config."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from textrbl_ds._util.arrays import Floats
from textrbl_ds._util.files import write_atomically
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import migration
from textrbl_ds.formats.parsing.document import Document

_SMEAR = "smear/"


@dataclass(frozen=True)
class StoredLabels:
    """Boxes with their smears."""

    boxes: Boxes
    smears: Mapping[str, Floats] = field(default_factory=dict)  # by config; one value a row of `boxes`

    def smear(self, config: str) -> Floats:
        """Raw pixels for each row; NaN where it is not known, or the config has none."""
        return self.smears.get(config, np.full(len(self.boxes), np.nan))

    def by_video(self) -> Iterator[tuple[str, "StoredLabels"]]:
        """For labels as they were read from a file."""
        for name, boxes in self.boxes.by_video():
            yield name, StoredLabels(boxes, {config: smear[boxes.record - 1] for config, smear in self.smears.items()})

    @classmethod
    def concat(cls, parts: Sequence["StoredLabels"], configs: Sequence[str]) -> "StoredLabels":
        """`parts` end to end, with the smears of `configs`."""
        smears = {config: np.concatenate([np.empty(0), *(part.smear(config) for part in parts)]) for config in configs}
        return cls(Boxes.concat([part.boxes for part in parts]), smears)

    def write(self, path: Path) -> None:
        """As Parquet, which `read_stored_labels` reads."""
        from textrbl_ds.formats.parsing import parquet

        extra = {_SMEAR + config: smear for config, smear in self.smears.items()}
        write_atomically(path, parquet.table_bytes(self.boxes, extra=extra))


def read_stored_boxes(path: Path, format_version: int, quads: bool = True) -> Boxes:
    """Without their quads they load in a third of the time."""
    from textrbl_ds.formats.parsing import parquet

    columns = parquet.read_columns(Document(str(path), path.read_bytes()), without=() if quads else ("quad",))
    boxes = Boxes.from_columns(columns, str(path))
    return migration.labels_from_format_1(boxes) if format_version == 1 else boxes


def read_stored_labels(path: Path, format_version: int, quads: bool = True) -> StoredLabels:
    """The boxes with their smears."""
    from textrbl_ds.formats.parsing import parquet

    return StoredLabels(read_stored_boxes(path, format_version, quads), parquet.read_numbers(path, _SMEAR))
