import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from helpers import clip, write_json

from textrbl_ds import InputError
from textrbl_ds.builder import build
from textrbl_ds.builder.pipeline import rows
from textrbl_ds.dataset import Dataset, image_index
from textrbl_ds.dataset.image_index import ImageIndex
from textrbl_ds.dataset.images import stored_images


def built(**options):
    clip()
    write_json("clips/shop.json", [{"frame": 2, "bbox": [40, 60, 80, 24], "keyframe": False}])
    build("clips", configs="raw", **options)
    return Dataset().rows_file(Dataset().video("shop"), "raw")


def assert_same_as_in_order(index, path, start):
    in_order = {image.frame: image.data for image in stored_images(path, start, range(10**6))}
    assert in_order and {frame: index.image(frame) for frame in reversed(in_order)} == in_order


def test_no_row_group_is_read_even_after_a_build_replaces_the_file(monkeypatch):
    monkeypatch.setattr(rows, "GROUP_ROWS", 4)
    monkeypatch.delattr(image_index, "stored_images")
    index = ImageIndex(path := built(), 2)
    assert_same_as_in_order(index, path, 2)
    assert_same_as_in_order(index, built(image_format="png"), 2)


def test_no_row_group_of_a_released_dataset_is_read(monkeypatch):
    monkeypatch.delattr(image_index, "stored_images")
    for release in (Path(__file__).parents[2] / "released").glob("*.zip"):
        shutil.unpack_archive(release, release.stem)
    paths = list(Path().glob("**/raw/*/*.parquet"))
    assert paths
    for path in paths:
        assert_same_as_in_order(ImageIndex(path, 0), path, 0)


@pytest.mark.parametrize("options", [{}, {"compression": "none"}, {"compression": "none", "use_dictionary": False}])
def test_a_file_that_another_tool_wrote_again(options):
    pq.write_table(pq.read_table(built()), "again.parquet", row_group_size=3, **options)
    assert_same_as_in_order(ImageIndex(Path("again.parquet"), 2), Path("again.parquet"), 2)


def test_a_cut_off_file_is_named():
    (path := built()).write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"shop\.parquet: this file is damaged"):
        ImageIndex(path, 2).image(2)
