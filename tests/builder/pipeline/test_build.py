import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from helpers import DATA, box, clip, needs_data, textrbl, write_json

from textrbl_ds import Boxes, InputError, read_boxes, write_boxes
from textrbl_ds.builder import build, track, verify
from textrbl_ds.builder.pipeline import encoding
from textrbl_ds.builder.pipeline.splits import assign_splits
from textrbl_ds.dataset import Dataset
from textrbl_ds.video.file import VideoFile


def work(result):
    return {video.video_id: video.work for video in result.videos}


def labels(out="textrbl"):
    dataset = Dataset(out)
    return Boxes.concat([dataset.labels(split) for split in dataset.manifest.splits]).sorted()


def contents(folder="textrbl"):
    return {
        path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and ".textrbl" not in path.parts
    }


def test_the_command_says_what_it_did_and_lays_the_folder_out():
    clip()
    done = textrbl("build", "clips")
    assert "keyframes, planar" in done.stdout and "Building frames" in done.stderr
    stored = {
        "README.md",
        "manifest.json",
        "labels/test.parquet",
        "review/shop.jpg",
        *(f"{c}/test/shop.parquet" for c in ("raw", "blur", "lr4x")),
    }
    assert {path.relative_to("textrbl").as_posix() for path in contents()} == stored
    assert labels().bbox[-1] == pytest.approx([62, 60, 80, 24], abs=0.5)
    assert json.loads(textrbl("build", "clips", "--json").stdout)["videos"][0]["work"] == "unchanged"


def test_a_video_is_decoded_once(monkeypatch):
    clip()
    passes, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda self, *span: passes.append(span) or frames(self, *span))
    build("clips")
    assert len(passes) == 1


def test_a_rerun_redoes_only_what_changed(monkeypatch):
    for seed, name in enumerate("abc"):
        clip(name, seed=seed)
    build("clips")
    before = contents()
    monkeypatch.setattr(encoding, "encode", None)
    assert set(work(build("clips")).values()) == {"unchanged"} and contents() == before

    write_json("clips/a.json", [{"frame": 0, "bbox": [41, 60, 80, 24]}])
    Path("clips/c.mp4").unlink()
    result = build("clips", prune=True)
    assert work(result) == {"a": "relabelled", "b": "unchanged"} and "c left the dataset." in result.notes
    assert labels().bbox[0, 0] == 41 and not list(Path("textrbl").rglob("c.*"))
    assert verify().ok


def test_damage_is_found_and_a_rerun_mends_it():
    clip()
    build("clips")
    before, path = contents(), Path("textrbl/blur/test/shop.parquet")
    path.write_bytes(before[path][:500] + b"x" + before[path][501:])
    assert "blur/test/shop.parquet differs" in textrbl("verify", code=2).stderr
    build("clips")
    assert contents() == before


def test_other_peoples_files_are_never_touched():
    clip()
    write_json("taken/README.md", "mine")
    with pytest.raises(InputError, match="did not write this file"):
        build("clips", "taken")
    assert [path.name for path in Path("taken").iterdir()] == ["README.md"]

    build("clips")
    card, mine = Path("textrbl/README.md"), write_json("textrbl/raw/test/mine.parquet", "mine")
    card.write_text(card.read_text().replace("---\n", "---\nlicense: mit\n", 1) + "\nFilmed in Oslo.\n")
    build("clips", split="train")
    assert mine.exists() and "Filmed in Oslo." in card.read_text() and "license: mit" in card.read_text()


def test_a_bad_video_is_named_and_the_others_are_built():
    clip("good")
    clip("empty", seed=1).write_bytes(b"")
    cut = clip("cut", frames=60, seed=2, movflags="faststart")
    cut.write_bytes(cut.read_bytes()[:-2500])
    message = textrbl("build", "clips", code=2).stderr
    assert "empty.mp4" in message and "cut.mp4" in message
    assert labels().videos == ("good",)


def test_a_video_that_breaks_later_stays_as_it_was():
    clip()
    build("clips")
    before = contents()
    Path("clips/shop.json").write_text("[{")
    with pytest.raises(InputError, match=r"shop\.json, line 1"):
        build("clips")
    assert contents() == before


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"frame": 12, "bbox": [40, 60, 80, 24]}], "past the video's last frame"),
        ([{"frame": 0, "bbox": [1200, 800, 80, 24]}], "resized copy"),
        ([{"frame": 0, "bbox": [0.1, 0.3, 0.2, 0.1]}], "fractions of the frame"),
        ([box(video_id="other")], "lies beside 'shop'"),
    ],
)
def test_labels_that_do_not_fit_their_video(records, cause):
    clip()
    write_json("clips/shop.json", records)
    with pytest.raises(InputError, match=f"shop.json, record 1: .*{cause}"):
        build("clips")


def test_two_label_files_are_refused():
    write_boxes(read_boxes(clip().with_suffix(".json")), "clips/shop.csv")
    with pytest.raises(InputError, match="more than one label file"):
        build("clips")


