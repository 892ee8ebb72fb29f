"""Reading the truth and the predictions that a command names."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textrbl_ds._util.arrays import reuse_freed_memory
from textrbl_ds._util.files import PathLike
from textrbl_ds._util.forking import head_start
from textrbl_ds.boxes import Boxes
from textrbl_ds.dataset import Dataset
from textrbl_ds.defaults import RAW
from textrbl_ds.errors import InputError, one_of
from textrbl_ds.eval.inputs.predictions import chosen_configs
from textrbl_ds.eval.inputs.truth import Truth, dataset_truth, file_truth
from textrbl_ds.eval.matching.hits import PROTOCOLS
from textrbl_ds.formats import read_submission, records

LARGE_BYTES = 1 << 22  # from here on, a file of records is worth reading beside the truth
Read = tuple[dict[str, Boxes], list[str]]  # predictions by config, and notes on what their reader passed over


@dataclass(frozen=True)
class LabelSource:
    """The options of `evaluate` that say what to score against."""

    dataset: PathLike
    split: str
    truth: Any
    format: str | None
    frames: str | None
    protocol: str

    def load(self) -> Truth:
        """The split of the dataset, or else the label file."""
        quads = PROTOCOLS[one_of("protocol", self.protocol, PROTOCOLS)] == "icdar"
        if self.truth is not None:
            try:
                return file_truth(self.truth, self.frames, self.format)
            except InputError as error:
                # The readers name the flag that every other command has.
                raise InputError(re.sub(r"(?<= )--from\b", "--truth-from", str(error))) from None
        if self.frames is not None:
            raise InputError("--frames goes with --truth; a dataset says which frames it has.")
        if self.format is not None:
            raise InputError("--truth-from goes with --truth.")
        return dataset_truth(Dataset(self.dataset), self.split, quads)


def _read(given: Any, name: str, config: str | None, format: str | None, truth: Truth | None) -> Read:
    """`truth` gives its frame sizes to a file that has only fractions of them."""
    notes: list[str] = []
    if not isinstance(given, str | os.PathLike):
        return chosen_configs(records.by_config(given, name), config), notes
    sizes = truth.sizes_by_video(config or RAW) if truth else None
    return chosen_configs(read_submission(given, format=format, notes=notes, sizes=sizes), config), notes


@contextmanager
def _meanwhile(given: Any, read: Callable[[], Read]) -> Iterator[Callable[[], Read | None]]:
    """Begins to read a large file. The block gets a function that waits for it; None means read it now."""
    if (
        not isinstance(given, str | os.PathLike)
        or not Path(given).is_file()
        or Path(given).stat().st_size < LARGE_BYTES
    ):
        yield lambda: None
        return
    reuse_freed_memory()
    if Path(given).suffix.lower() == ".parquet":  # Arrow lets other threads run, which no parser of text does
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(read).result
    else:
        with head_start(read) as result:
            yield result


def loaded(
    source: LabelSource, methods: Mapping[str, Any], config: str | None, formats: Mapping[str, str | None]
) -> tuple[Truth, Iterator[Read]]:
    """The truth, and each method's predictions in turn. A large first file is read while the truth is."""
    first, *others = methods

    def read(name: str, truth: Truth | None) -> Read:
        return _read(methods[name], name, config, formats[name], truth)

    with _meanwhile(methods[first], lambda: read(first, None)) as early:
        truth = source.load()
        ready = [early() or read(first, truth)]
    # Each file is let go before the next is read.
    return truth, (ready.pop() if ready else read(name, truth) for name in (first, *others))
