"""A large COCO file is read in pieces, and must give what a small one gives."""

import json
from pathlib import Path

import pytest

from textrbl_ds import InputError
from textrbl_ds.formats import read_labels
from textrbl_ds.formats.parsing import document, json_stream


def write_coco(extra, odd):
    images = [{"id": 50 - n, "file_name": f"{n % 2}/{n // 2}.jpg", "width": 90, "height": 60} for n in range(20)]
    annotations = [
        {"id": n, "image_id": 50 - n % 17, "bbox": [n, 1, 9.5, 4], "area": 38, "iscrowd": int(n == 70), **extra}
        for n in range(90)
    ]
    annotations[60] |= odd
    Path("a.json").write_text(json.dumps({"images": images, "annotations": annotations}))


@pytest.fixture
def as_large(monkeypatch):
    def shrink_pieces():
        monkeypatch.setattr(json_stream, "PIECE_BYTES", 800)
        monkeypatch.setattr(document, "_HEAD_BYTES", 100)

    return shrink_pieces


@pytest.mark.parametrize("extra", [{}, {"segmentation": [[0, 0, 9, 1, 9, 5, 0, 4]], "utf8_string": "é", "ignore": 0}])
@pytest.mark.parametrize(
    "odd", [{}, {"image_id": "40"}, {"iscrowd": True}, {"Text": "###"}, {"attributes": {"rotation": 30, "track_id": 2}}]
)
def test_pieces_read_as_the_whole(extra, odd, as_large, monkeypatch):
    write_coco(extra, odd)
    whole = read_labels("a.json")
    as_large()
    monkeypatch.delattr(document.Document, "json")
    pieces = read_labels("a.json")
    assert len(whole.boxes) == 90 and whole.boxes.ignore[70] and pieces.boxes.to_records() == whole.boxes.to_records()
    assert (pieces.frames, pieces.sizes) == (whole.frames, whole.sizes)


@pytest.mark.parametrize("odd", [{"image_id": 7}, {"bbox": [1, 1, -2, 3]}])
def test_a_bad_annotation_is_named_by_its_place_in_the_file(odd, as_large):
    write_coco({}, odd)
    as_large()
    with pytest.raises(InputError, match="record 61"):
        read_labels("a.json")
