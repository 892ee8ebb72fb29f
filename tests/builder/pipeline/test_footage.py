"""A split belongs to the footage, not to the file."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import DATA, clip, encode, needs_data, street, write_json

from textrbl_ds import open_video
from textrbl_ds.builder import build, publish, verify
from textrbl_ds.builder.pipeline import footage
from textrbl_ds.errors import InputError


def cut(name, start, stop, seed=0, zoom=1.0, crf=10, mirrored=False):
    """Frames of one long pan."""
    scene = street((1600, 180), seed)
    pictures = [cv2.resize(scene[:, 14 * n : 14 * n + 320], None, fx=zoom, fy=zoom) for n in range(start, stop)]
    pictures = [cv2.flip(picture, 1) for picture in pictures] if mirrored else pictures
    encode(f"clips/{name}.mp4", pictures, options={"crf": str(crf)})
    write_json(f"clips/{name}.json", [{"frame": 0, "bbox": [100, 30, 40, 20], "keyframe": False}])


def splits(**options):
    return {video.video_id: video.split for video in build("clips", configs="raw", **options).videos}


def test_overlapping_cuts_and_other_encodings_share_a_split():
    cut("a", 0, 30)
    cut("b", 28, 60, zoom=0.5, crf=30)
    cut("c", 55, 85)
    cut("inside", 9, 14, crf=28)
    for seed in (1, 2, 3):
        cut(f"other{seed}", 0, 10, seed)
    found = splits()
    assert len({found[name] for name in ("a", "b", "c", "inside")}) == 1 and len(set(found.values())) > 1
    assert verify().ok


def test_a_mirrored_copy_shares_its_split():
    cut("a", 0, 10)
    cut("selfie", 0, 10, mirrored=True)
    assert len(set(splits().values())) == 1


def test_a_later_copy_joins_its_footage_even_after_that_was_pruned():
    cut("a", 0, 10)
    splits(split="train")
    for file in Path("clips").iterdir():
        file.unlink()
    cut("other", 0, 10, seed=1)
    splits(split="validation", prune=True)
    cut("copy", 2, 12, crf=28)
    assert splits()["copy"] == "train"


def test_a_cut_that_joins_two_automatic_splits_takes_both_out_of_the_test():
    cut("a", 0, 20)
    cut("c", 60, 80)
    assert sorted(splits().values()) == ["test", "train"]
    cut("b", 15, 65)
    assert set(splits().values()) == {"train"} and verify().ok


def test_swapping_two_names_moves_no_footage():
    clip("a")
    clip("b", seed=1)
    before = splits()
    for old, new in (("a", "x"), ("b", "a"), ("x", "b")):
        Path(f"clips/{old}.mp4").rename(f"clips/{new}.mp4")
    assert splits() == {"a": before["b"], "b": before["a"]} and before["a"] != before["b"]


def test_the_users_own_leak_is_named_and_cannot_be_published_as_hidden():
    cut("a", 0, 30)
    cut("b", 25, 50, crf=26)
    Path("clips/clips.csv").write_text("video_id,split\na,train\nb,test\n")
    leak = "a (train) and b (test) are the same footage."
    assert all(any(leak in note for note in build("clips").notes) for _ in range(2))
    for kept in Path("textrbl/.textrbl/signatures").iterdir():
        kept.unlink()
    assert verify().problems == [leak]
    with pytest.raises(InputError, match="same footage"):
        publish("me/signs", hide_test_labels=True, dry_run=True)


@needs_data
def test_unrelated_real_footage_is_never_taken_for_the_same():
    paths = [*DATA.glob("*/*.mp4"), *sorted((DATA / "icdar2015" / "images").iterdir())[::5]]
    signatures = {
        footage.Stretch(path.name, 0, 0): np.array([footage.signature_of(f) for f in open_video(path).frames(0, 250)])
        for path in paths
    }
    assert len(signatures) > 200 and footage.same_footage(signatures, signatures) == set()
