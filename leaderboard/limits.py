"""What a submission may be. The paper's test split in three configs is about 110,000 boxes, or 20 MB of JSON."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from textrbl_ds.boxes import Boxes
from textrbl_ds.errors import InputError

MAX_BYTES = 150_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_RECORDS = 2_000_000
MAX_BOXES_A_FRAME = 5_000
CHECKS_A_SUBMISSION = 10  # checks and refused files have this many times that allowance
SUFFIXES = (".json", ".jsonl", ".csv", ".parquet")
_LENGTHS = {"name": 80, "description": 2000, "link": 500, "training data": 500}


def checked_text(field: str, text: str | None) -> str:
    text = (text or "").strip()
    if len(text) > _LENGTHS[field]:
        raise InputError(f"The {field} has {len(text):,} characters; the limit is {_LENGTHS[field]:,}.")
    text = "".join(char if char == "\n" or unicodedata.category(char) not in ("Cc", "Cs") else " " for char in text)
    if field == "name" and not (text := " ".join(text.split())):
        raise InputError("The entry needs a name.")
    if field == "link" and text and not re.fullmatch(r"https?://\S+", text):
        raise InputError("The link must begin with https:// or http://, and hold no space.")
    return text


def _parquet_extent(path: Path) -> tuple[int, int]:
    """Rows and unpacked bytes, from the footer alone; nothing for a file that the reader will refuse."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(path)
    except (pa.ArrowException, OSError):
        return 0, 0
    groups = (footer.row_group(number) for number in range(footer.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    return footer.num_rows, sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


def checked_bytes(path: Path, shown_as: str) -> bytes:
    """The file's content, if parsing it is within the limits."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{shown_as}: a submission is {', '.join(SUFFIXES)}. Convert it with `textrbl convert`.")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise InputError(
            f"{shown_as}: it has {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:,.0f} MB. Parquet is smaller."
        )
    data = path.read_bytes()
    if suffix == ".parquet":
        records, unpacked = _parquet_extent(path)
        if unpacked > MAX_UNPACKED_BYTES:
            raise InputError(f"{shown_as}: it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB.")
    elif suffix == ".csv":
        records = max(data.count(b"\n"), data.count(b"\r")) - 1
    else:
        records = max(data.count(b"{") - 1, data.count(b"[") // 3)
    if records > MAX_RECORDS:
        raise InputError(f"{shown_as}: it has more than the limit of {MAX_RECORDS:,} records. Drop the lowest scores.")
    return data


def check_crowding(boxes: Boxes) -> None:
    places = boxes.places
    order = np.argsort(places)
    crowded = np.zeros(len(boxes), dtype=bool)
    crowded[order[MAX_BOXES_A_FRAME:]] = places[order[MAX_BOXES_A_FRAME:]] == places[order[:-MAX_BOXES_A_FRAME]]
    boxes.refuse(crowded, f"its frame has more than the limit of {MAX_BOXES_A_FRAME:,} boxes. Drop the lowest scores.")
