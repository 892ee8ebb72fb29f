"""How large a submission may be. The paper's test split in three configs is about 110,000 boxes, or 20 MB of JSON."""

import io
import zipfile
import zlib
from pathlib import Path, PurePath
from typing import NamedTuple

from textrbl_ds.errors import InputError

MAX_BYTES = 150_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_RECORDS = 2_000_000
MAX_ZIPPED_FILES = 200_000
MAX_BOXES_A_FRAME = 5_000
CHECKS_A_SUBMISSION = 10  # checks and refused files have this many times that allowance, and so have edits
SUFFIXES = (".json", ".jsonl", ".csv", ".parquet", ".zip")
TOO_LARGE = f"The file is larger than the limit of {MAX_BYTES / 1e6:,.0f} MB. Zip it, or write it as Parquet."


class _Extent(NamedTuple):
    """What parsing a file would take, found without parsing it."""

    records: int
    unpacked_bytes: int


def _parquet_extent(data: bytes) -> _Extent:
    """From the footer alone; nothing for a file that the reader will refuse."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(pa.BufferReader(data))
    except (pa.ArrowException, OSError):
        return _Extent(0, 0)
    groups = (footer.row_group(number) for number in range(footer.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    return _Extent(footer.num_rows, sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks))


def _extent(data: bytes, name: str) -> _Extent:
    suffix = PurePath(name).suffix.lower()
    if suffix == ".parquet":
        return _parquet_extent(data)
    if suffix == ".xml":
        return _Extent(data.count(b"<") // 6, len(data))  # a quad is four points between two tags
    lines = max(data.count(b"\n"), data.count(b"\r")) - 1 if suffix != ".json" else 0
    return _Extent(max(lines, data.count(b"{") - 1, data.count(b"[") // 3), len(data))


def _zip_extent(data: bytes, name: str) -> _Extent:
    if data.count(b"PK\x01\x02") > MAX_ZIPPED_FILES:  # each file's mark in the zip's directory
        raise InputError(f"{name}: it holds more than the limit of {MAX_ZIPPED_FILES:,} files. Put the records in one.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if (stated := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
            return _Extent(0, stated)
        # Python bounds what a member unpacks to for these two methods only.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise InputError(f"{name}: it uses a rare kind of compression. Zip it again with the usual one, Deflate.")
        extents = [_extent(archive.open(member).read(member.file_size), member.filename) for member in members]
    return _Extent(sum(each.records for each in extents), sum(each.unpacked_bytes for each in extents))


def check_kind_and_size(path: Path, name: str) -> None:
    """What can be told before a file is read or sent. Messages call it `name`."""
    if not path.is_file():
        raise InputError(f"{name}: {'this is a folder. Zip it' if path.is_dir() else 'there is no such file'}.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{name}: a submission is {', '.join(SUFFIXES)}. Zip it, or use `textrbl convert`.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{name}: {TOO_LARGE}")


def checked_bytes(path: Path, name: str) -> bytes:
    """The file's content, if parsing it is within the limits. Messages call it `name`."""
    check_kind_and_size(path, name)
    data = path.read_bytes()
    try:
        extent = _zip_extent(data, name) if path.suffix.lower() == ".zip" else _extent(data, path.name)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError) as error:
        raise InputError(f"{name}: this is not a readable zip file ({error}).") from None
    if extent.unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"{name}: it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:,.0f} MB.")
    if extent.records > MAX_RECORDS:
        raise InputError(f"{name}: it has more than the limit of {MAX_RECORDS:,} records. Drop the lowest scores.")
    return data
