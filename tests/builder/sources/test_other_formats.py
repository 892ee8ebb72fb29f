"""Source folders whose labels are other tools' files."""

from pathlib import Path

import pytest
from helpers import box, clip, street, write_json
from PIL import Image

from textrbl_ds import Boxes, write_boxes
from textrbl_ds.builder.sources.clip_labels import read_clip_labels
from textrbl_ds.builder.sources.finding import labelled_clips
from textrbl_ds.video.reading import open_video

WORD = [40, 45, 80, 45]


def found(source="set"):
    clips, notes = labelled_clips(Path(source))
    return {each.video_id: read_clip_labels(each, open_video(each.path)) for each in clips}, notes


def save(path, text=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(street()).save(path) if text is None else Path(path).write_text(text)


@pytest.mark.parametrize(
    ("image", "label", "text"),
    [
        ("images/train/1001.jpg", "labels/train/1001.txt", "0 0.25 0.375 0.25 0.25"),
        ("JPEGImages/1001.jpg", "gt/1001.txt", "0 0.125 0.25 0.375 0.25 0.375 0.5 0.125 0.5"),
        ("images/1001.jpg", "labels/0001001.txt", "40,45,80,45,120,45,120,90,80,90,40,90,####OPEN"),
        (
            "Images/1001.jpg",
            "gt/poly_gt_1001.txt",
            "x: [[40 120 80]], y: [[45 45 90]], ornt: [], transcriptions: ['A']",
        ),
        ("1001.frame000012.jpg", "gt_1001.frame000012.txt", "40,45,120,45,120,90,40,90,OPEN"),
    ],
)
def test_photographs(image, label, text):
    save(f"set/{image}")
    save(f"set/{label}", text)
    ((name, labels),) = found()[0].items()
    assert (name, labels.boxes.bbox.tolist(), labels.frames) == (Path(image).stem, [WORD], range(1))


def test_one_file_for_folders_that_repeat_a_name():
    image = '<image><imageName>{}/1.jpg</imageName><taggedRectangle x="{}"'
    image += ' y="45" width="80" height="45" offset="2"/></image>'
    save("set/words.xml", f"<tagset>{image.format('may', 10)}{image.format('june', 20)}</tagset>")
    for folder in ("may", "june"):
        save(f"set/{folder}/1.jpg")
    labels, notes = found()
    assert {name: each.boxes.bbox[0, 0] for name, each in labels.items()} == {"may_1": 10, "june_1": 20}
    assert sum("rotation or offset" in note for note in notes) == 1


@pytest.mark.parametrize(("format", "name"), [("coco", "v.json"), ("icdar-image", "v.zip"), ("yolo-obb", "v.zip")])
def test_cvats_frame_names_in_any_format_are_the_frames_of_the_video_beside_it(format, name):
    clip("v", frames=4, folder="set").with_suffix(".json").unlink()
    records = [box(0, WORD, f"frame_{number:06}") for number in (1, 2)]
    write_boxes(Boxes.from_records(records), f"set/{name}", format, (320, 180))
    labels = found()[0]["v"]
    assert (labels.boxes.frame.tolist(), labels.complete, labels.frames) == ([1, 2], True, range(1, 3))


def test_what_a_reader_passes_over_is_a_note_of_the_clip():
    save("set/a.jpg")
    write_json("set/a.json", {"shapes": [{"shape_type": "circle", "points": [[1, 2], [3, 4]]}]})
    assert "circle: 1" in found()[0]["a"].notes[0]