def test_tracks_output_is_complete_and_retrack_keeps_its_keyframes():
    clip()
    with pytest.raises(InputError, match="would be overwritten"):
        track("clips", "clips/shop.json")
    summary = json.loads(
        textrbl("track", "clips/shop.mp4", "--out", "tracked.json", "--tracker", "kcf", "--json").stdout
    )
    assert summary["boxes"] == 12 and Path("tracked-review/shop.jpg").is_file()
    shutil.copy("tracked.json", "clips/shop.json")
    assert build("clips").videos[0].labels == "complete"
    assert labels().to_records() == read_boxes("tracked.json").to_records()
    assert build("clips", retrack=True).videos[0].tracker == "planar"
    assert labels().bbox[-1] == pytest.approx([62, 60, 80, 24], abs=0.5) and labels().keyframe.sum() == 1


def test_correcting_in_cvat_and_building_again_loses_nothing():
    clip()
    build("clips")
    before = labels().to_records()
    textrbl("export", "--format", "cvat", "--out", "cvat", "--no-images")
    Path("clips/shop.json").unlink()
    shutil.copy("cvat/labels/shop.xml", "clips")
    build("clips")
    assert labels().to_records() == before


def test_icdar_video_truth_is_a_benchmark_after_one_build():
    clip("Video_1").with_suffix(".json").unlink()
    write_boxes(
        Boxes.from_records([box(frame, instance_id=3, text="OPEN") for frame in (2, 3)]),
        "clips/Video_1_GT.xml",
        "icdar-video",
    )
    Path("clips/Video_1_GT.txt").write_text('"3","OPEN"\n')
    (built,) = build("clips").videos
    assert (built.labels, built.frames, labels().frame.tolist()) == ("complete", 12, [2, 3])


def test_labels_from_another_frame_rate_and_a_resized_copy_are_remapped():
    clip(frames=31)
    keys = [
        {"frame": n, "time": n / 25, "enabled": True, "x": x / 3.2, "y": 60 / 1.8, "width": 25, "height": 24 / 1.8}
        for n, x in ((1, 40), (26, 100))
    ]
    result = {"id": "r", "original_width": 640, "original_height": 360, "value": {"sequence": keys}}
    write_json(
        "clips/shop.json",
        [{"id": 1, "data": {"video": "/data/upload/1/0a1b2c3d-shop.mp4"}, "annotations": [{"result": [result]}]}],
    )
    assert len(build("clips").notes) == 2
    drawn = labels()[labels().keyframe]
    assert drawn.frame.tolist() == [0, 30] and drawn.bbox[1] == pytest.approx([100, 60, 80, 24])

    Path("clips/shop.json").write_text(
        Path("clips/shop.json").read_text().replace('"original_height": 360', '"original_height": 640')
    )
    with pytest.raises(InputError, match="made on 640 x 640"):
        build("clips")


def test_splits_are_balanced_and_fill_in_order():
    levels = {f"v{n}": ("easy", "easy", "general", "general", "hard")[n % 5] for n in range(100)}
    splits = assign_splits(levels, {}, {name: name for name in levels})
    assert Counter(splits.values()) == {"train": 80, "validation": 10, "test": 10}
    assert Counter(levels[name] for name in levels if splits[name] == "test") == {"easy": 4, "general": 4, "hard": 2}
    for count, expected in enumerate((["test"], ["test", "train"], ["test", "train", "validation"]), 1):
        few = dict(list(levels.items())[:count])
        assert sorted(assign_splits(few, {}, {name: name for name in few}).values()) == expected


def test_only_an_explicit_choice_moves_a_video_and_verify_sees_a_leak():
    clip("a")
    build("clips")
    clip("b", seed=1)
    shutil.copy("clips/a.mp4", "clips/twin.mp4")
    shutil.copy("clips/a.json", "clips/twin.json")
    assert {v.video_id: v.split for v in build("clips").videos} == {"a": "test", "twin": "test", "b": "train"}
    Path("clips/clips.csv").write_text("\ufeffVideo_ID;Split\r\ntwin.mp4;Val\r\n")
    assert "twin moved from test to validation." in build("clips").notes
    assert verify().problems == ["a (test) and twin (validation) are the same footage."]
    clip("twin", options={"crf": "24"})
    build("clips")
    assert not verify().ok


def test_odd_names_stay_names():
    clip("<b> [1] =5%")
    build("clips")
    assert labels().videos == ("<b> [1] =5%",) and verify().ok


@needs_data
def test_odd_real_footage_builds():
    shutil.copytree(DATA / "odd", "clips", copy_function=shutil.copyfile)
    Path("clips").chmod(0o755)
    for path in Path("clips").glob("*.mp4"):
        write_json(path.with_suffix(".json"), [{"frame": 0, "bbox": [200, 100, 120, 60]}])
    assert [video.frames for video in build("clips").videos] == [250, 455, 41]
    assert verify().ok
