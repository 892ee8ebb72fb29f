import json
from pathlib import Path

import numpy as np
import pytest
from helpers import box, clip, psnr, street, textrbl, with_word, write_json
from PIL import Image

from textrbl_ds import Boxes, InputError, load, write_boxes
from textrbl_ds.builder import build, render_sample, verify
from textrbl_ds.builder.sources.finding import find_clips
from textrbl_ds.dataset import Dataset

LINE = "40,60,120,60,120,84,40,84,OPEN\n"


def frames(numbers, keyframes):
    write_json("clips/shop.json", keyframes).with_suffix("").mkdir()
    for number in numbers:
        Image.fromarray(with_word(street(), (40 + 2 * number, 60, 80, 24))).save(f"clips/shop/f{number:03}.png")


def keyframe(frame):
    return {"frame": frame, "instance_id": 1, "bbox": [40 + 2 * frame, 60, 80, 24]}


def test_a_gap_that_could_shift_a_label_is_refused():
    frames([0, 1, 2, 3, 5, 6, 7], [keyframe(0), keyframe(6)])
    with pytest.raises(InputError, match=r"gap between f003\.png and f005\.png"):
        build("clips")
    write_json("clips/shop.json", [keyframe(0)])
    assert build("clips").videos[0].frames == 7


def test_a_stray_image_is_no_frame():
    frames(range(4), [keyframe(0)])
    Image.fromarray(street(seed=4)).save("clips/shop/cover.png")
    result = build("clips")
    assert result.videos[0].frames == 4 and any("cover.png" in note for note in result.notes)
    assert Dataset().labels("test").bbox[-1] == pytest.approx([46, 60, 80, 24], abs=0.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Clips.csv", "video_id,split\nshop,train\n"),
        ("clips.csv", "video_id,set\nshop,Training\n"),
        ("CLIPS.CSV", "File name;Subset\nshop.mp4;train\n"),
        ("clips.csv", "video_id,used for,notes\nshop,train,windy\n"),
    ],
)
def test_the_users_split_is_found_however_it_is_headed(name, text):
    Path(clip().parent / name).write_text(text)
    (found,), notes = find_clips(Path("clips"))
    assert found.settings.split == "train" and len(notes) == ("notes" in text)


def test_one_label_file_for_many_videos():
    for seed, name in enumerate("abc"):
        clip(name, seed=seed).with_suffix(".json").unlink()
    records = [box(0, (40, 60, 80, 24), name, text=name) for name in "ab"]
    write_json("clips/all.json", records)
    write_json("clips/preds.json", [box(0, video_id="c", score=0.5)])
    result = build("clips", split="test")
    assert set(Dataset().labels("test").text) == {"a", "b"} and any("c.mp4 has no label" in n for n in result.notes)
    write_json("clips/all.json", [records[0], records[1] | {"text": "B"}])
    assert [video.work for video in build("clips").videos] == ["unchanged", "relabelled"]


def photograph(path, seed, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(with_word(street(seed=seed), (40, 60, 80, 24))).save(path, **options)


def label(path, text=LINE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.mark.parametrize(
    ("images", "labels", "text", "given"),
    [
        ("img_{}.jpg", "gt_img_{}.txt", LINE, ""),
        ("images/img_{}.jpg", "gt/gt_img_{}.txt", LINE, ""),
        ("images/img_{}.jpg", "gt/gt_img_{}.txt", LINE, "images"),
        ("Imgs/img_{}.JPG", "Gts/img_{}.JPG.txt", LINE, ""),
        ("train/img_{}.JPG", "train/img_{}.gt", "0 0 40 60 80 24 0.0\n", ""),
    ],
)
def test_photographs_as_they_were_downloaded(images, labels, text, given):
    for number in range(5):
        photograph(f"set/{images.format(number)}", number)
    for number in range(4):
        label(f"set/{labels.format(number)}", text * (number > 0))
    result = build(Path("set", given), split="test")
    assert [(video.video_id, video.frames) for video in result.videos] == [(f"img_{n}", 1) for n in range(4)]
    assert Dataset().labels("test").bbox.tolist() == [[40, 60, 80, 24]] * 3 and verify().ok
    assert any("1 photograph(s) have no labels" in note and "img_4" in note for note in result.notes)


def test_train_and_test_folders_keep_their_splits_though_their_names_repeat():
    for seed, (images, labels) in enumerate(
        (("ch4_training_images", "ch4_training_gt"), ("ch4_test_images", "Test_Task1_GT"))
    ):
        photograph(f"set/{images}/img_1.jpg", seed)
        label(f"set/{labels}/gt_img_1.txt", LINE.replace("OPEN", images))
    assert [(video.video_id, video.split) for video in build("set").videos] == [
        ("test_img_1", "test"),
        ("train_img_1", "train"),
    ]
    assert Dataset().labels("train").text.tolist() == ["ch4_training_images"]


def test_photographs_with_one_coco_file():
    for number in range(2):
        photograph(f"set/images/p{number}.jpg", number)
    write_boxes(
        Boxes.from_records([box(0, (40, 60, 80, 24), f"p{n}") for n in range(2)]), "set/annotations/all.json", "coco"
    )
    assert [video.instances for video in build("set").videos] == [1, 1]


def test_a_jpeg_keeps_its_bytes_unless_it_needs_a_turn_and_its_blur_is_a_shake():
    turned = Image.Exif()
    turned[0x0112] = 3
    photograph("set/plain.jpg", 0, progressive=True)
    photograph("set/turned.jpg", 1, exif=turned)
    for name in ("plain", "turned"):
        label(f"set/gt_{name}.txt")
    build("set", split="test")
    dataset = Dataset()
    stored = {name: next(dataset.images(entry, "raw")).data for name, entry in dataset.entries.items()}
    assert [stored[name] == Path(f"set/{name}.jpg").read_bytes() for name in stored] == [True, False]
    raw, blur = (load(config, "test") for config in ("raw", "blur"))
    assert (
        psnr(raw[1]["image"], np.rot90(Image.open("set/turned.jpg"), 2))
        > 36
        > psnr(blur[0]["image"], np.asarray(raw[0]["image"]))
    )
    assert (blur[0]["objects"]["smear"], raw[0]["objects"]["smear"]) == ([3.2], [None])


def test_frames_that_each_have_a_label_file_are_one_video():
    for number in range(3):
        photograph(f"clips/v/v-{number}.jpg", 0)
        shape = {"label": "OPEN", "group_id": 1, "points": [[40, 60], [120, 84]]}
        write_json(f"clips/v/v-{number}.json", {"shapes": [shape], "imagePath": f"v-{number}.jpg"})
    assert [(video.video_id, video.frames, video.instances) for video in build("clips").videos] == [("v", 3, 1)]


def test_sample_names_the_photographs_that_it_does_not_film():
    for number, text in enumerate((LINE, LINE.replace("OPEN", "###"), None)):
        photograph(f"set/p{number}.jpg", number)
        if text:
            label(f"set/gt_p{number}.txt", text)
    done = textrbl("sample", "filmed", "--photos", "set", "--frames", 4, "--size", "128x96", "--json")
    assert json.loads(done.stdout)["videos"] == ["p0"] and "p1" in done.stderr and "p2.jpg" in done.stderr
    assert render_sample("filmed", photos="set", frames=4, size=(128, 96)).videos == ["p0"]
